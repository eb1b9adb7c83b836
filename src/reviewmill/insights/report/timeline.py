"""Rates by day, week, month, quarter or year, whichever suits the span and the number of the reviews."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from reviewmill.insights.corpus import Corpus, Integers, Mask
from reviewmill.insights.groupings import Selection
from reviewmill.insights.significance import Rate

UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "quarter": 91, "year": 365}
MOST_STEPS = 40
FEWEST_STEPS = 4
FEWEST_IN_STEP = 10
USUAL_IN_STEP = 40
OLDEST_LEFT_OUT = 0.01


@dataclass(frozen=True)
class Timeline:
    corpus: Corpus
    unit: str
    starts: Sequence[date]
    """With none missing between them."""
    steps: Integers
    """For each review, one more than its step's index, or 0 if it is in none."""
    read: Integers
    mixes_models: bool

    @property
    def labels(self) -> list[str]:
        formats = {"year": "{0:%Y}", "quarter": "Q{1} {0:%Y}", "month": "{0:%b %Y}"}
        pattern = formats.get(self.unit, "{0.day} {0:%b}")
        return [pattern.format(start, (start.month + 2) // 3) for start in self.starts]

    def negative(self) -> list[Rate | None]:
        return self._rates(self.corpus.negative, _counts(self.steps[self.corpus.has_stars], self.starts))

    def naming(self, places: Integers) -> list[Rate | None]:
        return self._rates(places, self.read)

    def _rates(self, among: Mask | Integers, totals: Integers) -> list[Rate | None]:
        """None for a step with too few reviews, whose noise would dwarf the others."""
        fewest = max(FEWEST_IN_STEP, np.median(totals) / 10)
        pairs = zip(_counts(self.steps[among], self.starts).tolist(), totals.tolist(), strict=True)
        return [Rate(count, total) if total >= fewest else None for count, total in pairs]


def timeline_of(selection: Selection) -> Timeline | None:
    corpus = selection.corpus
    days = corpus.days[corpus.days > 0]
    if not len(days):
        return None

    # A few stray old dates must not squeeze all the rest into one step.
    first, last = int(np.quantile(days, OLDEST_LEFT_OUT, method="lower")), int(days.max())
    fitting = [unit for unit, length in UNIT_DAYS.items() if (last - first) / length < MOST_STEPS - 1] or [
        "year"
    ]
    detailed = [unit for unit in fitting if (last - first) / UNIT_DAYS[unit] >= FEWEST_STEPS - 1] or fitting[
        :1
    ]
    full = (unit for unit in detailed if len(days) * UNIT_DAYS[unit] >= USUAL_IN_STEP * (last - first + 1))
    unit = next(full, detailed[-1])

    starts = [_start(date.fromordinal(last), unit)]
    while starts[0].toordinal() > first:
        starts.insert(0, _start(starts[0] - timedelta(days=1), unit))

    steps = np.searchsorted([start.toordinal() for start in starts], corpus.days, side="right")
    uses_models = (corpus.has_stars & ~corpus.rated).any()
    mixes_models = bool(uses_models) and selection.mixes_stars_models(corpus.scope)
    return Timeline(corpus, unit, starts, steps, _counts(steps[corpus.read], starts), mixes_models)


def _counts(steps: Integers, starts: Sequence[date]) -> Integers:
    return np.bincount(steps, minlength=len(starts) + 1)[1:]


def _start(day: date, unit: str) -> date:
    if months := {"month": 1, "quarter": 3, "year": 12}.get(unit):
        return date(day.year, day.month - (day.month - 1) % months, 1)
    return day - timedelta(days=day.weekday() if unit == "week" else 0)
