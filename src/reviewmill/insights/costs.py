"""How many stars each complaint costs the mean rating, allowing for reviews that hold several.

A review has four stars to lose, and each complaint in it takes its own share of those that are left. So a
harmless remark that comes with a grave fault is not blamed for it, and a one-star review cannot lose its
stars twice. That is a regression with a log link. Each review's fitted loss is then divided among its
complaints in proportion to their effects (the Aumann-Shapley rule), so the costs add up to the whole loss.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import sqrt

import numpy as np

from reviewmill.insights.corpus import Corpus, Labels
from reviewmill.insights.significance import Z_95, Rate

STARS_TO_LOSE = 4
FEWEST_CONTENT_REVIEWS = 10
MOST_REVIEWS = 50_000
MOST_NAMES = 200

# The prior, as standard deviations of the log of the share of stars that is kept. A complaint with a few
# reviews is taken to be much like the others, until they show otherwise.
SPREAD_OF_ALL = 2.0
SPREAD_BETWEEN = 0.7
USUAL_DISPERSION = 0.2

MOST_STEPS = 30


@dataclass(frozen=True)
class Cost:
    stars: float
    interval: tuple[float, float]

    @property
    def is_clear(self) -> bool:
        return self.interval[0] > 0


def estimate_costs(corpus: Corpus, labels: Labels, recent: Mapping[str, Rate]) -> dict[int, Cost]:
    """By the name's index. There are none unless some reviews show what content customers give.

    A name with a `recent` rate is costed at that rate: what was mended long ago is not what to fix first.
    """
    usable = corpus.read & corpus.has_stars
    if corpus.coverage.is_sliver or np.count_nonzero(corpus.stars[usable] >= 4) < FEWEST_CONTENT_REVIEWS:
        return {}

    places = np.flatnonzero(usable)
    if len(places) > MOST_REVIEWS:
        places = np.sort(np.random.default_rng(0).choice(places, MOST_REVIEWS, replace=False))
    sampled = labels.counts(corpus.only(places))
    chosen = np.argsort(-sampled, kind="stable")[: min(MOST_NAMES, np.count_nonzero(sampled))]
    if not len(chosen):
        return {}

    losses, variances = _losses([labels.places_of(index) for index in chosen], places, corpus.stars)

    # The losses are for the sample. A complaint's rate is of every review, and varies by chance too.
    counts, total, costs = labels.counts(usable), int(usable.sum()), {}
    for index, loss, variance in zip(chosen.tolist(), losses, variances, strict=True):
        rate = recent.get(labels.names[index], Rate(int(counts[index]), total))
        scale = STARS_TO_LOSE * rate.share / sampled[index]
        stars = float(loss * scale)
        reach = Z_95 * sqrt(variance * scale**2 + stars**2 * (1 - rate.share) / max(rate.reviews, 1))
        costs[index] = Cost(stars, (stars - reach, stars + reach))
    return costs


def _losses(
    columns: list[np.ndarray], places: np.ndarray, stars: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each column of places, its part of the fitted losses, summed, and the variance of that sum."""
    from scipy import sparse
    from scipy.special import exprel

    row_of = np.full(len(stars), -1)
    row_of[places] = np.arange(len(places))
    rows = [each[each >= 0] for each in (row_of[column] for column in [places, *columns])]
    starts = np.cumsum([0, *map(len, rows)])
    design = sparse.csc_array((np.ones(starts[-1]), np.concatenate(rows), starts)).tocsr()
    transposed = design.T.tocsr()
    kept = ((stars[places] - 1) / STARS_TO_LOSE).clip(0, 1)

    def weighted(weights: np.ndarray) -> np.ndarray:
        return np.asarray((transposed.multiply(weights).tocsr() @ design).toarray())

    penalty = np.zeros((len(rows), len(rows)))
    prior = SPREAD_BETWEEN**2 * np.eye(len(columns)) + SPREAD_OF_ALL**2
    penalty[1:, 1:] = USUAL_DISPERSION * np.linalg.inv(prior)

    # Newton's method, from each column's own mean.
    effects = np.log((transposed @ kept + kept.mean()) / (np.diff(starts) + 1) / kept.mean()) / 2
    effects[0] = np.log(kept.mean())
    for _ in range(MOST_STEPS):
        fitted = np.exp(design @ effects)
        information = weighted(fitted)
        step = np.linalg.solve(information + penalty, transposed @ (kept - fitted) - penalty @ effects)
        if np.abs(step).max() < 1e-3:
            break
        effects += step / max(1, np.abs(step).max())

    # A share varies most when it is near a half, so the errors are those of a sandwich estimator.
    spread = fitted.clip(0.05, 0.95) * (1 - fitted.clip(0.05, 0.95))
    noise = weighted(spread * np.sum((kept - fitted) ** 2) / spread.sum()) + USUAL_DISPERSION * penalty
    bread = np.linalg.inv(information + penalty)

    # A review loses base * (1 - exp(total)), which is -base * total * exprel(total).
    base, totals = np.exp(effects[0]), design @ effects - effects[0]
    units = -base * (transposed @ exprel(totals))
    curvature = weighted((exprel(totals + 1e-4) - exprel(totals - 1e-4)) / 2e-4)
    slopes = np.diag(units) - base * effects[:, None] * curvature
    slopes[:, 0] = units * effects

    spreads = slopes[1:] @ bread
    return (units * effects)[1:], np.sum(spreads @ noise * spreads, axis=1)
