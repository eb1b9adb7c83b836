"""What every module of tables builds on: the metadata, and column types that suit both databases."""

from datetime import UTC, date, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import DATETIME

metadata = sa.MetaData()

KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")  # Only INTEGER makes it SQLite's own row id.
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")  # Quick, and sorts as SQLite does.


def sqlite_time(time: datetime | None) -> str | None:
    """As SQLite's own date functions write it, so that times compare properly as text."""
    return time.isoformat(" ").removesuffix("+00:00") if time else None


class _SqliteTime(DATETIME):
    def bind_processor(self, dialect: sa.Dialect) -> Any:
        return sqlite_time


class UtcTime(sa.TypeDecorator[datetime]):
    """Stored with no zone, so that a review's day is the same whatever the zone of the session that asks."""

    impl = sa.DateTime().with_variant(_SqliteTime, "sqlite")
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def day_of(time: sa.ColumnElement[Any]) -> sa.ColumnElement[date]:
    return sa.func.date(time, type_=sa.Date)


def partial_index(name: str, *columns: str, where: sa.TextClause) -> sa.Index:
    return sa.Index(name, *columns, sqlite_where=where, postgresql_where=where)
