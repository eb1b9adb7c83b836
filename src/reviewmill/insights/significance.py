"""Tells real shifts in many rates from chance."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import hypot

FALSE_DISCOVERY_RATE = 0.05

# Most aspects are named once or twice. They could never stand out, and testing them would only raise the
# bar for the rest. The rule looks at both periods together, so it cannot favour a difference between them.
FEWEST_REVIEWS = 5


@dataclass(frozen=True)
class Rate:
    reviews: int
    total: int

    @property
    def share(self) -> float:
        return self.reviews / self.total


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
        from scipy import stats

        now, before = (
            stats.binomtest(rate.reviews, rate.total).proportion_ci(method="wilson")
            for rate in (self.now, self.before)
        )
        return (
            self.difference - hypot(self.now.share - now.low, before.high - self.before.share),
            self.difference + hypot(now.high - self.now.share, self.before.share - before.low),
        )


@dataclass(frozen=True)
class Counts:
    """A period's reviews, and how many of them complain of each thing."""

    total: int
    by_name: Mapping[str, int]

    def rate(self, name: str) -> Rate:
        return Rate(self.by_name.get(name, 0), self.total)


def find_shifts(now: Counts, before: Counts) -> list[Shift]:
    """Those that pass Fisher's exact test and a weighted Benjamini-Hochberg correction, strongest first."""
    import numpy as np
    from scipy import stats

    names = sorted(
        name
        for name in {*now.by_name, *before.by_name}
        if now.rate(name).reviews + before.rate(name).reviews >= FEWEST_REVIEWS
    )
    if not names:
        return []

    recent = np.array([now.rate(name).reviews for name in names])
    earlier = np.array([before.rate(name).reviews for name in names])
    by_chance = stats.hypergeom(now.total + before.total, recent + earlier, now.total)
    p_values = np.minimum(2 * np.minimum(by_chance.cdf(recent), by_chance.sf(recent - 1)), 1)

    # The same rise is harder to see in a common complaint, so those get more of the allowance for error.
    weights = np.sqrt(recent + earlier)
    q_values = stats.false_discovery_control(np.minimum(p_values * weights.mean() / weights, 1))

    # A p-value too small for a float is zero, and then the greater difference goes first.
    differences = np.abs(recent / now.total - earlier / before.total)
    return [
        Shift(names[i], now.rate(names[i]), before.rate(names[i]), float(q_values[i]))
        for i in np.lexsort((-differences, p_values))
        if q_values[i] <= FALSE_DISCOVERY_RATE
    ]
