"""Reading and writing many rows at once."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from reviewmill.worker.store.dialects import UtcTime, dialect_of

Values = Mapping[str, Any]


def among(
    connection: sa.Connection, column: sa.ColumnElement[Any], values: Collection[Any]
) -> sa.ColumnElement[bool]:
    return dialect_of(connection).among(column, values)


def insert_rows(connection: sa.Connection, table: sa.Table, rows: Sequence[Values]) -> None:
    """Add rows that all name the same columns in the same order. Columns' defaults are not applied."""
    if not rows:
        return

    names = list(rows[0])
    values: list[Any] = [tuple(row.values()) for row in rows]
    for position, name in enumerate(names):
        if isinstance(table.c[name].type, UtcTime):
            convert: Any = (
                table.c[name].type.dialect_impl(connection.dialect).bind_processor(connection.dialect)
            )
            values = [(*row[:position], convert(row[position]), *row[position + 1 :]) for row in values]
    dialect_of(connection).insert(connection, table.name, ", ".join(names), values)


def delete_rows(connection: sa.Connection, table: sa.Table, review_keys: Collection[int]) -> None:
    if review_keys:
        connection.execute(table.delete().where(among(connection, table.c.review_key, review_keys)))


def update_rows(connection: sa.Connection, table: sa.Table, rows: Mapping[int, Values]) -> None:
    """Set the same columns for each of several reviews, given by key."""
    if rows:
        update = table.update().where(table.c.review_key == sa.bindparam("key"))
        connection.execute(update, [{"key": key, **values} for key, values in rows.items()])
