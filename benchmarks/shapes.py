"""Measure speed against held-out accuracy for smaller shapes of the bundled English encoder.

    python benchmarks/shapes.py DATA [--tokens N] [--keep FOLDER] [--shapes LAYERS,HEADS,UNITS...]

Run it in the checkout. Each student is cut from the bundled encoder, and then learns to give that one's
token vectors, so the bundled heads serve them all. No test file is read.
"""

import argparse
import shutil
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
import torch

from reviewmill.inference.checkpoints import HeadManifest, bundled_checkpoint, heads_in
from reviewmill.inference.engines.onnx import open_session
from reviewmill.inference.engines.torch.packing import mixed_precision
from reviewmill.inference.engines.torch.storage import save_network
from reviewmill.trainer.data.examples import Example, respace
from reviewmill.trainer.data.readers import read_examples, read_with_labels
from reviewmill.trainer.evaluation.measuring import measure, predict_labelled
from reviewmill.trainer.evaluation.pipelines import pipeline_of
from reviewmill.trainer.model.backbone import Backbone, load_backbone
from reviewmill.trainer.model.pruning import narrow_backbone
from reviewmill.trainer.recipe import Recipe
from reviewmill.trainer.run import prepare_process

SHAPES = ("6,12,1152", "6,12,768", "6,8,768", "5,12,1152", "4,12,1152")
DOMAINS = ("restaurants", "electronics", "amazon-mixed", "ordering-apps", "shops", "telecoms", "hotels")
WINDOWS_PER_STEP = 16
RATE = 3e-4

Step = tuple[list[np.ndarray], torch.Tensor]
"""Some windows, and the teacher's vectors for them."""


def encoded(backbone: Backbone, windows: list[np.ndarray]) -> torch.Tensor:
    with mixed_precision(torch.device("cpu")):
        return torch.cat(backbone.network.encode(windows))


def windows_of(backbone: Backbone, texts: Sequence[str]) -> list[np.ndarray]:
    return [
        window for text in texts for window in backbone.tokenizer.inputs(backbone.tokenizer.tokenize(text))
    ]


@torch.no_grad()
def teacher_steps(texts: Sequence[str], tokens: int) -> list[Step]:
    teacher, steps = load_backbone(Recipe()), []
    windows = windows_of(teacher, texts)
    while sum(len(vectors) for _, vectors in steps) < tokens and windows:
        own, windows = windows[:WINDOWS_PER_STEP], windows[WINDOWS_PER_STEP:]
        steps.append((own, encoded(teacher, own).bfloat16()))
    return steps


@torch.no_grad()
def keep_heads(student: Backbone, count: int, sample: list[np.ndarray]) -> None:
    """In each layer, those whose part of the output varies most."""
    transformer, seen = student.network.transformer, {}
    blocks = [layer.attention for layer in transformer.encoder.layer]
    hooks = [
        block.output.dense.register_forward_pre_hook(lambda layer, inputs: seen.update({layer: inputs[0]}))
        for block in blocks
    ]
    encoded(student, sample)
    for hook in hooks:
        hook.remove()

    for block in blocks:
        merge, activity = block.output.dense, seen[block.output.dense].flatten(0, 1).float()
        heads = torch.arange(activity.shape[1]).view(transformer.config.num_attention_heads, -1)
        spread = torch.stack([(activity[:, own] @ merge.weight[:, own].T).var(0).sum() for own in heads])
        kept, mean = heads[spread.topk(count).indices].flatten(), activity.mean(0)

        merge.bias += merge.weight @ mean - merge.weight[:, kept] @ mean[kept]
        merge.weight = torch.nn.Parameter(merge.weight[:, kept])
        for layer in (block.self.query, block.self.key, block.self.value):
            layer.weight, layer.bias = (torch.nn.Parameter(each[kept]) for each in (layer.weight, layer.bias))
    transformer.config.num_attention_heads = count


def distilled(shape: str, texts: Sequence[str], steps: Sequence[Step]) -> Backbone:
    layers, heads, units = map(int, shape.split(","))
    student = load_backbone(Recipe())
    transformer, config = student.network.transformer, student.network.config
    if (layers, heads, units) == (
        config.num_hidden_layers,
        config.num_attention_heads,
        config.intermediate_size,
    ):
        return student

    kept = np.linspace(0, config.num_hidden_layers - 1, layers).round().astype(int)
    transformer.encoder.layer = torch.nn.ModuleList(transformer.encoder.layer[n] for n in kept)
    config.num_hidden_layers = layers
    narrow_backbone(student, units, texts[:200])
    keep_heads(student, heads, windows_of(student, texts[:100]))

    optimizer = torch.optim.AdamW(transformer.encoder.parameters(), RATE, fused=True)
    transformer.embeddings.requires_grad_(False)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda n: min((n + 1) / 20, 1 - n / len(steps)))
    for windows, wanted in steps:
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(encoded(student, windows).float(), wanted.float()).backward()
        optimizer.step()
        schedule.step()
    return student


def write_with_bundled_heads(student: Backbone, texts: Sequence[str], out: Path) -> None:
    encoder = save_network(
        student.network, student.tokenizer, student.blank_token, texts[:64], out / "encoder"
    )
    for name in heads_in(bundled_checkpoint()):
        shutil.copytree(bundled_checkpoint() / name, out / name)
        HeadManifest.read(out / name).model_copy(update={"encoder": encoder.digest}).seal(out / name)


def accuracy(checkpoint: Path, reviews: Sequence[Example], marked: Sequence[Example]) -> list[float]:
    whole, aspects = (
        measure(predict_labelled(pipeline_of(checkpoint, "cpu"), each)) for each in (reviews, marked)
    )
    return [
        whole["stars"]["accuracy"],
        whole["problems and requests"]["F1"],
        whole["nearest statement's theme"]["accuracy"],
        aspects["terms"]["F1"],
        aspects["polarity"]["accuracy"],
    ]


def seconds(checkpoint: Path, windows: Sequence[np.ndarray]) -> float:
    run = partial(open_session(checkpoint / "encoder" / "model.onnx").run, None)
    started = time.process_time()
    for window in windows:
        run({"ids": window[None]})
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tokens", type=int, default=600_000, help="how many each student learns from")
    parser.add_argument("--shapes", nargs="+", default=SHAPES, help="the first is the one to compare with")
    parser.add_argument("--keep", type=Path, help="a new folder to keep the checkpoints in")
    options = parser.parse_args()
    prepare_process()

    def rated(name: str) -> Path:
        return options.data / "stars" / f"{name}.train.jsonl.gz"

    reviews = [
        each
        for file in sorted(Path("labels/dev").iterdir())
        for each in read_with_labels(rated(file.stem), file)
    ]
    semeval = [
        each for file in sorted(options.data.glob("semeval2014/*Train*")) for each in read_examples(file)
    ]
    marked = [each for each in semeval if each.fingerprint % 1000 < 50]  # What training holds out.
    marked += [
        respace(each)
        for file in sorted(options.data.glob("aspects/dmaste-*.dev.*"))
        for each in read_examples(file)
    ]

    held_out = {each.text for each in (*reviews, *marked)}
    by_domain = {name: [each.text for each in read_examples(rated(name))[:3000]] for name in DOMAINS}
    texts = sorted(
        {*(each.text for each in semeval), *(text for own in by_domain.values() for text in own)} - held_out
    )
    Random(0).shuffle(texts)
    steps = teacher_steps(texts, options.tokens)
    timed = windows_of(load_backbone(Recipe()), by_domain["restaurants"][:200])

    print("| layers, heads, units | encoder's speed | exact stars | statements | themes | terms | polarity |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    with TemporaryDirectory() as scratch:
        folders = [(options.keep or Path(scratch)) / shape for shape in options.shapes]
        for shape, folder in zip(options.shapes, folders, strict=True):
            write_with_bundled_heads(distilled(shape, texts, steps), texts, folder)
            speed = seconds(folders[0], timed) / seconds(folder, timed)
            scores = " | ".join(f"{each:.3f}" for each in accuracy(folder, reviews, marked))
            print(f"| {shape.replace(',', ', ')} | {speed:.2f} | {scores} |", flush=True)


if __name__ == "__main__":
    main()
