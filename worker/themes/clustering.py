"""Finds groups among statements' vectors."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from reviewmill.inference.text.windows import Floats, Integers
from reviewmill.worker.themes.vectors import FITS, cosines, unit

MOST_LINKED = 3000
SAME = 0.85


@dataclass(frozen=True)
class Points:
    vectors: Floats
    reviews: Integers
    weights: Floats

    def __len__(self) -> int:
        return len(self.vectors)


def regroup(points: Points, centres: Floats) -> Floats:
    """The centres, followed by those of the groups that they miss."""
    if len(points) < 2:
        return centres
    some = points.vectors[:: -(-len(points) // MOST_LINKED)]
    tree = linkage(squareform(np.sqrt((2 - 2 * some @ some.T).clip(0)), checks=False), "ward")
    labels = fcluster(tree, int(min(80, 1.5 * len(points) ** 0.5)), "maxclust")
    found = unit(np.stack([some[labels == label].sum(0) for label in np.unique(labels)]))
    if len(centres):
        found = found[cosines(found, centres).max(1) < SAME]
    return np.concatenate([centres, found[(cosines(found, points.vectors) > FITS).sum(1) > 1]])


def novelties(points: Points, centres: Floats) -> Floats:
    return centres[:0]


def split(vectors: Floats, count: int) -> Floats:
    """The centres of at most so many groups."""
    if len(vectors) < 2 or not count:
        return vectors[:count]
    labels = fcluster(linkage(vectors, "ward"), count, "maxclust")
    return unit(np.stack([vectors[labels == label].sum(0) for label in np.unique(labels)]))
