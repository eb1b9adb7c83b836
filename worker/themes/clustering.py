"""Finds groups among statements' vectors. The constants gave the best theme scores on held-out reviews."""

from dataclasses import dataclass
from math import ceil, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage

from reviewmill.inference.text.windows import Floats, Integers
from reviewmill.worker.themes.naming import Catalogue
from reviewmill.worker.themes.vectors import FITS, evenly, unit

MOST_LINKED = 3000
"""Linkage takes time and memory by the square, so the other points only adjust the centres."""
MOST_STRAYS = 1500
GROUPS_PER_ROOT = 2.2
MOST_GROUPS = 100
ROWS_AT_ONCE = 200
"""Of a large product. This only saves memory."""

# Each point is drawn part of the way to the names near it, which carry the model's idea of one theme.
PULL = 0.25
PULL_TEMPERATURE = 0.04

SMALLER_SIDE = 0.2
"""A group is parted if this share of its reviews say the opposite of the rest."""

# These are cosines.
SAME = 0.94
"""Two centres this near are one theme."""
UNEXPLAINED = 0.75
"""A point or a group that is further than this from every centre may be something new."""
CLOSE_KNIT, LOOSE_KNIT = 0.68, 0.47
"""The least mean among the points of something new. The model scatters what it has never seen."""


@dataclass(frozen=True)
class Points:
    vectors: Floats
    """Of unit length."""
    weights: Floats
    reviews: Integers
    """The key of each one's review."""
    votes: Floats
    """What each one's review counts for, towards a group's being a theme."""

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: NDArray[Any] | list[int]) -> "Points":
        return Points(self.vectors[rows], self.weights[rows], self.reviews[rows], self.votes[rows])


def groups(points: Points, names: Catalogue | None) -> Floats:
    """The centres of the points' main groups, by Ward's linkage."""
    if len(points) < 2:
        return points.vectors[:0]

    some = points[evenly(len(points), MOST_LINKED)]
    tree = _tree(_pulled(some.vectors, names) if names else some.vectors, "ward")
    count = min(MOST_GROUPS, ceil(GROUPS_PER_ROOT * sqrt(len(points))), len(points) - 1)
    centres = _means(some.vectors * some.weights[:, None], fcluster(tree, count, "maxclust"))

    near = points.vectors @ centres.T
    fits = near.max(1) >= FITS
    centres = _distinct(_supported(points[fits], near.argmax(1)[fits], 2), centres[:0], SAME)
    return _parted(points, centres, names) if names and len(centres) else centres


def novelties(points: Points, known: Floats) -> Floats:
    """The centres of close-knit groups that are unlike any known one, though they may be small."""
    fewest_reviews = 3 + int(sqrt(len(points)) / 30)
    fit = (points.vectors @ known.T).max(1, initial=-1)
    worst = np.argsort(fit, kind="stable")[:MOST_STRAYS]
    strays = points[worst[fit[worst] < UNEXPLAINED]]
    if len(strays) < fewest_reviews:
        return known[:0]

    tree = _tree(strays.vectors, "average")
    found = [
        centre
        for knit in (CLOSE_KNIT, LOOSE_KNIT)
        for centre in _supported(strays, fcluster(tree, 1 - knit, "distance"), fewest_reviews)
    ]
    return _distinct(found, known, UNEXPLAINED)


def split(vectors: Floats, count: int) -> Floats:
    """The centres of at most so many groups."""
    if len(vectors) < 2 or not count:
        return vectors[:count]
    return _means(vectors, fcluster(_tree(vectors, "ward"), count, "maxclust"))


def _parted(points: Points, centres: Floats, names: Catalogue) -> Floats:
    """The centres, with two in place of any whose points say opposite things."""
    near = points.vectors @ centres.T
    labels = np.where(near.max(1) >= FITS, near.argmax(1), -1)

    parted: list[Floats] = []
    for label, centre in enumerate(centres):
        halves = []
        if (direction := names.divide(centre)) is not None:
            group = points[labels == label]
            sides = (group.vectors @ direction > 0).astype(np.int64)
            halves = _supported(group, sides, max(2, round(SMALLER_SIDE * len(np.unique(group.reviews)))))
        parted += halves if len(halves) == 2 else [centre]
    return np.array(parted)


def _tree(vectors: Floats, method: str) -> Floats:
    # Each point's cosines with the later ones, end to end. The whole square would take twice the time.
    distances, filled = np.empty(len(vectors) * (len(vectors) - 1) // 2), 0
    for start in range(0, len(vectors), ROWS_AT_ONCE):
        for place, near in enumerate(vectors[start : start + ROWS_AT_ONCE] @ vectors[start:].T, 1):
            distances[filled : (filled := filled + len(near) - place)] = near[place:]

    np.maximum(np.subtract(1, distances, out=distances), 0, out=distances)
    return np.asarray(linkage(np.sqrt(distances, out=distances) if method == "ward" else distances, method))


def _pulled(vectors: Floats, names: Catalogue) -> Floats:
    sharpened, weighted = names.vectors.T / PULL_TEMPERATURE, names.vectors * np.sqrt(names.uses)[:, None]
    towards = np.empty_like(vectors)
    for start in range(0, len(vectors), ROWS_AT_ONCE):
        near = vectors[start : start + ROWS_AT_ONCE] @ sharpened
        near -= near.max(1, keepdims=True)
        towards[start : start + ROWS_AT_ONCE] = np.exp(near, out=near) @ weighted
    return unit((1 - PULL) * vectors + PULL * unit(towards))


def _means(vectors: Floats, labels: Integers) -> Floats:
    return unit((labels == np.unique(labels)[:, None]) @ vectors)


def _supported(points: Points, labels: Integers, fewest_reviews: int) -> list[Floats]:
    """The centre of each group in which so many reviews would fit without their own help, largest first."""
    found = []
    for label in np.flatnonzero(np.bincount(labels) >= fewest_reviews):
        group = points[labels == label]
        total = group.weights @ group.vectors
        others = unit(total - group.weights[:, None] * group.vectors)
        fitting = group[(others * group.vectors).sum(1) >= FITS]
        reviews = fitting.votes[np.unique(fitting.reviews, return_index=True)[1]].sum()
        if reviews >= fewest_reviews:
            found.append((reviews, unit(total)))
    return [centre for _, centre in sorted(found, key=lambda group: -group[0])]


def _distinct(centres: list[Floats], known: Floats, limit: float) -> Floats:
    """Those that are not so near a known centre, or an earlier one."""
    kept = known
    for centre in centres:
        if (kept @ centre).max(initial=-1) < limit:
            kept = np.vstack([kept, centre])
    return kept[len(known) :]
