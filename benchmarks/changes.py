"""Replays a dated dump week by week, and measures what `changes` raises, and how often it is a false alarm.

    python -m benchmarks.changes monzo.db --event 2019-09-24 --event 2023-09-04

Each week is loaded into a new database with the findings that its reviews already have, and themes are
brought up to date as after any load. So each week's themes are drawn from the reviews that are then tested,
and from no later ones. For false alarms, the same is done with the reviews' dates shuffled.
"""

import argparse
import json
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from benchmarks.scored import REVIEWS_HELP, scored_copy
from reviewmill.dumps import open_dumps
from reviewmill.insights import wording
from reviewmill.insights.changes import Comparison, compare
from reviewmill.insights.groupings import select
from reviewmill.insights.scope import Scope
from reviewmill.pipeline import load_pipeline
from reviewmill.schema.ledger import reviews
from reviewmill.schema.themes import statements
from reviewmill.settings import load_settings
from reviewmill.worker.load.loader import load_dump
from reviewmill.worker.store import analyses, batches
from reviewmill.worker.store.database import open_database
from reviewmill.worker.store.results import Result
from reviewmill.worker.themes.updating import ThemeUpdater
from tests.worker.results import write_results

ANALYZER = "statements"
KEYS_AT_ONCE = 5_000


@dataclass(frozen=True)
class Scored:
    row: Mapping[str, object]
    result: Result


def read_scored(db: Path) -> tuple[list[Scored], list[date]]:
    """The reviews that have a date and a text, and their dates."""
    with open_database(str(db)) as database, database.read_only() as connection:
        stars = dict(connection.execute(sa.select(*reviews.c["review_key", "given_stars"])).all())
        vectors = defaultdict(list)
        for key, vector in connection.execute(
            sa.select(*statements.c["review_key", "vector"]).order_by(*statements.primary_key)
        ):
            vectors[key].append(vector)

        keys = sorted(stars)
        stored = [
            each
            for start in range(0, len(keys), KEYS_AT_ONCE)
            for each in analyses.read_reviews(connection, keys[start : start + KEYS_AT_ONCE])
            if each.review.reviewed_at
        ]

    scored = [
        Scored(
            {"title": each.review.title or "", "text": each.review.text, "rating": stars[each.key]},
            each.results[ANALYZER]._replace(vectors=tuple(vectors[each.key])),
        )
        for each in stored
    ]
    return scored, [each.review.reviewed_at.date() for each in stored]


def sunday_of(day: date) -> date:
    return day + timedelta(days=6 - day.weekday())


def replay(scored: Sequence[Scored], days: Sequence[date]) -> Iterator[tuple[date, Comparison]]:
    weeks = defaultdict(list)
    for number, day in enumerate(days):
        weeks[sunday_of(day)].append({"review_id": f"r{number}", "date": str(day), **scored[number].row})

    settings = load_settings()
    pipeline = load_pipeline(settings)
    versions = {ANALYZER: pipeline.versions[ANALYZER]}

    def store(connection: sa.Connection, lease: batches.Lease, load_id: int, space: int | None) -> None:
        read = analyses.read_reviews(connection, lease.review_keys)
        found = (scored[int(each.review.review_id[1:])].result for each in read)
        fresh = [{ANALYZER: result._replace(version=versions[ANALYZER])} for result in found]
        batches.finish(connection, lease, write_results(connection, read, fresh, versions, load_id, space))

    with TemporaryDirectory() as folder, open_database(f"{folder}/replay.db") as database:
        updater = ThemeUpdater(database, pipeline)
        for sunday, rows in sorted(weeks.items()):
            path = Path(folder, f"{sunday}.jsonl")
            path.write_text("\n".join(map(json.dumps, rows)))
            [dump] = open_dumps([str(path)], settings)
            load = load_dump(database, dump, settings, versions)
            while lease := database.write(batches.claim, [load.id], "replay", 600, []):
                database.write(store, lease, load.id, updater.model.space)
            updater.update()

            with database.read_only() as connection:
                yield sunday, compare(select(connection, Scope(until=sunday)))


def alarms(weeks: Mapping[date, Comparison]) -> str:
    compared = [each for each in weeks.values() if not each.obstacle]
    any_change, worse = (
        sum(bool(each.changes) for each in compared),
        sum(bool(each.worse) for each in compared),
    )
    return (
        f"{len(compared)} of {len(weeks)} | {any_change} ({any_change / len(compared):.1%}) "
        f"| {worse} ({worse / len(compared):.1%})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reviews", type=Path, help=REVIEWS_HELP)
    parser.add_argument("--event", type=date.fromisoformat, action="append", default=[], help="a known start")
    parser.add_argument("--shuffles", type=int, default=1)
    arguments = parser.parse_args()

    with TemporaryDirectory() as folder:
        scored, days = read_scored(scored_copy(arguments.reviews, Path(folder)))

    true = dict(replay(scored, days))
    for event in arguments.event:
        print(f"Worse in the week of {event}, which ends on {sunday_of(event)}:")
        for shift in (change.shift for change in true[sunday_of(event)].worse):
            print(f"- {shift.name}: {wording.rate(shift.now)}, from {wording.rate(shift.before)}")

    print("\n| dates | weeks compared | with any change | with something worse |\n| --- | --- | --- | --- |")
    print(f"| true | {alarms(true)} |", flush=True)
    for seed in range(arguments.shuffles):
        shuffled = random.Random(seed).sample(days, len(days))
        print(f"| shuffled, seed {seed} | {alarms(dict(replay(scored, shuffled)))} |", flush=True)


if __name__ == "__main__":
    main()
