"""Measure what a few corrected reviews teach, on a kind of business whose terms the model never learnt.

    python benchmarks/corrections.py DATA [--sizes N...] [--backbone DIR] [--tuning] [--set NAME=VALUE]...

Shoe reviews whose terms people labelled stand in for a user's. Each sheet has the rows that the user would
leave: the right terms, and `none` beside the model's wrong ones. It is trained on with default settings.

"Unchanged" scores the result against the backbone's own answers, on held-out reviews of laptops and hotels.
It counts every change, so it varies far less by chance than the SemEval scores do.
"""

import argparse
import csv
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from reviewmill.inference.checkpoints import bundled_checkpoint
from reviewmill.inference.text.sentences import overlaps
from reviewmill.pipeline import Pipeline
from reviewmill.trainer.data.examples import Example, respace
from reviewmill.trainer.data.readers import read_examples
from reviewmill.trainer.distill.teacher import aspects_of
from reviewmill.trainer.evaluation.measuring import measure, predict_labelled
from reviewmill.trainer.evaluation.pipelines import pipeline_of
from reviewmill.trainer.evaluation.predictions import predict

GENERAL = ("Restaurants_Test_Gold.xml", "Laptops_Test_Gold.xml")
GENERAL_FOR_TUNING = ("Restaurants_Train_v2.xml", "Laptop_Train_v2.xml")
UNRELATED = ("acos-laptops.dev", "oats-hotels.dev")
COLUMNS = (
    "corrected reviews",
    "their own F1",
    "held-out shoes' F1",
    "SemEval term F1",
    "SemEval polarity",
    "unchanged term F1",
    "unchanged polarity",
    "seconds",
)
TERMS, POLARITY, BOTH = ("terms", "F1"), ("polarity", "accuracy"), ("terms with polarity", "F1")


def answered(reviews: Sequence[Example], backbone: Path) -> list[Example]:
    predictions = zip(reviews, predict(pipeline_of(backbone, "cpu"), reviews), strict=True)
    return [Example(review.text, aspects=aspects_of(found)) for review, found in predictions]


def write_sheet(reviews: Sequence[Example], backbone: Path, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        sheet = csv.writer(file)
        sheet.writerow(["text", "term", "polarity", "start_char"])
        for review, answer in zip(reviews, answered(reviews, backbone), strict=True):
            rows = {each.span: each.sentiment or "conflict" for each in review.aspects}
            rows |= {
                each.span: "none" for each in answer.aspects or () if not overlaps(each.span, list(rows))
            }
            for (start, end), polarity in rows.items():
                if not (review.text[start - 1 : start] + review.text[end : end + 1]).strip(" .,!").isalnum():
                    sheet.writerow([review.text, review.text[start:end], polarity, start])


def cells(pipeline: Pipeline, sets: Sequence[Sequence[Example]], *measures: tuple[str, str]) -> list[str]:
    """A cell for each measure, with its figure on each set."""
    scores = [measure(predict_labelled(pipeline, each, ["ate", "polarity"])) for each in sets if each]
    return [" / ".join(f"{100 * each[name][score]:.1f}" for each in scores) for name, score in measures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[0, 25, 100, 400])
    parser.add_argument("--backbone", type=Path, default=bundled_checkpoint())
    parser.add_argument("--tuning", action="store_true", help="measure on held-out data, and on no test file")
    parser.add_argument("--set", action="append", default=[], dest="changes")
    options = parser.parse_args()

    def labelled(name: str) -> list[Example]:
        return [respace(each) for each in read_examples(options.data / "aspects" / f"{name}.jsonl.gz")]

    pool = labelled("acosi-shoes.train")
    held_out = labelled("acosi-shoes.dev" if options.tuning else "acosi-shoes.test")
    Random(0).shuffle(pool)
    general = [
        [
            each
            for each in read_examples(options.data / "semeval2014" / name)
            if not options.tuning or each.fingerprint % 1000 < 50
        ]
        for name in (GENERAL_FOR_TUNING if options.tuning else GENERAL)
    ]
    unrelated = [answered(labelled(name), options.backbone) for name in UNRELATED]

    print("|", " | ".join(COLUMNS), "|")
    print("|" + " --- |" * len(COLUMNS))
    for size in options.sizes:
        with TemporaryDirectory() as folder:
            sheet, checkpoint = Path(folder) / "sheet.csv", Path(folder) / "model"
            write_sheet(pool[:size], options.backbone, sheet)
            command = ["train", "joint", "--data", sheet, "--backbone", options.backbone, "--out", checkpoint]
            command += [f"--set={each}" for each in options.changes]

            started = time.monotonic()
            if size:
                subprocess.run([sys.executable, "-m", "reviewmill", *command], check=True, stdout=sys.stderr)
            seconds = f"{time.monotonic() - started:.0f}"

            pipeline = pipeline_of(checkpoint if size else options.backbone, "cpu")
            row = [
                *cells(pipeline, [pool[:size]], BOTH),
                *cells(pipeline, [held_out], BOTH),
                *cells(pipeline, general, TERMS, POLARITY),
                *cells(pipeline, unrelated, TERMS, POLARITY),
            ]
            print("|", " | ".join([str(size), *row, seconds]), "|", flush=True)


if __name__ == "__main__":
    main()
