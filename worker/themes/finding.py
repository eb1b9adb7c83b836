"""Works out what the themes should become. It only reads, so it holds up no writer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sqlalchemy as sa

from reviewmill.inference.text.windows import Floats
from reviewmill.schema.themes import statements
from reviewmill.worker.store.statements import UNNAMED
from reviewmill.worker.themes import clustering, store
from reviewmill.worker.themes.clustering import Points
from reviewmill.worker.themes.model import ThemeModel
from reviewmill.worker.themes.naming import Namer, name_key
from reviewmill.worker.themes.store import KINDS, WAITING, Kind, State, Statement, Theme
from reviewmill.worker.themes.vectors import NO_THEME, Centres, as_array, as_stored, unit

SAMPLE = 20_000
"""The statements of each kind that themes are drawn from, however many there are."""
GROWTH = 1.25
"""All statements are grouped again when there are so many times more than at the last time."""
UNPLACED_REREAD = 3000
MEMBERS_READ = 200


def find_themes(connection: sa.Connection, state: State, load_ids: Sequence[int], model: ThemeModel) -> State:
    """The state with any new themes that these loads bring."""
    is_new = statements.c.waits_for.in_(load_ids)
    in_space = statements.c.space == state.space
    covered = in_space & (is_new | ~WAITING)
    total = store.count(connection, covered)
    has_grown = total >= GROWTH * state.clustered
    state = replace(
        state, seen_loads=tuple(load_ids), clustered=total if has_grown else min(total, state.clustered)
    )
    namer = Namer(connection, model.catalogue)

    for kind in KINDS:
        of_kind = store.of_kind(kind)
        if has_grown and (everything := store.sample(connection, SAMPLE, covered, of_kind)):
            state = _regrouped(state, kind, everything, namer)

        unplaced = statements.c.theme_id.is_(None) & ~WAITING
        recent = store.sample(connection, SAMPLE, in_space, is_new, of_kind)
        recent += store.latest(connection, UNPLACED_REREAD, in_space, unplaced, of_kind)
        if recent:
            points = _points(recent)
            novel = clustering.novelties(points, _centres(state, kind, points))
            state = _with_groups(state, kind, novel, recent, namer)
    return state


def carry_over(connection: sa.Connection, state: State, model: ThemeModel) -> State:
    """The themes, with centres in the space of another model.

    A theme's statements show where it lies there: those that the model has scored, or else their words.
    """
    themes = []
    for theme in state.themes:
        is_member = statements.c.theme_id == theme.theme_id
        rescored = store.sample(connection, MEMBERS_READ, is_member, statements.c.space == model.space)
        vectors = [each.vector for each in rescored]
        if len(vectors) < min(store.count(connection, is_member) / 2, MEMBERS_READ / 4):
            members = store.sample(connection, MEMBERS_READ // 4, is_member)
            vectors += model.embed(sorted(store.quotes(connection, members).values()))

        examples = model.embed(theme.examples)
        groups = clustering.split(
            unit(as_array(vectors)), max(len(theme.centres) - len(examples), not examples)
        )
        themes.append(
            replace(theme, examples=theme.examples[: len(examples)], centres=(*examples, *as_stored(groups)))
        )
    return replace(state.with_themes(themes), space=model.space, swept_to=0)


def tidy(connection: sa.Connection, state: State, model: ThemeModel) -> State:
    """The state without themes that have lost their statements, and with names for those that lost theirs."""
    empty = store.empty_themes(connection)
    themes = {each.theme_id: each for each in state.themes if each.edited or each.theme_id not in empty}
    namer = Namer(connection, model.catalogue if model.space == state.space else None)

    for theme in list(themes.values()):
        if theme.name == f"{UNNAMED}{theme.theme_id}":
            is_member = statements.c.theme_id == theme.theme_id
            members = store.sample(connection, MEMBERS_READ, is_member, statements.c.space == state.space)
            taken = {name_key(each.name) for each in themes.values()}
            names = namer.names(theme.kind, members) if members else ()
            if name := next((each for each in names if name_key(each.text) not in taken), None):
                themes[theme.theme_id] = replace(theme, name=name.text, quoted_review=name.quoted_review)
    return replace(state, themes=tuple(themes.values()), untidy=False)


def _regrouped(state: State, kind: Kind, sample: Sequence[Statement], namer: Namer) -> State:
    points = _points(sample)
    old = _centres(state, kind, points)
    centres = clustering.regroup(points, old)
    return _with_groups(state, kind, centres[len(old) :], sample, namer)


def _with_groups(
    state: State, kind: Kind, groups: Floats, sample: Sequence[Statement], namer: Namer
) -> State:
    """The state with a theme for each new group that can be named."""
    if not len(groups):
        return state

    old, centres = Centres.of(state.themes, kind, groups.shape[1]), as_stored(groups)
    numbers = np.arange(len(groups))
    rivals = Centres(
        np.concatenate([as_array(centres), old.vectors]),
        np.concatenate([numbers, np.full(len(old.vectors), NO_THEME)]),
        np.concatenate([np.zeros(len(groups), dtype=bool), old.is_example]),
    )
    placed = rivals.place(as_array([each.vector for each in sample], groups.shape[1]))
    members = [[sample[row] for row in np.flatnonzero(placed == number).tolist()] for number in numbers]

    themes = {name_key(theme.name): theme for theme in state.themes}
    last_id = state.last_theme_id
    for centre, own in sorted(zip(centres, members, strict=True), key=lambda group: -len(group[1])):
        if len({each.review_key for each in own}) < 2:
            continue
        for name in namer.names(kind, own):
            if name_key(name.text) not in themes:
                last_id += 1
                themes[name_key(name.text)] = Theme(
                    last_id, name.text, kind, quoted_review=name.quoted_review, centres=(centre,)
                )
                break
    return state.with_themes(themes.values())


def _centres(state: State, kind: Kind, points: Points) -> Floats:
    return unit(Centres.of(state.themes, kind, points.vectors.shape[1]).vectors)


def _points(sample: Sequence[Statement]) -> Points:
    return Points(
        unit(as_array([each.vector for each in sample])),
        np.array([each.review_key for each in sample]),
        np.array([each.confidence or 1 for each in sample], dtype=np.float32),
    )
