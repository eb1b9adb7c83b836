"""Stores the statements of reviews, and removes them."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from reviewmill.schema.themes import statements, theme_state, themes
from reviewmill.worker.store.bulk import among, delete_rows, insert_rows

Statement = Mapping[str, Any]
"""As `columns.statement_columns` gives it."""

UNNAMED = "unnamed theme "
"""With its id, what a theme is called from the loss of its name until the next update."""


def replace(
    connection: sa.Connection, found: Mapping[int, Sequence[Statement]], load_id: int, space: int | None
) -> None:
    """Give these reviews new statements, which wait for the load to end."""
    if not found:
        return

    earlier = defaultdict(list)
    gone = statements.delete().where(among(connection, statements.c.review_key, found))
    columns = statements.c["review_key", "position", "field", "start_char", "end_char", "kind", "theme_id"]
    for old in connection.execute(gone.returning(*columns)):
        earlier[old.review_key].append(old)

    rows = [
        {
            "review_key": key,
            "position": position,
            "theme_id": _inherited_theme(new, earlier[key]) if key in earlier else None,
            "kind": new["kind"],
            "field": new["field"],
            "start_char": new["start_char"],
            "end_char": new["end_char"],
            "confidence": new["confidence"],
            "waits_for": load_id if new["vector"] else None,
            "space": space if new["vector"] else None,
            "vector": new["vector"],
        }
        for key, each in found.items()
        for position, new in enumerate(each)
    ]
    insert_rows(connection, statements, rows)


def remove(connection: sa.Connection, review_keys: Collection[int]) -> None:
    """For reviews whose words have changed."""
    delete_rows(connection, statements, review_keys)


def forget(connection: sa.Connection, review_keys: Collection[int]) -> None:
    """For reviews of which nothing may be left."""
    unquote(connection, review_keys)
    remove(connection, review_keys)


def unquote(connection: sa.Connection, review_keys: Collection[int]) -> None:
    """Take these reviews' words out of themes' names. The next update names those themes anew."""
    if not review_keys:
        return

    connection.execute(theme_state.update().values(revision=theme_state.c.revision + 1, untidy=True))
    connection.execute(
        themes.update()
        .where(among(connection, themes.c.quoted_review, review_keys))
        .values(name=UNNAMED + sa.cast(themes.c.theme_id, sa.Text), quoted_review=None)
    )


def _inherited_theme(new: Statement, earlier: Sequence[sa.Row[Any]]) -> int | None:
    """That of the earlier statement which it overlaps most. This carries themes over to another model."""
    overlaps = [
        (
            min(old.end_char, new["end_char"]) - max(old.start_char, new["start_char"]),
            -old.position,
            old.theme_id,
        )
        for old in earlier
        if old.field == new["field"] and (old.kind == "praise") == (new["kind"] == "praise")
    ]
    overlap, _, theme_id = max(overlaps, default=(0, 0, None))
    return theme_id if overlap > 0 else None
