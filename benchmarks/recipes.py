"""Trains each recipe on its own data, measures it on the test split, and prints the table for the docs.

It is a queue: run it again after an interruption, and it goes on where it stopped. The table holds every
recipe that has finished in the state folder.
"""

import argparse
import csv
import json
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import fmean

from reviewmill import Review
from reviewmill.pipeline import load_pipeline
from reviewmill.settings import load_settings
from reviewmill.trainer.data.readers import read_examples
from reviewmill.trainer.loop.state import replacing

CHAT_SPLITS = 5
CHAT_TEST = 92
TIMED_TEXTS = 300

UNUSED = {
    "stars": ["ate", "polarity", "opinions", "statements", "topics"],
    "ate": ["stars", "polarity", "opinions", "statements", "topics"],
    "polarity": ["stars", "opinions", "statements", "topics"],
}
EFFORT = re.compile(r"in ([\d.]+) minutes, over ([\d,]+) texts")


@dataclass(frozen=True)
class Experiment:
    task: str
    data: str
    train: str
    test: str | None
    """None where the data has no test split, and is split five ways here."""
    figures: dict[str, tuple[str, str]]
    """Each figure's measure and score in the output of `evaluate`."""


THREE_CLASSES = {name: ("sentiment", name) for name in ("accuracy", "F1", "MCC")}
TAGS = {
    "per-token F1": ("tokens", "F1"),
    "start": ("tokens that start a term", "F1"),
    "inside": ("tokens inside a term", "F1"),
    "term F1": ("terms", "F1"),
}
RESTAURANTS = (
    "SemEval-2014 restaurants",
    "semeval2014/Restaurants_Train_v2.xml",
    "semeval2014/Restaurants_Test_Gold.xml",
)

YELP = Experiment(
    "stars",
    "Yelp, 3 classes",
    "stars/yelp-2013.train.jsonl.gz",
    "stars/yelp-open.test.jsonl.gz",
    THREE_CLASSES,
)
CHAT = Experiment(
    "stars", "chat, five splits", "chat/chat_dataset.csv", None, {"accuracy": ("sentiment", "accuracy")}
)
SST = Experiment("stars", "SST-5", "sst/trees", "sst/trees", {"accuracy": ("stars", "accuracy")})
TERMS = Experiment("ate", *RESTAURANTS, TAGS)
POLARITY = Experiment("polarity", *RESTAURANTS, {name: ("polarity", name) for name in ("accuracy", "F1")})

# Cheapest first, each with the figures that were published for it.
RECIPES = {
    "tiny-transformer": (CHAT, ".706 to .801"),
    "cnn-lstm": (YELP, ".870, .692, .722"),
    "bilstm": (YELP, ".864, .673, .709"),
    "transformer": (YELP, ".795, .568, .569 at this size"),
    "sst-lstm": (SST, ".309, on a split of their own"),
    "ate-bert": (TERMS, ".79, .69, .70; BERT-base's term F1 is .865"),
    "ate-adapter": (TERMS, ".79, .69, .70"),
    "polarity-bert": (POLARITY, "none; BERT-base reaches .845"),
    "polarity-adapter": (POLARITY, "none"),
    "bert": (YELP, ".88, .77"),
    "bert-top4": (YELP, "none"),
    "sst-roberta": (SST, ".532 (BERT-base) to .598 (RoBERTa-large)"),
}


def reviewmill(*arguments: object) -> str:
    command = [sys.executable, "-m", "reviewmill", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def chat_splits(chat: Path, folder: Path) -> list[tuple[Path, Path]]:
    """Five pairs of files, whose test messages are all different and never among the training ones."""
    distinct = list({example.fingerprint: example for example in read_examples(chat)}.values())
    Random(0).shuffle(distinct)

    pairs = []
    for number in range(CHAT_SPLITS):
        start, end = number * CHAT_TEST, (number + 1) * CHAT_TEST
        pairs.append((folder / f"train-{number}.csv", folder / f"test-{number}.csv"))
        for path, examples in zip(
            pairs[-1], (distinct[:start] + distinct[end:], distinct[start:end]), strict=True
        ):
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([("text", "sentiment"), *((e.text, e.label) for e in examples)])
    return pairs


def train_and_measure(recipe: str, train: Path, test: Path, out: Path, minutes: float) -> dict[str, float]:
    experiment, card = RECIPES[recipe][0], out / "README.md"
    if not card.exists() or (out / "unfinished").exists():
        options = ["--recipe", recipe, "--data", train, "--test", test, "--max-minutes", minutes]
        reviewmill("train", experiment.task, *options, "--out", out)

    options = ["--checkpoint", out, *(f"--disable={name}" for name in UNUSED[experiment.task])]
    scores = json.loads(reviewmill("evaluate", "--data", test, "--json", *options))[str(test)]

    taken, texts = EFFORT.search(card.read_text("utf-8")).groups()
    return {
        "minutes": float(taken),
        "texts": int(texts.replace(",", "")),
        **{name: scores[measure][score] for name, (measure, score) in experiment.figures.items()},
    }


def scoring_speed(checkpoint: Path, unused: list[str], test: Path) -> float:
    """Test texts a second, with the models already loaded."""
    pipeline = load_pipeline(load_settings(checkpoint=[checkpoint], disable=[*unused, "language"]))
    reviews = [Review(example.text) for example in read_examples(test)[:TIMED_TEXTS]]
    pipeline.run(reviews[:3])

    started = time.perf_counter()
    pipeline.run(reviews)
    return len(reviews) / (time.perf_counter() - started)


def run_recipe(recipe: str, data: Path, folder: Path, minutes: float) -> None:
    experiment = RECIPES[recipe][0]
    folder.mkdir(parents=True, exist_ok=True)
    if experiment.test:
        pairs = [(data / experiment.train, data / experiment.test)]
    else:
        pairs = chat_splits(data / experiment.train, folder)

    runs = [
        train_and_measure(recipe, train, test, folder / f"checkpoint-{number}", minutes / len(pairs))
        for number, (train, test) in enumerate(pairs)
    ]
    with replacing(folder / "result.json") as unfinished:
        unfinished.write_text(json.dumps(runs))


def table_row(recipe: str, data: Path, folder: Path) -> str:
    experiment, published = RECIPES[recipe]
    runs = json.loads((folder / "result.json").read_text())
    texts = data / (experiment.test or experiment.train)
    speed = scoring_speed(folder / "checkpoint-0", UNUSED[experiment.task], texts)
    mean = {name: fmean(run[name] for run in runs) for name in runs[0]}

    figures = []
    for name in experiment.figures:
        values = [run[name] for run in runs]
        spread = f" ({min(values):.3f} to {max(values):.3f})" if len(runs) > 1 else ""
        figures.append(f"{name} {mean[name]:.3f}{spread}")

    effort = f"{mean['texts']:,.0f} | {mean['minutes']:.1f} | {speed:,.0f}"
    return f"| `{recipe}` | {experiment.data} | {effort} | {', '.join(figures)} | {published} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with stars/, semeval2014/, sst/ and chat/")
    parser.add_argument("state", type=Path, help="the folder for checkpoints and results")
    parser.add_argument("recipes", nargs="*", help=f"by default all of: {', '.join(RECIPES)}")
    parser.add_argument("--minutes", type=float, default=15, help="the most that each recipe trains for")
    arguments = parser.parse_args()
    if unknown := set(arguments.recipes) - set(RECIPES):
        parser.error(f"there is no experiment for {', '.join(sorted(unknown))}")

    failed = []
    for recipe in arguments.recipes or RECIPES:
        if not (arguments.state / recipe / "result.json").exists():
            print(f"Running {recipe}.", file=sys.stderr)
            try:
                run_recipe(recipe, arguments.data, arguments.state / recipe, arguments.minutes)
            except subprocess.CalledProcessError:
                failed.append(recipe)

    print(
        "| recipe | data | texts learnt, with repeats | minutes | texts scored a second | ours | published |"
    )
    print("| --- " * 7 + "|")
    for recipe in RECIPES:
        if (arguments.state / recipe / "result.json").exists():
            print(table_row(recipe, arguments.data, arguments.state / recipe))
    if failed:
        sys.exit(f"These failed, for the reasons above: {', '.join(failed)}")


if __name__ == "__main__":
    main()
