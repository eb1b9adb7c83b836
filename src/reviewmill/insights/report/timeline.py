"""Sentiment by day, week or month, whichever suits the span of the reviews."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import sqlalchemy as sa

from reviewmill.insights.scope import Scope
from reviewmill.schema.base import day_of
from reviewmill.schema.ledger import reviews

MOST_STEPS = 18


@dataclass(frozen=True)
class Step:
    start: date
    sentiments: Counter[str]


@dataclass(frozen=True)
class Timeline:
    unit: str
    steps: Sequence[Step]
    """The latest, with none missing between them."""
    first_day: date
    last_day: date
    mixes_models: bool


def sentiment_over_time(connection: sa.Connection, scope: Scope) -> Timeline | None:
    kind = (day_of(reviews.c.reviewed_at), reviews.c.sentiment, reviews.c.model_version)
    known = (reviews.c.reviewed_at.is_not(None), reviews.c.sentiment.is_not(None))
    query = sa.select(*kind, sa.func.count()).where(*known, *scope.conditions()).group_by(*kind)
    rows = connection.execute(query).all()
    if not rows:
        return None

    first_day, last_day = min(row[0] for row in rows), max(row[0] for row in rows)
    span = (last_day - first_day).days
    unit = "day" if span < MOST_STEPS else "week" if span < 7 * (MOST_STEPS - 1) else "month"

    starts = [_start(last_day, unit)]
    while len(starts) < MOST_STEPS and starts[-1] > first_day:
        starts.append(_start(starts[-1] - timedelta(days=1), unit))

    steps = {start: Step(start, Counter()) for start in reversed(starts)}
    versions = set()
    for day, sentiment, version, count in rows:
        if step := steps.get(_start(day, unit)):
            step.sentiments[sentiment] += count
            versions.add(version)
    return Timeline(unit, list(steps.values()), first_day, last_day, mixes_models=len(versions) > 1)


def _start(day: date, unit: str) -> date:
    return day - timedelta(days={"day": 0, "week": day.weekday(), "month": day.day - 1}[unit])
