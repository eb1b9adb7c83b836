"""Works out what the themes should become. It only reads, so it holds up no writer.

A centre never moves. So a theme's name stays true, and its past changes only when a new theme takes from it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sqlalchemy as sa

from reviewmill.inference.text.windows import Floats
from reviewmill.schema.themes import statements
from reviewmill.worker.store.statements import UNNAMED
from reviewmill.worker.themes import clustering, store
from reviewmill.worker.themes.clustering import Points
from reviewmill.worker.themes.model import ThemeModel
from reviewmill.worker.themes.naming import Catalogue, Name, Quote, names_for
from reviewmill.worker.themes.store import KINDS, WAITING, Kind, State, Statement, Theme
from reviewmill.worker.themes.vectors import NO_THEME, Centres, as_array, as_stored, evenly, unit
from reviewmill.worker.themes.wording import name_key

SAMPLE = 20_000
"""The statements of each kind that themes are drawn from, however many there are."""
GROWTH = 1.5
"""All statements are grouped again when there are so many times more than at the last time."""
STRAYS_REREAD = 2000
"""The latest statements that fit no theme are searched with each load's, for what comes in a trickle."""
QUOTES_READ = 40
SYNONYMS = 0.86
"""Two catalogue names with this cosine say the same."""
JOINS = 0.8
"""The least cosine between a group and a theme that it joins for having the same name."""


@dataclass(frozen=True)
class _Sample:
    kind: Kind
    statements: Sequence[Statement]
    vectors: Floats

    @property
    def points(self) -> Points:
        weights = np.array([each.confidence or 1 for each in self.statements], dtype=np.float32) ** 2
        return Points(unit(self.vectors), weights, np.array([each.review_key for each in self.statements]))


def _sample(kind: Kind, found: Sequence[Statement]) -> _Sample:
    return _Sample(kind, found, as_array([each.vector for each in found]))


def find_themes(connection: sa.Connection, state: State, load_ids: Sequence[int], model: ThemeModel) -> State:
    """The state with any new themes that these loads bring."""
    is_new, in_space = statements.c.waits_for.in_(load_ids), statements.c.space == state.space
    covered = in_space & (is_new | ~WAITING)
    total = store.count(connection, covered)
    has_grown = total >= GROWTH * state.clustered
    clustered = total if has_grown else min(total, state.clustered)
    state = replace(state, seen_loads=tuple(load_ids), clustered=clustered)

    for kind in KINDS:
        of_kind, catalogue = store.of_kind(kind), Catalogue.of(model.catalogue, kind)
        if has_grown and (found := store.sample(connection, SAMPLE, covered, of_kind)):
            sample = _sample(kind, found)
            groups = clustering.groups(sample.points, unit(_centres(state, sample).vectors), catalogue)
            state = _with_groups(connection, state, groups, sample, catalogue)

        is_stray = statements.c.theme_id.is_(None) & ~WAITING
        found = store.sample(connection, SAMPLE, in_space, is_new, of_kind)
        if found := found + store.latest(connection, STRAYS_REREAD, in_space, is_stray, of_kind):
            sample = _sample(kind, found)
            groups = clustering.novelties(sample.points, unit(_centres(state, sample).vectors))
            state = _with_groups(connection, state, groups, sample, catalogue)
    return state


def carry_over(connection: sa.Connection, state: State, model: ThemeModel) -> State:
    """The themes, with centres in the space of another model.

    A theme's statements show where it lies there: those that the model has scored, or else their words.
    """
    themes = []
    for theme in state.themes:
        is_member = statements.c.theme_id == theme.theme_id
        members = store.sample(connection, QUOTES_READ * len(theme.centres), is_member)
        unscored = store.quotes(connection, [each for each in members if each.space != model.space])
        vectors = [each.vector for each in members if each.space == model.space]
        vectors += model.embed(sorted(unscored.values()))

        examples = model.embed(theme.examples)
        wanted = max(len(theme.centres) - len(examples), not examples)
        centres = (*examples, *as_stored(clustering.split(unit(as_array(vectors)), wanted)))
        themes.append(replace(theme, examples=theme.examples[: len(examples)], centres=centres))
    return replace(state.with_themes(themes), space=model.space)


def tidy(connection: sa.Connection, state: State, model: ThemeModel) -> State:
    """The state without themes that have lost their statements, and with names for those that lack one."""
    empty = store.empty_themes(connection)
    themes = {each.theme_id: each for each in state.themes if each.edited or each.theme_id not in empty}

    for theme in [each for each in themes.values() if each.name == f"{UNNAMED}{each.theme_id}"]:
        is_member = (statements.c.theme_id == theme.theme_id) & (statements.c.space == state.space)
        if members := store.sample(connection, QUOTES_READ, is_member):
            catalogue = Catalogue.of(model.catalogue if model.space == state.space else None, theme.kind)
            taken = {name_key(each.name) for each in themes.values()}
            names = _names(theme.kind, members, store.quotes(connection, members), catalogue)
            if name := next((each for each in names if name_key(each.text) not in taken), None):
                themes[theme.theme_id] = replace(theme, name=name.text, quoted_review=name.quoted_review)
    return replace(state, themes=tuple(themes.values()), untidy=False)


def _with_groups(
    connection: sa.Connection, state: State, groups: Floats, sample: _Sample, catalogue: Catalogue | None
) -> State:
    """Each group becomes a theme, or joins the theme that already has the name that suits it best.

    A group of which no name is true is no theme.
    """
    if not len(groups):
        return state

    centres = as_stored(groups)
    members = _members(_centres(state, sample), centres, sample)
    read = [[own[row] for row in evenly(len(own), QUOTES_READ)] for own in members]
    quotes = store.quotes(connection, [each for own in read for each in own])

    themes = {theme.theme_id: theme for theme in state.themes}
    holders = _NameHolders(state.themes, sample.kind, catalogue)
    next_id = state.last_theme_id + 1
    for centre, own in sorted(zip(centres, read, strict=True), key=lambda group: -len(group[1])):
        if len({each.review_key for each in own}) < 2:
            continue

        for name in _names(sample.kind, own, quotes, catalogue):
            holder = themes.get(holders.of(name.text) or 0)
            if holder is None:
                themes[next_id] = Theme(
                    next_id, name.text, sample.kind, quoted_review=name.quoted_review, centres=(centre,)
                )
                holders.add(name.text, next_id)
                next_id += 1
                break
            if holder.kind == sample.kind and _is_near(centre, holder):
                themes[holder.theme_id] = replace(holder, centres=(*holder.centres, centre))
                break
    return state.with_themes(themes.values())


class _NameHolders:
    """Which theme has a name, or one that says the same."""

    def __init__(self, themes: Sequence[Theme], kind: Kind, catalogue: Catalogue | None) -> None:
        self._vectors = dict(zip(catalogue.names, catalogue.vectors, strict=True)) if catalogue else {}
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
        if name not in self._vectors or not self._listed:
            return None
        near = np.array([self._vectors[each] for each in self._listed]) @ self._vectors[name]
        return list(self._listed.values())[near.argmax()] if near.max() >= SYNONYMS else None


def _is_near(centre: bytes, theme: Theme) -> bool:
    """To its first centre, so that a theme cannot creep away from its name."""
    vectors = unit(as_array([centre, *theme.centres[:1]]))
    return bool(vectors[1:] @ vectors[0] >= JOINS) if theme.centres else False


def _members(old: Centres, centres: Sequence[bytes], sample: _Sample) -> list[list[Statement]]:
    """The statements that each new centre would win from the old ones."""
    rivals = Centres(
        np.concatenate([old.vectors, as_array(centres)]),
        np.concatenate([np.full(len(old.vectors), NO_THEME), np.arange(len(centres))]),
        np.concatenate([old.is_example, np.zeros(len(centres), dtype=bool)]),
    )
    placed = rivals.place(sample.vectors)
    return [
        [sample.statements[row] for row in np.flatnonzero(placed == number).tolist()]
        for number in range(len(centres))
    ]


def _names(
    kind: Kind,
    members: Sequence[Statement],
    words: Mapping[tuple[int, int], str],
    catalogue: Catalogue | None,
) -> Iterator[Name]:
    vectors = unit(as_array([each.vector for each in members]))
    centre = unit(vectors.sum(0))
    quotes = [
        Quote(words.get((each.review_key, each.position), ""), each.review_key, nearness)
        for each, nearness in zip(members, (vectors @ centre).tolist(), strict=True)
    ]
    return names_for(kind, centre, quotes, catalogue)


def _centres(state: State, sample: _Sample) -> Centres:
    return Centres.of(state.themes, sample.kind, sample.vectors.shape[1])
