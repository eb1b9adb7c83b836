"""A sample of stored statements, and the groups in it that may become themes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import sqlalchemy as sa

from reviewmill.inference.text.windows import Floats
from reviewmill.worker.themes import store
from reviewmill.worker.themes.clustering import Points
from reviewmill.worker.themes.naming import Catalogue, Name, Quote, names_for
from reviewmill.worker.themes.store import Kind, Statement, Theme, Words
from reviewmill.worker.themes.vectors import NO_THEME, Centres, as_array, as_stored, cosines, evenly, unit
from reviewmill.worker.themes.wording import name_key, opposites

QUOTES_READ = 40
SYNONYMS = 0.86
"""Two catalogue names with this cosine say the same."""


@dataclass(frozen=True)
class Sample:
    kind: Kind
    statements: Sequence[Statement]

    @cached_property
    def vectors(self) -> Floats:
        return as_array([each.vector for each in self.statements])

    @property
    def width(self) -> int:
        return int(self.vectors.shape[1])

    def points(self, older_vote: float = 1) -> Points:
        """`older_vote` is for the statements of earlier loads."""
        return Points(
            unit(self.vectors),
            np.array([each.confidence or 1 for each in self.statements], dtype=np.float32) ** 2,
            np.array([each.review_key for each in self.statements]),
            np.array([older_vote if each.waits_for is None else 1 for each in self.statements]),
        )


@dataclass(frozen=True)
class Group:
    kind: Kind
    centre: bytes
    quotes: Sequence[Quote]

    @classmethod
    def of(
        cls, kind: Kind, centre: bytes, members: Sequence[Statement], words: Mapping[tuple[int, int], Words]
    ) -> Self:
        nearness = cosines(as_array([each.vector for each in members], len(centre)), as_array([centre]))
        said = [words.get((each.review_key, each.position), Words("", None)) for each in members]
        quotes = [
            Quote(text, each.review_key, cosine, language or "en")
            for each, (text, language), cosine in zip(members, said, nearness[:, 0].tolist(), strict=True)
        ]
        return cls(kind, centre, quotes)

    def names(self, catalogue: Catalogue | None) -> Iterator[Name]:
        return names_for(self.kind, unit(as_array([self.centre]))[0], self.quotes, catalogue)

    def nearness(self, centres: Sequence[bytes]) -> float:
        """The cosine with the nearest of these."""
        return float(cosines(as_array(centres, len(self.centre)), as_array([self.centre])).max(initial=-1))


def described(connection: sa.Connection, found: Floats, known: Centres, sample: Sample) -> list[Group]:
    """The centres that would win two reviews or more from the known ones, the largest first."""
    if not len(found):
        return []

    centres = as_stored(found)
    rivals = Centres(
        np.concatenate([known.vectors, as_array(centres)]),
        np.concatenate([np.full(len(known.vectors), NO_THEME), np.arange(len(centres))]),
        np.concatenate([known.is_example, np.zeros(len(centres), dtype=bool)]),
    )
    placed = rivals.place(sample.vectors)
    won = {centre: np.flatnonzero(placed == number).tolist() for number, centre in enumerate(centres)}
    members = {
        centre: [sample.statements[rows[each]] for each in evenly(len(rows), QUOTES_READ)]
        for centre, rows in sorted(won.items(), key=lambda item: -len(item[1]))
    }

    words = store.quotes(connection, [each for own in members.values() for each in own])
    return [
        Group.of(sample.kind, centre, own, words)
        for centre, own in members.items()
        if len({each.review_key for each in own}) >= 2
    ]


class NameHolders:
    """Which theme has a name, or one that says the same."""

    def __init__(self, themes: Sequence[Theme], kind: Kind, catalogue: Catalogue | None) -> None:
        self._vectors = catalogue.by_name if catalogue else {}
        self._by_key: dict[frozenset[str], int] = {}
        self._listed: dict[str, int] = {}

        for theme in themes:
            self.add(theme.name, theme.theme_id)
        # What the user has renamed or merged must not come back under its former name.
        for theme in themes:
            if theme.edited and theme.kind == kind and catalogue:
                for centre in unit(
                    as_array(theme.centres[len(theme.examples) :], catalogue.vectors.shape[1])
                ):
                    [(name, score)] = catalogue.nearest(centre, 1)
                    if score >= SYNONYMS:
                        self.add(name.text, theme.theme_id)

    def add(self, name: str, theme_id: int) -> None:
        self._by_key.setdefault(name_key(name), theme_id)
        if name in self._vectors:
            self._listed.setdefault(name, theme_id)

    def of(self, name: str) -> int | None:
        if holder := self._by_key.get(name_key(name)):
            return holder
        contrary = opposites(name)
        listed = [each for each in self._listed if each not in contrary]
        if name not in self._vectors or not listed:
            return None
        near = np.array([self._vectors[each] for each in listed]) @ self._vectors[name]
        return self._listed[listed[near.argmax()]] if near.max() >= SYNONYMS else None
