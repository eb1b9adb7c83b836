"""Measure themes against labelled reviews, and beside BERTopic. Each dump is run with default settings.

    python benchmarks/themes.py DATA [--bertopic PYTHON] [--keep FOLDER] [--parts PART...]

DATA holds stars/, statements/, intents/ and themes/. PYTHON is an interpreter that has BERTopic.
The part `tuning` runs only if it is named. It reads no test set, so choose settings by it.

The theme score takes the 15 true themes with the most reviews. Each is paired with a found theme, best F1
first and each found theme once, with F1 over the sets of labelled reviews. The score is the mean F1.
"""

import argparse
import gzip
import json
import sqlite3
import subprocess
import sys
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory

from scored import score

from reviewmill.inference.text.sentences import sentence_spans
from reviewmill.trainer.data.readers.label_files import STATEMENT_KEYS, digest_of

LABELS = Path(__file__).parents[1] / "labels"
ENGLISH = ("amazon-mixed", "ordering-apps", "shops", "telecoms")
INTENTS = ("clap", "fabsa", "minibar", "panichella")
GROUPED = ("clap", "minibar", "banking77")
TRUE_THEMES = 15
SMALLEST_PRODUCT = 100  # Reviews. With fewer, nearly every group that people made is of one or two.
BERTOPIC_SEEDS = (0, 1, 2)
SHOWN = 10
UNLABELLED_FOR_TUNING = 1000

Rows = Sequence[dict]
Pairs = Iterable[tuple[Hashable, str]]
"""A theme and a review's id."""


def read_rows(path: Path) -> list[dict]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [{"review_id": str(number), **json.loads(line)} for number, line in enumerate(lines)]


def true_pairs(labelled: Rows, *, praise: bool = False) -> Pairs:
    return [
        (statement["theme"], review["review_id"])
        for review in labelled
        for statement in review["statements"]
        if (statement["kind"] == "praise") == praise and statement.get("theme") not in (None, "other")
    ]


def theme_score(true: Pairs, found: Pairs, labelled: Rows) -> float:
    ids = {review["review_id"] for review in labelled}
    groups = _groups((theme, review) for theme, review in found if review in ids)
    largest = sorted(_groups(true).items(), key=lambda item: (-len(item[1]), item[0]))[:TRUE_THEMES]

    pairings = [
        (2 * len(reviews & others) / (len(reviews) + len(others)), name, theme)
        for name, reviews in largest
        for theme, others in groups.items()
    ]
    scores, used = {}, set()
    for f1, name, theme in sorted(pairings, key=lambda pairing: -pairing[0]):
        if name not in scores and theme not in used:
            scores[name] = f1
            used.add(theme)
    return sum(scores.values()) / len(largest)


def _groups(pairs: Pairs) -> Mapping[Hashable, set[str]]:
    groups = defaultdict(set)
    for theme, review in pairs:
        groups[theme].add(review)
    return groups


@dataclass(frozen=True)
class Run:
    """A database of its own, in a folder."""

    folder: Path
    name: str

    def load(self, rows: Rows) -> "Run":
        """No label goes into the dump."""
        columns = ("review_id", "title", "text", "stars", "product_id", "date")
        dump = self.folder / f"{self.name}.jsonl"
        dump.write_text("".join(json.dumps({c: row[c] for c in columns if c in row}) + "\n" for row in rows))
        score(dump, self.folder / f"{self.name}.db", "default")
        return self

    def select(self, query: str) -> list[tuple]:
        with closing(sqlite3.connect(self.folder / f"{self.name}.db")) as connection:
            return connection.execute(query).fetchall()

    def pairs(self, *, praise: bool = False) -> Pairs:
        kind = f"kind {'=' if praise else '<>'} 'praise'"
        return self.select(
            f"SELECT theme_id, review_id FROM review_statements WHERE {kind} AND theme_id > 0 ORDER BY 1"
        )


def labelled_dumps(data: Path) -> dict[str, tuple[Rows, Rows]]:
    """Each dump, with those of its reviews that are labelled."""
    dumps = {name: read_rows(data / "stars" / f"{name}.test.jsonl.gz") for name in ENGLISH}
    monzo = read_rows(data / "stars" / "monzo.dump.jsonl.gz")
    dumps["monzo"] = [review for review in monzo if "2023" <= review["date"] < "2025"]
    return {
        name: (dump, read_rows(data / "statements" / f"{name}.test.jsonl.gz")) for name, dump in dumps.items()
    }


def tuning_dumps(data: Path) -> dict[str, tuple[Rows, Rows]]:
    """The same for reviews of the training sets whose statements are not trained on."""
    dumps = {}
    for file in sorted([*LABELS.glob("dev/*.jsonl"), *LABELS.glob("products/*.jsonl")]):
        name = file.name.partition(".")[0]
        source = data / ("intents" if name in INTENTS else "stars") / f"{name}.train.jsonl.gz"
        marks = {digest: own for digest, *own in map(json.loads, file.read_text().splitlines())}
        rows = read_rows(source)
        labelled = [
            row | {"statements": [dict(zip(STATEMENT_KEYS, each, strict=True)) for each in own]}
            for row in rows
            if (own := marks.pop(digest_of(row), None)) is not None
        ]
        others = rows[-UNLABELLED_FOR_TUNING:] if file.parent.name == "dev" else []
        dumps[file.stem] = list({row["review_id"]: row for row in others + labelled}.values()), labelled
    return dumps


def bertopic_pairs(python: str, dump: Rows) -> list[Pairs]:
    """For each seed, on the titles and sentences of reviews with 1 to 3 stars."""
    texts = [
        (review["review_id"], field[slice(*span)])
        for review in dump
        if review["stars"] <= 3
        for field in (review.get("title") or "", review["text"])
        for span in sentence_spans(field)
    ]
    command = [python, str(Path(__file__).with_name("themes_bertopic.py")), *map(str, BERTOPIC_SEEDS)]
    given = json.dumps([text for _, text in texts]).encode()
    return [
        [(topic, review) for topic, (review, _) in zip(topics, texts, strict=True) if topic >= 0]
        for topics in json.loads(subprocess.check_output(command, input=given))
    ]


def bertopic_scores(python: str, kept: Path, dump: Rows, labelled: Rows) -> list[float]:
    if not kept.exists():
        kept.write_text(json.dumps(bertopic_pairs(python, dump)))
    return [theme_score(true_pairs(labelled), pairs, labelled) for pairs in json.loads(kept.read_text())]


def measure_labelled(data: Path, folder: Path, bertopic: str | None) -> None:
    print(
        "| dump | reviews | complaint themes | theme score | of praise | BERTopic, mean and range | ratio |"
    )
    print("| --- | --- | --- | --- | --- | --- | --- |")
    ours, theirs = {}, {}
    for name, (dump, labelled) in labelled_dumps(data).items():
        run = Run(folder, name).load(dump)
        ours[name] = theme_score(true_pairs(labelled), run.pairs(), labelled)
        praise = theme_score(true_pairs(labelled, praise=True), run.pairs(praise=True), labelled)
        [(count,)] = run.select("SELECT count(*) FROM themes WHERE kind = 'complaint'")

        rival = " | "
        if bertopic:
            seeds = bertopic_scores(bertopic, folder / f"{name}.bertopic.json", dump, labelled)
            theirs[name] = fmean(seeds)
            rival = (
                f"{theirs[name]:.3f} ({min(seeds):.3f} to {max(seeds):.3f}) | {ours[name] / theirs[name]:.2f}"
            )
        print(f"| {name} | {len(dump):,} | {count} | {ours[name]:.3f} | {praise:.3f} | {rival} |", flush=True)

    mean, rival = fmean(ours[name] for name in ENGLISH), " | "
    if bertopic:
        their_mean = fmean(theirs[name] for name in ENGLISH)
        rival = f"{their_mean:.3f} | {mean / their_mean:.2f}"
    print(f"| mean of the first four | | | {mean:.3f} | | {rival} |\n")


def measure_tuning(data: Path, folder: Path) -> None:
    print("| dump for tuning | reviews | theme score |\n| --- | --- | --- |")
    scores = []
    for name, (dump, labelled) in tuning_dumps(data).items():
        scores.append(
            theme_score(true_pairs(labelled), Run(folder, f"tuning-{name}").load(dump).pairs(), labelled)
        )
        print(f"| {name} | {len(dump):,} | {scores[-1]:.3f} |", flush=True)
    print(f"| mean | | {fmean(scores):.3f} |\n")


def measure_people(data: Path, folder: Path) -> None:
    print("| intents, labelled by people | kind | texts with it | precision | recall |")
    print("| --- | --- | --- | --- | --- |")
    for name in INTENTS:
        rows = read_rows(data / "intents" / f"{name}.test.jsonl.gz")
        found = _groups(
            Run(folder, f"intents-{name}").load(rows).select("SELECT kind, review_id FROM review_statements")
        )
        true = _groups((label, row["review_id"]) for row in rows for label in row["labels"])
        for kind in ("problem", "request", "praise"):
            if kind in true:
                right = len(true[kind] & found[kind])
                shares = f"{right / max(len(found[kind]), 1):.3f} | {right / len(true[kind]):.3f}"
                print(f"| {name} | {kind} | {len(true[kind]):,} | {shares} |", flush=True)

    print("\n| themes, grouped by people | product | texts | theme score |\n| --- | --- | --- | --- |")
    for name in GROUPED:
        products = defaultdict(list)
        for row in read_rows(data / "themes" / f"{name}.test.jsonl.gz"):
            products[row.get("product_id", "all")].append(row)
        for product, rows in sorted(products.items()):
            if len(rows) >= SMALLEST_PRODUCT:
                found = Run(folder, f"themes-{name}-{product}").load(rows).pairs()
                result = theme_score([(row["theme"], row["review_id"]) for row in rows], found, rows)
                print(f"| {name} | {product} | {len(rows):,} | {result:.3f} |", flush=True)
    print()


def measure_monthly(data: Path, folder: Path) -> None:
    dump = read_rows(data / "stars" / "monzo.dump.jsonl.gz")
    labelled = read_rows(data / "statements" / "monzo.test.jsonl.gz")
    at_once = theme_score(true_pairs(labelled), Run(folder, "at-once").load(dump).pairs(), labelled)

    months = sorted({review["date"][:7] for review in dump})
    run, earlier, lost = Run(folder, "monthly"), set(), 0
    for month in months:
        run.load([review for review in dump if review["date"].startswith(month)])
        present = set(run.select("SELECT theme_id, name FROM themes"))
        earlier, lost = present, lost + len(earlier - present)

    monthly = theme_score(true_pairs(labelled), run.pairs(), labelled)
    print(
        f"monzo, all {len(dump):,} reviews: {at_once:.3f} in one load, and {monthly:.3f} in {len(months)} "
        f"monthly loads ({monthly / at_once:.0%}). It ends with {len(earlier)} themes, and {lost} were lost, "
        "or changed an id or a name, on the way.\n"
    )


def show_names(data: Path, folder: Path) -> None:
    """For a reader to judge: the largest themes of each dump, with some of their statements."""
    for name, (dump, _) in labelled_dumps(data).items():
        run = Run(folder, name).load(dump)
        largest = "SELECT theme_id, name, reviews FROM themes WHERE kind = 'complaint' ORDER BY 3 DESC, 1"
        for theme_id, theme, reviews in run.select(largest)[:SHOWN]:
            quotes = run.select(f"SELECT quote FROM review_statements WHERE theme_id = {theme_id} ORDER BY 1")
            print(f"{name}: {theme} ({reviews:,} reviews)")
            for (quote,) in Random(0).sample(quotes, min(SHOWN, len(quotes))):
                print("   ", *quote.split())


def main() -> None:
    parts = ("labelled", "people", "monthly", "names")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--bertopic", metavar="PYTHON")
    parser.add_argument(
        "--keep", type=Path, help="a folder for the databases, and for BERTopic's topics to be reused"
    )
    parser.add_argument("--parts", nargs="+", choices=(*parts, "tuning"), default=parts)
    arguments = parser.parse_args()

    with TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        if any(folder.glob("*.db")):
            sys.exit(f"{folder} has the databases of an earlier run. Delete them, or name another folder.")

        if "labelled" in arguments.parts:
            measure_labelled(arguments.data, folder, arguments.bertopic)
        if "tuning" in arguments.parts:
            measure_tuning(arguments.data, folder)
        if "people" in arguments.parts:
            measure_people(arguments.data, folder)
        if "monthly" in arguments.parts:
            measure_monthly(arguments.data, folder)
        if "names" in arguments.parts:
            show_names(arguments.data, folder)


if __name__ == "__main__":
    main()
