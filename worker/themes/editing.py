"""The user's changes to themes. Each is one transaction, and none is undone by a later load."""

from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from reviewmill.columns import LONGEST_NAME
from reviewmill.errors import ReviewmillError
from reviewmill.schema.themes import statements
from reviewmill.wording import suggest
from reviewmill.worker.themes import store
from reviewmill.worker.themes.store import Kind, State, Theme


def rename(connection: sa.Connection, which: str, name: str) -> Theme:
    state = store.lock_state(connection)
    theme = _find(state, which)
    renamed = replace(theme, name=_free_name(state, name, theme), quoted_review=None)
    _save(connection, state, [renamed])
    return renamed


def ignore(connection: sa.Connection, which: Sequence[str], *, ignored: bool) -> list[Theme]:
    state = store.lock_state(connection)
    themes = _find_all(state, which)
    _save(connection, state, [replace(theme, ignored=ignored) for theme in themes])
    return themes


def merge(connection: sa.Connection, which: Sequence[str]) -> list[Theme]:
    """The last theme takes in the others. Gives them all as they were."""
    state = store.lock_state(connection)
    *others, kept = themes = _find_all(state, which[::-1])[::-1]
    if not others:
        raise ReviewmillError("Name at least two different themes. The last takes in the others.")
    if len({theme.kind for theme in themes}) > 1:
        raise ReviewmillError("Complaints and praise cannot share a theme. Merge themes of one kind.")

    merged = replace(
        kept,
        examples=tuple(example for theme in themes for example in theme.examples),
        centres=(
            *(centre for theme in themes for centre in theme.centres[: len(theme.examples)]),
            *(centre for theme in themes for centre in theme.centres[len(theme.examples) :]),
        ),
    )
    _save(connection, state, [merged], others)
    moved = statements.c.theme_id.in_([theme.theme_id for theme in others])
    connection.execute(statements.update().where(moved).values(theme_id=kept.theme_id))
    return themes


def add(
    connection: sa.Connection, name: str, kind: Kind, examples: dict[str, bytes], space: int | None
) -> Theme:
    """A theme of the user's own; or, if one has that name, more examples for it. A sweep must follow."""
    state = store.lock_state(connection)
    if state.space not in (None, space):
        raise ReviewmillError(
            "The themes were found with another model. Give the same --checkpoint or --plugin as when "
            "loading, or run `reviewmill rescore` first."
        )

    theme = _named(state, name) or Theme(state.last_theme_id + 1, _free_name(state, name), kind, "user")
    if theme.kind != kind:
        raise ReviewmillError(
            f'"{theme.name}" is already a theme of the kind {theme.kind}. Choose another name.'
        )

    new = {sentence: vector for sentence, vector in examples.items() if sentence not in theme.examples}
    theme = replace(
        theme, examples=(*new, *theme.examples), centres=(*new.values(), *theme.centres), edited=True
    )
    others = [each for each in state.themes if each.theme_id != theme.theme_id]
    store.write_state(connection, state, replace(state.with_themes([*others, theme]), space=space))
    return theme


def remove(connection: sa.Connection, which: str) -> Theme:
    """Take back `add`. What it had taken may form themes, so statements are due to be regrouped."""
    state = store.lock_state(connection)
    theme = _find(state, which)
    if theme.origin != "user":
        raise ReviewmillError(
            f'"{theme.name}" was found in the reviews, and would come back. Use `reviewmill themes ignore`.'
        )
    store.write_state(connection, state, replace(state.with_themes(set(state.themes) - {theme}), clustered=0))
    connection.execute(
        statements.update().where(statements.c.theme_id == theme.theme_id).values(theme_id=None)
    )
    return theme


def _save(
    connection: sa.Connection, state: State, edited: Sequence[Theme], gone: Sequence[Theme] = ()
) -> None:
    replaced = {theme.theme_id for theme in (*edited, *gone)}
    kept = [theme for theme in state.themes if theme.theme_id not in replaced]
    themes = (*kept, *(replace(theme, edited=True) for theme in edited))
    store.write_state(connection, state, replace(state, themes=themes))


def _find_all(state: State, which: Sequence[str]) -> list[Theme]:
    return list(dict.fromkeys(_find(state, each) for each in which))


def _find(state: State, which: str) -> Theme:
    """By its id or its name."""
    by_id = {str(theme.theme_id): theme for theme in state.themes}
    if theme := by_id.get(which) or _named(state, which):
        return theme
    remedy = suggest(which, [theme.name for theme in state.themes], "`reviewmill themes` lists them.")
    raise ReviewmillError(f'There is no theme "{which}". {remedy}')


def _named(state: State, name: str) -> Theme | None:
    wanted = name.casefold().split()
    return next((theme for theme in state.themes if theme.name.casefold().split() == wanted), None)


def _free_name(state: State, name: str, own: Theme | None = None) -> str:
    name = " ".join(name.split())
    if not (any(map(str.isalpha, name)) and name.isprintable() and len(name) <= LONGEST_NAME):
        raise ReviewmillError(
            f"A theme's name needs a letter, and at most {LONGEST_NAME} printable characters."
        )
    if (holder := _named(state, name)) and holder != own:
        raise ReviewmillError(
            f'Theme {holder.theme_id} is already called "{holder.name}". '
            "Choose another name, or join the two with `reviewmill themes merge`."
        )
    return name
