"""Measures how often `changes` raises a false alarm, and how often it puts a planted complaint first.

    python -m benchmarks.changes hotels.db

Each trial deals real reviews at random into weeks, so that nothing has truly changed. To plant a complaint,
8% of the last week's reviews are ones that had a sentence added before they were scored, so the model must
find it too. The sentences suit hotel reviews, and some name things that guests already complain of.
"""

import argparse
import json
import random
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from benchmarks.scored import REVIEWS_HELP, score, scored_copy
from reviewmill.insights.changes import NoComparison, compare
from reviewmill.insights.counts import Selection, reviews_naming, reviews_read
from reviewmill.insights.scope import Scope
from reviewmill.schema.ledger import reviews, texts
from reviewmill.worker.store.bulk import update_rows
from reviewmill.worker.store.database import open_database

PLANTED_SHARE = 0.08
HOSTS = 100
LAST_DAY = datetime(2026, 6, 28, tzinfo=UTC)

COMPLAINTS = {
    "elevator": ("The elevator was painfully slow.", "The elevators are old and unreliable."),
    "wifi": ("The wifi was terrible.", "Sadly the Wi-Fi is slow and expensive."),
    "towel": ("The towels were stained and rough.", "Our towel was filthy."),
    "kettle": ("The kettle was rusty.", "We found the kettle dirty and broken."),
    "shower": ("The shower was cold and weak.", "The showers are awful."),
    "parking": ("Parking was a nightmare.", "The parking is badly overpriced."),
    "breakfast": ("The breakfast was stale and cold.", "Breakfast was a big disappointment."),
    "staff": ("The staff were rude.", "I found the staff unhelpful."),
}


def plant(db: Path, folder: Path) -> set[int]:
    """Score each complaint, as its own source, at the end of some real reviews. Gives those reviews' keys."""
    with open_database(str(db)) as database, database.transaction() as connection:
        keys = random.sample(read_keys(connection), HOSTS)
        hosts = connection.scalars(sa.select(texts.c.text).where(texts.c.review_key.in_(keys))).all()

    rows = [
        {
            "review_id": f"{aspect}-{number}",
            "product_id": aspect,
            "text": f"{text}\n{random.choice(sentences)}",
        }
        for aspect, sentences in COMPLAINTS.items()
        for number, text in enumerate(hosts)
    ]
    dump = folder / "planted.jsonl"
    dump.write_text("\n".join(map(json.dumps, rows)))
    score(dump, db, source="planted")
    return set(keys)


def read_keys(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[int]:
    query = sa.select(reviews.c.review_key).where(reviews.c.aspect_version.is_not(None), *conditions)
    return list(connection.scalars(query.order_by(reviews.c.review_key)))


def trial(connection: sa.Connection, keys: Sequence[int], per_week: int) -> list[str]:
    """What `changes` reports when these reviews fill weeks, from the last one backwards."""
    days = {key: LAST_DAY - timedelta(days=place * 7 // per_week) for place, key in enumerate(keys)}
    connection.execute(reviews.update().where(reviews.c.reviewed_at.is_not(None)).values(reviewed_at=None))
    update_rows(connection, reviews, {key: {"reviewed_at": day} for key, day in days.items()})

    outcome = compare(connection, Selection(Scope()))
    if isinstance(outcome, NoComparison):
        raise SystemExit(outcome.reason)
    return [change.shift.name for change in outcome.changes]


def measure(
    connection: sa.Connection, hosts: set[int], weeks: int, per_week: int, trials: int
) -> dict[str, str]:
    is_planted = reviews.c.source == "planted"
    real = [key for key in read_keys(connection, ~is_planted) if key not in hosts]
    size, affected = (weeks + 1) * per_week, round(PLANTED_SHARE * per_week)
    if len(real) < size:
        raise SystemExit(f"This needs {size + HOSTS:,} scored reviews. Give more, or lower --per-week.")

    alarms = [bool(trial(connection, random.sample(real, size), per_week)) for _ in range(trials)]

    firsts = {}
    for aspect in COMPLAINTS:
        planted = read_keys(connection, is_planted, reviews.c.product_id == aspect)
        deals = (
            random.sample(planted, affected) + random.sample(real, size - affected)
            for _ in range(ceil(trials / len(COMPLAINTS)))
        )
        firsts[aspect] = [trial(connection, keys, per_week)[:1] == [aspect] for keys in deals]

    return {
        "any alarm, with nothing planted": score_of(alarms),
        "the planted complaint comes first": score_of(list(chain(*firsts.values()))),
        **{describe(connection, aspect): score_of(firsts[aspect]) for aspect in firsts},
    }


def describe(connection: sa.Connection, aspect: str) -> str:
    """A miss comes from a complaint that is common already, or from a model that does not see it."""

    def rate(scope: Scope, without: Scope | None = None) -> float:
        found, read = (
            reviews_naming(connection, Selection(scope), aspect),
            reviews_read(connection, Selection(scope)),
        )
        if without:
            found -= reviews_naming(connection, Selection(without), aspect)
            read -= reviews_read(connection, Selection(without))
        return found.reviews / read.reviews

    usual, seen = rate(Scope(), without=Scope("planted")), rate(Scope("planted", product=aspect))
    return f"- {aspect} (usual rate {usual:.1%}; the model sees {seen:.0%} of those planted)"


def score_of(outcomes: Sequence[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)} ({sum(outcomes) / len(outcomes):.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reviews", type=Path, help=REVIEWS_HELP)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--per-week", type=int, default=400)
    arguments = parser.parse_args()
    random.seed(1)

    with TemporaryDirectory() as folder:
        db = scored_copy(arguments.reviews, Path(folder))
        hosts = plant(db, Path(folder))

        with open_database(str(db)) as database, database.transaction() as connection:
            four, two = (
                measure(connection, hosts, weeks, arguments.per_week, arguments.trials) for weeks in (4, 2)
            )

    print("| | four weeks before | two weeks before |\n| --- | --- | --- |")
    for row in four:
        print(f"| {row} | {four[row]} | {two[row]} |")


if __name__ == "__main__":
    main()
