"""SQLite: one file, one writer at a time, and readers that hold up nobody."""

import sqlite3
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import orjson
import sqlalchemy as sa
from filelock import FileLock

from reviewmill.errors import ReviewmillError
from reviewmill.schema.base import UtcTime, sqlite_time
from reviewmill.worker.store.dialects import ErrorKind, Values
from reviewmill.worker.store.rows import BYTES_PREFIX

MOST_PARAMETERS = 10_000
OLDEST_VERSION = (3, 35)  # The first with RETURNING.


class Sqlite:
    each_finding = "json_each(a.findings) AS f"

    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < OLDEST_VERSION:
            raise ReviewmillError(
                "reviewmill needs SQLite {}.{} or later, and this Python has {}. ".format(
                    *OLDEST_VERSION, sqlite3.sqlite_version
                )
                + "Use a Python with a newer one, such as uv's or conda's, or give --db a PostgreSQL URL."
            )

        self.path = path
        self.name = str(path)
        self._turn = threading.Lock()

    def is_absent(self) -> bool:
        return not self.path.exists()

    def engine(self, *, read_only: bool) -> sa.Engine:
        def connect() -> sqlite3.Connection:
            uri = f"{self.path.as_uri()}?mode={'ro' if read_only else 'rwc'}"
            # The cache is small because the statements that insert many rows are large.
            connection = sqlite3.connect(
                uri, uri=True, isolation_level=None, check_same_thread=False, cached_statements=16
            )
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("PRAGMA cache_size = -32000")
            if read_only:
                connection.execute("PRAGMA query_only = ON")
                connection.execute(f"PRAGMA mmap_size = {2**31}")
                connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO make files.
            else:
                connection.execute("PRAGMA wal_autocheckpoint = 10000")
                connection.execute(f"PRAGMA journal_size_limit = {2**26}")
            return connection

        return sa.create_engine(
            "sqlite://",
            creator=connect,
            poolclass=sa.QueuePool,
            pool_use_lifo=True,  # Each connection that is used fills a cache of its own.
            max_overflow=-1,
            hide_parameters=True,
        )

    def temporary_copy(self, engine: sa.Engine) -> sa.Engine:
        # With no name, its file is unlinked at once, so not even a kill leaves reviews lying about.
        copy = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        with engine.connect() as connection:
            original: Any = connection.connection.driver_connection
            try:
                original.backup(copy)
            except sqlite3.Error as error:
                raise sa.exc.DBAPIError(None, None, error) from None
        return sa.create_engine(
            "sqlite://", creator=lambda: copy, poolclass=sa.StaticPool, hide_parameters=True
        )

    @contextmanager
    def transaction(self, engine: sa.Engine) -> Iterator[sa.Connection]:
        with self._sole_writer(), engine.begin() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def _sole_writer(self) -> Iterator[None]:
        """Most SQLite versions can lose a commit that races another's checkpoint, so writers take turns."""
        with self._turn, FileLock(f"{self.path}.lock").acquire(poll_interval=0.002):
            yield

    def begin_snapshot(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def lock(self, connection: sa.Connection, subject: str) -> None:
        """There is only ever one writer."""

    def evict_frozen(self, connection: sa.Connection, seconds: float) -> None:
        """A file's lock cannot be taken from a living process."""

    def now(self, connection: sa.Connection) -> datetime:
        return datetime.now(UTC)

    def among(self, column: sa.ColumnElement[Any], values: Collection[Any]) -> sa.ColumnElement[bool]:
        listed = sa.func.json_each(orjson.dumps(list(values)).decode()).table_valued("value")
        return column.in_(sa.select(listed.c.value))

    def insert(self, connection: sa.Connection, table: sa.Table, rows: Sequence[Values]) -> None:
        # Many rows to a statement, so that SQLite works for a good while without the interpreter's lock.
        # OR FAIL spares it a journal for each statement: after an error, we roll everything back anyway.
        # A column of nulls is left out, because the driver is slow to bind those.
        names = [name for name in rows[0] if any(row[name] is not None for row in rows)]
        placeholders = f"({', '.join('?' * len(names))})"
        count = MOST_PARAMETERS // len(names)
        for start in range(0, len(rows), count):
            some = rows[start : start + count]
            values = ", ".join([placeholders] * len(some))
            insert = f"INSERT OR FAIL INTO {table.name} ({', '.join(names)}) VALUES {values}"
            connection.exec_driver_sql(insert, tuple(_flatten(table, some, names)))

    def insert_json(self, connection: sa.Connection, table: sa.Table, array: bytes) -> None:
        rows = orjson.loads(array)
        for name in [column.name for column in table.c if isinstance(column.type, sa.LargeBinary)]:
            for row in rows:
                row[name] = row[name] and bytes.fromhex(row[name].removeprefix(BYTES_PREFIX))
        self.insert(connection, table, rows)

    def update(self, connection: sa.Connection, table: sa.Table, rows: Mapping[int, Values]) -> None:
        names = list(next(iter(rows.values())))
        changes = ", ".join(f"{name} = ?" for name in names)
        values = iter(_flatten(table, list(rows.values()), names))
        update = f"UPDATE {table.name} SET {changes} WHERE review_key = ?"
        connection.exec_driver_sql(update, [(*islice(values, len(names)), key) for key in rows])

    def error_kind(self, error: BaseException) -> ErrorKind:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return ErrorKind.TRANSIENT
        return ErrorKind.NO_SPACE if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR) else ErrorKind.OTHER

    def erase_deleted(self, engine: sa.Engine) -> bool:
        with self._sole_writer(), engine.connect() as connection:
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy

    def refresh_statistics(self, connection: sa.Connection) -> None:
        """SQLite's plans for our queries need none."""

    def replace_view(self, connection: sa.Connection, name: str, query: str) -> None:
        connection.execute(sa.text(f"DROP VIEW IF EXISTS {name}"))
        connection.execute(sa.text(f"CREATE VIEW {name} AS {query}"))

    def json(self, text: str) -> str:
        return text

    def week(self, time: str) -> str:
        return f"date({time}, '-6 days', 'weekday 1')"

    def finding_field(self, position: int, kind: str) -> str:
        return f"json_extract(f.value, '$[{position}]')"


def _flatten(table: sa.Table, rows: Sequence[Values], names: Sequence[str]) -> list[Any]:
    """The rows' values end to end, as the driver takes them."""
    values: list[Any] = [None] * (len(rows) * len(names))
    for index, name in enumerate(names):
        column = map(itemgetter(name), rows)
        is_time = isinstance(table.c[name].type, UtcTime)
        values[index :: len(names)] = map(sqlite_time, column) if is_time else column
    return values
