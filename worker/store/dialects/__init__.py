"""Everything that differs between SQLite and PostgreSQL. Each has a module here that is a `Dialect`."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from enum import Enum, auto
from typing import Any, Protocol

import sqlalchemy as sa

Values = Mapping[str, Any]


class ErrorKind(Enum):
    """What a database's error means for the work in hand."""

    TRANSIENT = auto()
    """An outage or a collision: the same transaction can succeed later."""
    NO_SPACE = auto()
    PASSWORD = auto()
    NOT_CREATED = auto()
    NOT_GRANTED = auto()
    OTHER = auto()


class Dialect(Protocol):
    name: str
    """Where the database is, with no password."""

    def is_absent(self) -> bool:
        """Whether it is plain, without connecting, that there is no such database yet."""

    def engine(self, *, read_only: bool) -> sa.Engine: ...

    def temporary_copy(self, engine: sa.Engine) -> sa.Engine | None:
        """A private copy of the database, gone once it is disposed of, if a client can make one."""

    def transaction(self, engine: sa.Engine) -> AbstractContextManager[sa.Connection]:
        """A transaction that may write."""

    def begin_snapshot(self, connection: sa.Connection) -> None:
        """Make a new connection see one moment, so that its counts agree while a load goes on."""

    def lock(self, connection: sa.Connection, subject: str) -> None:
        """Wait until no other transaction holds this lock, and hold it to the end of this one."""

    def evict_frozen(self, connection: sa.Connection, seconds: float) -> None:
        """Take the locks from those of our writers that have been silent for so long in mid-transaction."""

    def now(self, connection: sa.Connection) -> datetime:
        """The time on a clock that all who use the database share."""

    def among(self, column: sa.ColumnElement[Any], values: Collection[Any]) -> sa.ColumnElement[bool]:
        """`column IN values`, for up to 30,000 values."""

    def insert(self, connection: sa.Connection, table: sa.Table, rows: Sequence[Values]) -> None:
        """The quickest way to add rows. They name the same columns in the same order, with times in UTC."""

    def insert_json(self, connection: sa.Connection, table: sa.Table, array: bytes) -> None:
        """Add rows with the least work for this process. They are JSON objects that name every column."""

    def update(self, connection: sa.Connection, table: sa.Table, rows: Mapping[int, Values]) -> None:
        """The quickest way to change rows by their `review_key`."""

    def error_kind(self, error: BaseException) -> ErrorKind: ...

    def erase_deleted(self, engine: sa.Engine) -> bool:
        """Clear deleted rows off the disk, as far as a client can. False if an open query prevented it."""

    def refresh_statistics(self, connection: sa.Connection) -> None:
        """Tell the planner at once that the tables have grown."""

    def replace_view(self, connection: sa.Connection, name: str, query: str) -> None:
        """Keep whatever the user has set on the view, or built on it."""

    def json(self, text: str) -> str:
        """SQL for JSON text as a value that `->>` reads."""

    def week(self, time: str) -> str:
        """SQL for the date of the Monday on or before a time."""

    @property
    def each_finding(self) -> str:
        """SQL for a FROM item that has a row for each finding of the analysis `a`."""

    def finding_field(self, position: int, kind: str) -> str:
        """SQL for a field of that finding. `kind` is a PostgreSQL type."""


def dialect_of(connection: sa.Connection) -> Dialect:
    dialect: Dialect = connection.get_execution_options()["store_dialect"]
    return dialect
