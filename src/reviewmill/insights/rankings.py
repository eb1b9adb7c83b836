"""What customers complain about, ask for or praise, with what to fix first at the top."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from math import hypot
from typing import Literal

import numpy as np

from reviewmill.insights.changes import WEEK, complaint_rates, find_obstacle, period
from reviewmill.insights.corpus import Integers, Ratings
from reviewmill.insights.costs import Cost, estimate_costs
from reviewmill.insights.evidence import Evidence, gather_evidence
from reviewmill.insights.groupings import Selection, Terms
from reviewmill.insights.significance import Rate, find_shifts

Order = Literal["cost", "reviews"]
Direction = Literal["rising", "falling", "unclear"]

PRODUCTS = 3
TREND_DAYS = 13 * WEEK
TREND_REVIEWS = 500


@dataclass(frozen=True)
class Trend:
    direction: Direction
    since: date
    now: Rate
    before: Rate

    @property
    def is_clear(self) -> bool:
        return self.direction != "unclear"


@dataclass(frozen=True)
class Entry:
    name: str
    places: Integers
    share: float | None
    """None if it would rest on a sliver of the reviews."""
    cost: Cost | None
    stars_gap: float | None
    """Their mean rating less that of the other reviews."""
    trend: Trend | None
    products: Sequence[tuple[str, int]]
    evidence: Evidence

    @property
    def reviews(self) -> int:
        return len(self.places)


@dataclass(frozen=True)
class Ranking:
    selection: Selection
    order: Order
    entries: Sequence[Entry]
    unlisted: int
    unexplained: Rate | None
    """The negative reviews that were read, and that come under no name."""

    @property
    def is_close(self) -> bool:
        """Whether chance alone could have put the first two in this order of cost."""
        costs = [entry.cost for entry in self.entries[:2] if entry.cost]
        if self.order != "cost" or len(costs) < 2:
            return False
        return costs[0].stars - costs[1].stars < hypot(*(cost.stars - cost.interval[0] for cost in costs))


def rank(selection: Selection, limit: int = 10, order: Order | None = None) -> Ranking:
    """By cost, those whose cost is clear come first. The rest go by their number of reviews.

    Aspects and topics go by reviews unless told otherwise: they are subjects, not things to fix.
    """
    corpus, labels, grouping = selection.corpus, selection.labels, selection.grouping
    is_complaints = grouping.wanted == "complaints"
    counts = labels.counts(corpus.read)
    trends = _trends(selection)
    recent = {name: trend.now for name, trend in trends.items() if trend.is_clear}
    costs = estimate_costs(corpus, selection.all_labels, recent) if is_complaints else {}

    clear = np.zeros(len(counts))
    if (order or ("reviews" if isinstance(grouping, Terms) else "cost")) == "cost":
        for index, cost in costs.items():
            clear[index] = round(cost.stars, 9) if cost.is_clear and counts[index] else 0
    ranked = np.lexsort((-counts, -clear))[: np.count_nonzero(counts)]

    read = corpus.ratings(corpus.read)
    return Ranking(
        selection=selection,
        order="cost" if clear.any() else "reviews",
        entries=[
            _entry(selection, index, costs.get(index), trends.get(labels.names[index]), read)
            for index in ranked[:limit]
        ],
        unlisted=len(ranked[limit:]),
        unexplained=_unexplained(selection) if is_complaints else None,
    )


def _entry(selection: Selection, index: int, cost: Cost | None, trend: Trend | None, read: Ratings) -> Entry:
    corpus, products, name = selection.corpus, selection.products, selection.labels.names[index]
    places = selection.labels.within(name, corpus.read)
    ratings = corpus.ratings(places)
    stars, other_stars = ratings.mean, (read - ratings).mean
    return Entry(
        name=name,
        places=places,
        share=None if corpus.coverage.is_sliver else len(places) / corpus.coverage.read,
        cost=cost,
        stars_gap=None if stars is None or other_stars is None else stars - other_stars,
        trend=trend,
        products=products.commonest(corpus.only(places), PRODUCTS) if len(products.names) > 1 else [],
        evidence=gather_evidence(selection, name, places),
    )


def _trends(selection: Selection) -> dict[str, Trend]:
    """The newest quarter of the reviews against the rest, in whole weeks. In a large store, the last 13."""
    corpus = selection.corpus
    days = np.sort(corpus.days[corpus.read & (corpus.days > 0)])
    if not len(days):
        return {}

    start = max(days[len(days) * 3 // 4], min(days[-1] - TREND_DAYS + 1, days[-TREND_REVIEWS:][0]))
    start += (days[-1] - start + 1) % WEEK if days[-1] - start >= WEEK else 0
    now, before = period(corpus, start, days[-1]), period(corpus, days[0], start - 1)
    if find_obstacle(selection, now, before):
        return {}

    rates = complaint_rates(selection, now, before)
    moved: dict[str, Direction] = {
        each.name: "rising" if each.difference > 0 else "falling" for each in find_shifts(rates)
    }
    return {
        name: Trend(moved.get(name, "unclear"), now.since, recent, earlier) for name, recent, earlier in rates
    }


def _unexplained(selection: Selection) -> Rate | None:
    corpus = selection.corpus
    negative = corpus.negative & corpus.read
    if corpus.coverage.is_sliver or not negative.any():
        return None
    return Rate(int((negative & ~corpus.only(selection.all_labels.places)).sum()), int(negative.sum()))
