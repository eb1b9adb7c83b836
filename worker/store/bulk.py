"""Reading and writing many rows at once."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import accumulate, groupby
from typing import Any, TypeVar

import sqlalchemy as sa

from reviewmill.worker.store.dialects import Values, dialect_of
from reviewmill.worker.store.rows import JsonRows, json_array

SLICE_SIZE = 16_000
JSON_BYTES_AT_ONCE = 2**23
"""About. The whole of it is parsed in memory, and PostgreSQL refuses a gigabyte."""

T = TypeVar("T", int, str)


def in_slices(values: Collection[T]) -> list[list[T]]:
    """In order, and few enough at a time for `among`."""
    ordered = sorted(values)
    return [ordered[start : start + SLICE_SIZE] for start in range(0, len(ordered), SLICE_SIZE)]


def among(
    connection: sa.Connection, column: sa.ColumnElement[Any], values: Collection[Any]
) -> sa.ColumnElement[bool]:
    return dialect_of(connection).among(column, values)


def insert_rows(connection: sa.Connection, table: sa.Table, rows: Sequence[Values]) -> None:
    """Add rows that all name the same columns in the same order. Columns' defaults are not applied."""
    if rows:
        dialect_of(connection).insert(connection, table, rows)


def insert_json(connection: sa.Connection, table: sa.Table, rows: Iterable[JsonRows | None]) -> None:
    """Add rows that name every column."""
    present = list(filter(None, rows))
    ends = accumulate(map(len, present))
    for _, some in groupby(present, key=lambda _: next(ends) // JSON_BYTES_AT_ONCE):
        dialect_of(connection).insert_json(connection, table, json_array(some))


def delete_rows(connection: sa.Connection, table: sa.Table, review_keys: Collection[int]) -> None:
    if review_keys:
        connection.execute(table.delete().where(among(connection, table.c.review_key, review_keys)))


def update_rows(connection: sa.Connection, table: sa.Table, rows: Mapping[int, Values]) -> None:
    """Set the same columns for each of several reviews, given by key."""
    if rows:
        dialect_of(connection).update(connection, table, rows)
