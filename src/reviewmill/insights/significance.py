"""Tells real differences between rates from chance.

The few formulas are written out, and tested against `scipy.stats`, which takes longer to import than most
answers take to compute.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot
from typing import Any

import numpy as np

FALSE_DISCOVERY_RATE = 0.05
Z_95 = 1.959964

# Most aspects are named once or twice. They could never stand out, and testing them would only raise the
# bar for the rest. The rule looks at both periods together, so it cannot favour a difference between them.
FEWEST_REVIEWS = 5

# With tens of thousands of reviews a week, every small drift in the mix of customers passes a test.
LEAST_ODDS_RATIO = 1.15


@dataclass(frozen=True)
class Rate:
    reviews: int
    total: int

    @property
    def share(self) -> float:
        return self.reviews / self.total

    @property
    def interval(self) -> tuple[float, float]:
        low, high = wilson_interval(self.reviews, self.total)
        return float(low), float(high)


@dataclass(frozen=True)
class Shift:
    name: str
    now: Rate
    before: Rate
    q_value: float
    """The lowest false discovery rate at which this shift would be reported."""

    @property
    def difference(self) -> float:
        return self.now.share - self.before.share

    @property
    def interval(self) -> tuple[float, float]:
        """Newcombe's 95% interval for the difference, which holds up even when a count is zero."""
        (now_low, now_high), (before_low, before_high) = self.now.interval, self.before.interval
        return (
            self.difference - hypot(self.now.share - now_low, before_high - self.before.share),
            self.difference + hypot(now_high - self.now.share, self.before.share - before_low),
        )


def wilson_interval(count: Any, total: Any) -> tuple[Any, Any]:
    """Wilson's 95% interval for a share, or for an array of them."""
    middle = count + Z_95**2 / 2
    reach = Z_95 * np.sqrt(count * (total - count) / total + Z_95**2 / 4)
    return np.maximum(middle - reach, 0) / (total + Z_95**2), (middle + reach) / (total + Z_95**2)


def fisher_p_value(one: Rate, other: Rate) -> float:
    """Fisher's exact test: twice the lesser tail of the hypergeometric distribution."""
    both = one.reviews + other.reviews
    least = max(0, both - other.total)
    counts = np.arange(least, min(both, one.total), dtype=float)
    ratios = (one.total - counts) * (both - counts) / ((counts + 1) * (other.total - both + counts + 1))

    logs = np.concatenate([[0], np.cumsum(np.log(ratios))])
    weights = np.exp(logs - logs.max())
    seen = one.reviews - least
    return float(min(2 * min(weights[: seen + 1].sum(), weights[seen:].sum()) / weights.sum(), 1))


def is_sizeable(one: Rate, other: Rate) -> bool:
    odds = one.reviews * (other.total - other.reviews), other.reviews * (one.total - one.reviews)
    return max(odds) > LEAST_ODDS_RATIO * min(odds)


def find_shifts(rates: Sequence[tuple[str, Rate, Rate]]) -> list[Shift]:
    """Of each name's rates now and before, those that pass a weighted Benjamini-Hochberg correction.

    Rises come first, and the strongest of each kind.
    """
    rates = [
        (name, now, before) for name, now, before in rates if now.reviews + before.reviews >= FEWEST_REVIEWS
    ]
    if not rates:
        return []

    p_values = np.array([fisher_p_value(now, before) for _, now, before in rates])

    # The same rise is harder to see in a common complaint, so those get more of the allowance for error.
    weights = np.sqrt([now.reviews + before.reviews for _, now, before in rates])
    q_values = benjamini_hochberg(np.minimum(p_values * weights.mean() / weights, 1))

    # A p-value too small for a float is zero, and then the greater difference goes first.
    differences = np.array([now.share - before.share for _, now, before in rates])
    return [
        Shift(*rates[int(i)], float(q_values[i]))
        for i in np.lexsort((-np.abs(differences), p_values, differences < 0))
        if q_values[i] <= FALSE_DISCOVERY_RATE and is_sizeable(*rates[i][1:])
    ]


def benjamini_hochberg(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values)[::-1]
    q_values = np.empty(len(order))
    q_values[order] = np.minimum.accumulate(p_values[order] * len(order) / np.arange(len(order), 0, -1))
    return q_values
