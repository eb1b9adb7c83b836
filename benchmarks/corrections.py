"""Measure what a few corrected reviews teach, on a kind of business that the model has not seen.

    python benchmarks/corrections.py DATA [--sizes N...] [--tuning] [--set NAME=VALUE]...

Shoe reviews whose terms people labelled stand in for a user's. Each sheet has the rows that the user would
leave: the right terms, and `none` beside the model's wrong ones. It is trained on with default settings.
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
from reviewmill.trainer.data.examples import Example, respace
from reviewmill.trainer.data.readers import read_examples
from reviewmill.trainer.evaluation.measuring import measure, predict_labelled
from reviewmill.trainer.evaluation.pipelines import pipeline_of
from reviewmill.trainer.evaluation.predictions import predict

GENERAL = ("Restaurants_Test_Gold.xml", "Laptops_Test_Gold.xml")
GENERAL_FOR_TUNING = ("Restaurants_Train_v2.xml", "Laptop_Train_v2.xml")


def write_sheet(reviews: Sequence[Example], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        sheet = csv.writer(file)
        sheet.writerow(["text", "term", "polarity", "start_char"])
        for review, found in zip(
            reviews, predict(pipeline_of(bundled_checkpoint(), "cpu"), reviews), strict=True
        ):
            rows = {each.span: each.sentiment or "conflict" for each in review.aspects}
            rows |= {each.span: "none" for each in found["ate"] if not overlaps(each.span, list(rows))}
            for (start, end), polarity in rows.items():
                if not (review.text[start - 1 : start] + review.text[end : end + 1]).strip(" .,!").isalnum():
                    sheet.writerow([review.text, review.text[start:end], polarity, start])


def figures(checkpoint: Path, shoes: Sequence[Example], general: Sequence[Sequence[Example]]) -> list[str]:
    pipeline = pipeline_of(checkpoint, "cpu")
    own, *others = (
        measure(predict_labelled(pipeline, each, ["ate", "polarity"])) for each in (shoes, *general)
    )
    return [
        f"{100 * own['terms with polarity']['F1']:.1f}",
        " / ".join(f"{100 * each['terms']['F1']:.1f}" for each in others),
        " / ".join(f"{100 * each['polarity']['accuracy']:.1f}" for each in others),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[0, 25, 100, 400])
    parser.add_argument("--tuning", action="store_true", help="measure on held-out data, and on no test file")
    parser.add_argument("--set", action="append", default=[], dest="changes")
    options = parser.parse_args()

    def shoes(split: str) -> list[Example]:
        path = options.data / "aspects" / f"acosi-shoes.{split}.jsonl.gz"
        return [respace(each) for each in read_examples(path)]

    pool, held_out = shoes("train"), shoes("dev" if options.tuning else "test")
    Random(0).shuffle(pool)
    general = [
        [
            each
            for each in read_examples(options.data / "semeval2014" / name)
            if not options.tuning or each.fingerprint % 1000 < 50
        ]
        for name in (GENERAL_FOR_TUNING if options.tuning else GENERAL)
    ]

    print("| corrected reviews | shoes: terms with polarity, F1 | SemEval: term F1 | polarity | seconds |")
    print("| --- | --- | --- | --- | --- |")
    for size in options.sizes:
        with TemporaryDirectory() as folder:
            sheet, checkpoint = Path(folder) / "sheet.csv", Path(folder) / "model"
            write_sheet(pool[:size], sheet)
            command = ["train", "joint", "--data", sheet, "--out", checkpoint]
            command += [f"--set={each}" for each in options.changes]

            started = time.monotonic()
            if size:
                subprocess.run([sys.executable, "-m", "reviewmill", *command], check=True, stdout=sys.stderr)
            seconds = f"{time.monotonic() - started:.0f}"
            row = figures(checkpoint if size else bundled_checkpoint(), held_out, general)
            print("|", " | ".join([str(size), *row, seconds]), "|", flush=True)


if __name__ == "__main__":
    main()
