"""Measure speed against held-out accuracy for smaller shapes of a checkpoint's encoder.

    python benchmarks/shapes.py DATA CHECKPOINT [--tokens N] [--keep FOLDER] [--shapes LAYERS,HEADS,UNITS...]

Run it in the checkout. Each student is cut from that encoder, and then learns to give its
token vectors, so the checkpoint's heads serve them all. No test file is read.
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

from reviewmill.inference.checkpoints import HeadManifest, heads_in
from reviewmill.inference.engines.onnx import open_session
from reviewmill.inference.engines.torch.attention import head_count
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

SHAPES = ("6,12,1152", "6,12,768", "6,8,768", "5,12,1152", "4,12,1152", "6,6,512", "5,8,640")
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
def teacher_steps(original: Path, texts: Sequence[str], tokens: int) -> list[Step]:
    teacher, steps = load_backbone(Recipe(backbone=str(original))), []
    windows = windows_of(teacher, texts)
    while sum(len(vectors) for _, vectors in steps) < tokens and windows:
        own, windows = windows[:WINDOWS_PER_STEP], windows[WINDOWS_PER_STEP:]
        steps.append((own, encoded(teacher, own).bfloat16()))
    return steps


def distilled(original: Path, shape: str, texts: Sequence[str], steps: Sequence[Step]) -> Backbone:
    layers, heads, units = map(int, shape.split(","))
    student = load_backbone(Recipe(backbone=str(original)))
    transformer, config = student.network.transformer, student.network.config
    if (layers, heads, units) == (
        config.num_hidden_layers,
        head_count(config),
        config.intermediate_size,
    ):
        return student

    kept = np.linspace(0, config.num_hidden_layers - 1, layers).round().astype(int)
    transformer.encoder.layer = torch.nn.ModuleList(transformer.encoder.layer[n] for n in kept)
    config.num_hidden_layers = layers
    narrow_backbone(student, Recipe(feed_forward=units, attention_heads=heads), texts[:200])

    optimizer = torch.optim.AdamW(transformer.encoder.parameters(), RATE, fused=True)
    transformer.embeddings.requires_grad_(False)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda n: min((n + 1) / 20, 1 - n / len(steps)))
    for windows, wanted in steps:
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(encoded(student, windows).float(), wanted.float()).backward()
        optimizer.step()
        schedule.step()
    return student


def write_with_heads(original: Path, student: Backbone, texts: Sequence[str], out: Path) -> None:
    encoder = save_network(
        student.network, student.tokenizer, student.blank_token, texts[:64], out / "encoder"
    )
    for name in heads_in(original):
        shutil.copytree(original / name, out / name)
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
    parser.add_argument("checkpoint", type=Path)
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
    steps = teacher_steps(options.checkpoint, texts, options.tokens)
    timed = windows_of(
        load_backbone(Recipe(backbone=str(options.checkpoint))), by_domain["restaurants"][:200]
    )

    print("| layers, heads, units | encoder's speed | exact stars | statements | themes | terms | polarity |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    with TemporaryDirectory() as scratch:
        folders = [(options.keep or Path(scratch)) / shape for shape in options.shapes]
        for shape, folder in zip(options.shapes, folders, strict=True):
            student = distilled(options.checkpoint, shape, texts, steps)
            write_with_heads(options.checkpoint, student, texts, folder)
            speed = seconds(folders[0], timed) / seconds(folder, timed)
            scores = " | ".join(f"{each:.3f}" for each in accuracy(folder, reviews, marked))
            print(f"| {shape.replace(',', ', ')} | {speed:.2f} | {scores} |", flush=True)


if __name__ == "__main__":
    main()
