"""Writing a trained model as a checkpoint folder."""

import inspect
import shutil
from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from safetensors.torch import save_file

from reviewmill.inference.checkpoints import (
    GRAPH,
    HEAD_WEIGHTS,
    TOKENIZER,
    EncoderManifest,
    HeadManifest,
    bundled_checkpoint,
)
from reviewmill.inference.int8 import write_graph
from reviewmill.trainer.heads import Head
from reviewmill.trainer.joint import JointModel


def write_checkpoint(model: JointModel, sample: Sequence[str], out: Path) -> None:
    """`sample` holds some typical texts, by which the int8 encoder is tuned."""
    model.cpu().eval()
    encoder = _write_encoder(model, sample, out / "encoder")
    for task, head in model.heads.items():
        folder = out / task
        folder.mkdir(exist_ok=True)
        _write_head(head, folder)
        HeadManifest(encoder=encoder.digest, languages=model.recipe.languages).seal(folder)


def _write_encoder(model: JointModel, sample: Sequence[str], folder: Path) -> EncoderManifest:
    backbone = model.backbone
    if backbone.checkpoint and model.recipe.frozen_layers == "all":
        # An untouched encoder keeps its digest, so the new heads share its pass with the old ones.
        if backbone.checkpoint != bundled_checkpoint():
            shutil.copytree(backbone.checkpoint / "encoder", folder, dirs_exist_ok=True)
        return EncoderManifest.read(backbone.checkpoint / "encoder")

    folder.mkdir(exist_ok=True)
    windows = [window for text in sample for window in backbone.cutter.inputs(backbone.cutter.cut(text))[:2]]
    write_graph(model.transformer, windows, folder / GRAPH)
    backbone.cutter.tokenizer.save(str(folder / TOKENIZER), pretty=False)
    architecture = model.transformer.config.to_diff_dict()
    manifest = EncoderManifest(
        window=backbone.cutter.size, blank_token=backbone.blank_token, architecture=architecture
    )
    return manifest.seal(folder)


def _write_head(head: Head, folder: Path) -> None:
    """The graph is for scoring, and the weights beside it for further training."""
    save_file(head.state_dict(), folder / HEAD_WEIGHTS)

    samples = {"vectors": torch.zeros(9, head.width), "places": torch.tensor([[1, 2, 0, 9], [4, 6, 0, 9]])}
    names = list(inspect.signature(head.logits).parameters)
    program = torch.onnx.export(
        head,
        tuple(samples[name] for name in names),
        input_names=names,
        dynamic_shapes=(tuple({0: torch.export.Dim.DYNAMIC} for _ in names),),
        opset_version=18,
        verbose=False,
    )
    assert program is not None

    # The exporter notes each node's line of source, which would tie the digest to this machine's paths.
    graph = program.model_proto
    for part in (graph.graph, *graph.graph.node, *graph.graph.value_info):
        part.ClearField("metadata_props")
    onnx.save(graph, folder / GRAPH)
