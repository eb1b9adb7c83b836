"""Stores the statements of reviews, and removes them."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import orjson
import sqlalchemy as sa

from reviewmill.schema.themes import statements, theme_state, themes
from reviewmill.worker.store.bulk import among, delete_rows, insert_json
from reviewmill.worker.store.rows import JsonRows, json_array, json_rows

UNNAMED = "unnamed theme "
"""With its id, what a theme is called from the loss of its name until the next update."""


def replace(connection: sa.Connection, found: Mapping[int, JsonRows], scored_before: Collection[int]) -> None:
    """Give reviews new statements. Only those that were scored before can have any to lose."""
    earlier = defaultdict(list)
    if keys := found.keys() & scored_before:
        gone = statements.delete().where(among(connection, statements.c.review_key, keys))
        columns = statements.c[
            "review_key", "position", "field", "start_char", "end_char", "kind", "theme_id"
        ]
        for old in connection.execute(gone.returning(*columns)):
            earlier[old.review_key].append(old)

    rows = (_with_themes(new, earlier[key]) if key in earlier else new for key, new in found.items())
    insert_json(connection, statements, rows)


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


def _with_themes(new: JsonRows, earlier: Sequence[sa.Row[Any]]) -> JsonRows:
    return json_rows(
        [row | {"theme_id": _inherited_theme(row, earlier)} for row in orjson.loads(json_array([new]))]
    )


def _inherited_theme(new: Mapping[str, Any], earlier: Sequence[sa.Row[Any]]) -> int | None:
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
