"""Runs a user's own SQL, and streams its rows in the same plain types from either database."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from math import isfinite
from typing import Any

import sqlalchemy as sa

from reviewmill.errors import ReviewmillError

PAGE_ROWS = 500
RULE = "query runs one SELECT at a time, and never changes the database."

Page = Sequence[Sequence[Any]]


@dataclass(frozen=True)
class QueryResult:
    columns: Sequence[str]
    """No two are the same."""
    pages: Iterator[Page]
    has_times_as_text: bool


@contextmanager
def run_query(connection: sa.Connection, sql: str) -> Iterator[QueryResult]:
    if not sql.strip("; \t\r\n"):
        raise ReviewmillError('The query is empty. Try: reviewmill query "SELECT * FROM load_progress"')

    try:
        # PostgreSQL streams through a cursor, and a cursor can hold nothing but one SELECT. So there is no
        # room for a COMMIT or a SET that would end the read-only transaction, nor for a COPY to a file.
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql("SET LOCAL cursor_tuple_fraction = 1")
        result = connection.execution_options(stream_results=True, no_parameters=True).exec_driver_sql(sql)
        if not result.returns_rows:
            raise ReviewmillError(f"That statement gives no rows. {RULE}")

        with result:
            pages = ([list(map(_plain, row)) for row in page] for page in result.partitions(PAGE_ROWS))
            yield QueryResult(_unique_names(list(result.keys())), pages, connection.dialect.name == "sqlite")
    except sa.exc.DBAPIError as error:
        raise ReviewmillError(_explain(connection, sql, error)) from None


def _plain(value: object) -> object:
    match value:
        case float():
            return value if isfinite(value) else None
        case Decimal():
            return int(value) if value.as_tuple().exponent == 0 else _plain(float(value))
        case None | int() | str() | dict() | date():
            return value
        case list() | tuple():
            return list(map(_plain, value))
        case bytes():
            return value.hex()
        case _:
            return str(value)


def _unique_names(names: list[str]) -> list[str]:
    """Two columns called `count` become `count` and `count:2`, or JSON would keep only one."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name}:{seen[name]}")
    return distinct


def _explain(connection: sa.Connection, sql: str, error: sa.exc.DBAPIError) -> str:
    cause = str(error.orig).partition("\n")[0].rstrip(".")
    if error.connection_invalidated:
        return f"The database went away during the query: {cause}. Check that it is running, and retry."

    connection.rollback()
    return f"The query failed: {cause}. {_remedy(sa.inspect(connection), sql, cause)}"


def _remedy(inspector: sa.Inspector, sql: str, cause: str) -> str:
    views = sorted(inspector.get_view_names())
    named = sorted(set(re.findall(r"\w+", sql.lower())).intersection(views))
    if named and re.match(r"column .* does not exist|no such column", cause):
        columns = {view: [column["name"] for column in inspector.get_columns(view)] for view in named}
        return " ".join(f"{view} has: {', '.join(names)}." for view, names in columns.items())
    if cause.startswith("function round("):
        return "PostgreSQL rounds to places as in: round(CAST(x AS numeric), 2)"
    return f"{RULE} The views are: {', '.join(views)}."
