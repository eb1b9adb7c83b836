"""Works out what the themes should become. It only reads, so it holds up no writer.

A centre moves only when all statements are grouped again, and only to where the theme's name is true.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from statistics import fmean

import sqlalchemy as sa

from reviewmill.schema.themes import statements
from reviewmill.worker.store.statements import UNNAMED
from reviewmill.worker.themes import clustering, store
from reviewmill.worker.themes.groups import QUOTES_READ, Group, NameHolders, Sample, described
from reviewmill.worker.themes.model import ThemeModel
from reviewmill.worker.themes.naming import Catalogue, Name, shared_word
from reviewmill.worker.themes.store import KINDS, WAITING, State, Theme
from reviewmill.worker.themes.vectors import Centres, as_array, as_stored, unit
from reviewmill.worker.themes.wording import name_key

SAMPLE = 20_000
"""The statements of each kind that themes are drawn from, however many there are."""
GROWTH = 1.5
"""All statements are grouped again when there are so many times more than at the last time."""
STRAYS_REREAD = 2000
"""The latest statements that fit no theme are searched with each load's, for what comes in a trickle."""
STRAY_VOTE = 0.4
"""What such a review counts for beside a new one. Among thousands of them, a few are alike by chance."""

NAMES_THAT_ARE_TRUE = 3

# These are cosines.
MOVES = 0.7
"""The least between a theme's centre and the one that takes its place."""
MAY_JOIN, JOINS = 0.8, 0.88
"""The least between a group and a theme that it may join, or does, for having the same name."""
TIGHT = 0.88
"""The least mean between a new complaint's centre and its statements, if they have no word in common."""


def find_themes(connection: sa.Connection, state: State, load_ids: Sequence[int], model: ThemeModel) -> State:
    """The state with any new themes that these loads bring."""
    is_new, in_space = statements.c.waits_for.in_(load_ids), statements.c.space == state.space
    covered = in_space & (is_new | ~WAITING)
    total = store.count(connection, covered)
    clustered = min(state.clustered, total - store.count(connection, in_space, is_new))  # Some may have gone.
    has_grown = total >= GROWTH * clustered
    state = replace(state, seen_loads=tuple(load_ids), clustered=total if has_grown else clustered)

    for kind in KINDS:
        of_kind, catalogue = store.of_kind(kind), Catalogue.of(model.catalogue, kind)
        if has_grown and (found := store.sample(connection, SAMPLE, covered, of_kind)):
            state = _regrouped(connection, state, Sample(kind, found), catalogue)

        is_stray = statements.c.theme_id.is_(None) & ~WAITING
        found = store.sample(connection, SAMPLE, in_space, is_new, of_kind)
        if found := found + store.latest(connection, STRAYS_REREAD, in_space, is_stray, of_kind):
            state = _with_novelties(connection, state, Sample(kind, found), catalogue)
    return _renamed(connection, state, model)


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
        vectors += model.embed(sorted(each.text for each in unscored.values()))

        examples = model.embed(theme.examples)
        wanted = max(len(theme.centres) - len(examples), not examples)
        centres = (*examples, *as_stored(clustering.split(unit(as_array(vectors)), wanted)))
        themes.append(replace(theme, examples=theme.examples[: len(examples)], centres=centres))
    return replace(state.with_themes(themes), space=model.space)


def tidy(connection: sa.Connection, state: State, model: ThemeModel) -> State:
    """After reviews are forgotten: the state without the themes that are left with no statement."""
    empty = store.empty_themes(connection)
    kept = tuple(each for each in state.themes if each.edited or each.theme_id not in empty)
    return _renamed(connection, replace(state, themes=kept, untidy=False), model)


def _renamed(connection: sa.Connection, state: State, model: ThemeModel) -> State:
    """The state with names for the themes that have lost theirs, where their statements give one."""
    themes = {each.theme_id: each for each in state.themes}
    for theme in [each for each in state.themes if each.name == f"{UNNAMED}{each.theme_id}"]:
        is_member = (statements.c.theme_id == theme.theme_id) & (statements.c.space == state.space)
        if members := store.sample(connection, QUOTES_READ, is_member):
            catalogue = Catalogue.of(model.catalogue if model.space == state.space else None, theme.kind)
            taken = {name_key(each.name) for each in themes.values()}
            [centre] = as_stored(unit(as_array([each.vector for each in members])).sum(0, keepdims=True))
            names = Group.of(theme.kind, centre, members, store.quotes(connection, members)).names(catalogue)
            if name := next((each for each in names if name_key(each.text) not in taken), None):
                themes[theme.theme_id] = replace(theme, name=name.text, quoted_review=name.quoted_review)
    return replace(state, themes=tuple(themes.values()))


def _regrouped(connection: sa.Connection, state: State, sample: Sample, catalogue: Catalogue | None) -> State:
    """Each main group is the better centre of a theme whose name is true of it, or else something more."""
    centres = clustering.groups(sample.points(), catalogue)
    groups = described(connection, centres, Centres.of((), sample.kind, sample.width), sample)
    themes = {theme.theme_id: theme for theme in state.themes}
    movable = [each for each in state.themes if each.kind == sample.kind and each.centres and not each.edited]

    others = []
    for group in groups:
        near = {each.name: each for each in movable if group.nearness(each.centres[:1]) >= MOVES}
        names = islice(group.names(catalogue), NAMES_THAT_ARE_TRUE if near else 0)
        if theme := next((near[name.text] for name in names if name.text in near), None):
            themes[theme.theme_id] = replace(theme, centres=(group.centre,))
            movable.remove(theme)
        else:
            others.append(group)

    state = state.with_themes(themes.values())
    known = [centre for theme in state.themes if theme.kind == sample.kind for centre in theme.centres]
    return _with_groups(state, [each for each in others if each.nearness(known) < clustering.SAME], catalogue)


def _with_novelties(
    connection: sa.Connection, state: State, sample: Sample, catalogue: Catalogue | None
) -> State:
    known = Centres.of(state.themes, sample.kind, sample.width)
    groups = described(
        connection, clustering.novelties(sample.points(STRAY_VOTE), unit(known.vectors)), known, sample
    )
    agreed = [
        group
        for group in groups
        if shared_word(group.quotes) or fmean(quote.nearness for quote in group.quotes) >= TIGHT
    ]
    return _with_groups(state, agreed, catalogue)


def _with_groups(state: State, groups: Sequence[Group], catalogue: Catalogue | None) -> State:
    """Each group becomes a theme, or joins one nearby that has its name. With no true name, it is dropped."""
    if not groups:
        return state

    themes = {theme.theme_id: theme for theme in state.themes}
    holders = NameHolders(state.themes, groups[0].kind, catalogue)
    next_id = state.last_theme_id + 1
    for group in groups:
        match _name_or_theme(group, themes, holders, catalogue):
            case Name(text, quoted_review):
                themes[next_id] = Theme(
                    next_id, text, group.kind, quoted_review=quoted_review, centres=(group.centre,)
                )
                holders.add(text, next_id)
                next_id += 1
            case Theme() as theme:
                themes[theme.theme_id] = replace(theme, centres=(*theme.centres, group.centre))
    return state.with_themes(themes.values())


def _name_or_theme(
    group: Group, themes: Mapping[int, Theme], holders: NameHolders, catalogue: Catalogue | None
) -> Name | Theme | None:
    """A group that could join a theme stays apart only for a name that is plainly its own."""
    namesake = None
    for name in group.names(catalogue):
        holder = themes.get(holders.of(name.text) or 0)
        if holder is None:
            if namesake is None or (catalogue and catalogue.is_borne_out(name, group.quotes)):
                return name
        elif holder.kind == group.kind and (nearness := group.nearness(holder.centres[:1])) >= MAY_JOIN:
            if nearness >= JOINS:
                return holder
            namesake = namesake or holder
    return namesake
