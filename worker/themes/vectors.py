"""Statements' vectors as arrays, and the rule that gives each its theme."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from reviewmill.inference.text.windows import Floats, Integers
from reviewmill.inference.theme_names import as_bytes
from reviewmill.worker.themes.store import Kind, Theme

FITS = 0.62
"""The least cosine between a statement and a centre of its theme."""
USER_ADVANTAGE = 0.15
"""Added to the cosine with a user's example. One sentence is further from its like than a group's mean is."""
USER_FITS = 0.7

NO_THEME = -1
PLACED_AT_ONCE = 1000
"""This only saves memory."""


def as_array(vectors: Sequence[bytes], width: int = 0) -> Floats:
    """A row for each, of whole numbers. Short ones are padded with zeros."""
    width = width or max(map(len, vectors), default=1)
    return np.array(vectors, dtype=f"S{width}").view(np.int8).reshape(-1, width).astype(np.float32)


def as_stored(vectors: Floats) -> tuple[bytes, ...]:
    return tuple(row.tobytes() for row in as_bytes(vectors))


def evenly(count: int, most: int) -> list[int]:
    """At most so many of the numbers below `count`, spread over all of them."""
    taken = min(count, most)
    return [number * count // taken for number in range(taken)]


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / _lengths(vectors)[..., None])


def cosines(vectors: Floats, others: Floats) -> Floats:
    """Products of whole bytes are exact, so those of stored vectors are the same on any machine."""
    return np.asarray(vectors @ others.T / _lengths(others) / _lengths(vectors)[:, None])


def _lengths(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("...i,...i", vectors, vectors)).clip(min=1e-9))


@dataclass(frozen=True)
class Centres:
    """Those of all the themes of one kind. A theme has several if others were merged into it."""

    vectors: Floats
    theme_ids: Integers
    is_example: NDArray[np.bool_]

    @classmethod
    def of(cls, themes: Sequence[Theme], kind: Kind, width: int) -> Self:
        own = [
            (theme, place) for theme in themes if theme.kind == kind for place in range(len(theme.centres))
        ]
        return cls(
            as_array([theme.centres[place] for theme, place in own], width),
            np.array([theme.theme_id for theme, _ in own], dtype=np.int64),
            np.array([place < len(theme.examples) for theme, place in own], dtype=bool),
        )

    def place(self, vectors: Floats) -> Integers:
        """The id of each vector's theme, or NO_THEME."""
        placed = np.full(len(vectors), NO_THEME)
        for start in range(0, len(vectors) if len(self.vectors) else 0, PLACED_AT_ONCE):
            placed[start : start + PLACED_AT_ONCE] = self._nearest(vectors[start : start + PLACED_AT_ONCE])
        return placed

    def _nearest(self, vectors: Floats) -> Integers:
        near = cosines(vectors, self.vectors)
        fits = near >= np.where(self.is_example, USER_FITS, FITS).astype(np.float32)
        near[:, self.is_example] += USER_ADVANTAGE
        return np.where(fits.any(1), self.theme_ids[np.where(fits, near, -1).argmax(1)], NO_THEME)
