"""Writing a trained model as a checkpoint folder."""

import inspect
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save

from reviewmill.inference.checkpoints import FORMAT, GRAPH, WEIGHTS, EncoderManifest, HeadManifest
from reviewmill.inference.engines.torch.heads import Head
from reviewmill.inference.engines.torch.storage import save_network
from reviewmill.inference.engines.torch.tracing import trace
from reviewmill.trainer.model.backbone import Backbone
from reviewmill.trainer.model.joint import JointModel
from reviewmill.trainer.tasks import TASKS


def write_checkpoint(model: JointModel, sample: Sequence[str], languages: Sequence[str], out: Path) -> None:
    """`sample` holds some typical texts, by which the int8 encoder is tuned."""
    model.backbone.merge_lora()
    model.cpu().eval()
    encoder = _write_encoder(model.backbone, sample, out / "encoder")
    for task, head in model.heads.items():
        folder = out / task
        folder.mkdir(parents=True, exist_ok=True)
        _write_head(head, folder)
        TASKS[task].write_extras(head, folder)
        design = head.design.model_dump(mode="json", exclude_defaults=True)
        HeadManifest(
            format=FORMAT,
            encoder=encoder.digest,
            languages=tuple(languages),
            design=design,
            titles=model.reads_titles(task),
            **(_term_settings(model) if task == "ate" else {}),
        ).seal(folder)


def _term_settings(model: JointModel) -> dict[str, Any]:
    threshold, start = model.recipe.term_threshold, model.backbone.checkpoint
    if not threshold and start and model.heads["ate"].is_inherited:
        threshold = HeadManifest.read(start / "ate").term_threshold
    return {"term_threshold": threshold} if threshold else {}


def _write_encoder(backbone: Backbone, sample: Sequence[str], folder: Path) -> EncoderManifest:
    if backbone.encoder_folder is None:
        return save_network(backbone.network, backbone.tokenizer, backbone.blank_token, sample, folder)

    # An untouched encoder keeps its digest, so the new heads share its pass with the old ones.
    # Even the bundled one is copied, since a later release may bundle another.
    shutil.copytree(backbone.encoder_folder, folder, dirs_exist_ok=True)
    return EncoderManifest.read(backbone.encoder_folder)


def _write_head(head: Head, folder: Path) -> None:
    """The graph is for scoring, and the weights beside it for further training."""
    (folder / WEIGHTS).write_bytes(save(head.state_dict()))  # `save_file` lets no other user read it.

    samples = {
        "vectors": torch.zeros(9, head.width),
        "places": torch.tensor([[1, 2, 0, 9], [4, 6, 0, 9]]),
        "summaries": torch.zeros(2, head.width),
    }
    inputs = [name for name in inspect.signature(head.logits).parameters if name in samples]
    trace(head, {name: samples[name] for name in inputs}, folder / GRAPH)
