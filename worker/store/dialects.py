"""Everything that differs between SQLite and PostgreSQL."""

import sqlite3
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from enum import Enum, auto
from pathlib import Path
from typing import Any, Protocol
from zlib import crc32

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from reviewmill.errors import ReviewmillError

CONNECT_SECONDS = 10

KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")  # Only INTEGER makes it SQLite's own row id.
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")  # Quick, and sorts as SQLite does.


class _SqliteTime(sqlite.DATETIME):
    """Written as SQLite's own date functions write it, so that times compare properly as text."""

    def bind_processor(self, dialect: sa.Dialect) -> Any:
        return lambda time: time and time.isoformat(" ")


class UtcTime(sa.TypeDecorator[datetime]):
    """Stored with no zone, so that a review's day is the same whatever the zone of the session that asks."""

    impl = sa.DateTime().with_variant(_SqliteTime(), "sqlite")
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def partial_index(name: str, *columns: str, where: sa.TextClause) -> sa.Index:
    return sa.Index(name, *columns, sqlite_where=where, postgresql_where=where)


class Trouble(Enum):
    """What a database's error means for the work in hand."""

    PASSING = auto()
    """An outage or a collision: the same transaction can succeed later."""
    NO_SPACE = auto()
    OTHER = auto()


class Dialect(Protocol):
    name: str
    """Where the database is, with no password."""

    def is_absent(self) -> bool:
        """Whether it is plain, without connecting, that there is no such database yet."""

    def engine(self, *, read_only: bool) -> sa.Engine: ...

    def transaction(self, engine: sa.Engine) -> AbstractContextManager[sa.Connection]:
        """A transaction that may write."""

    def lock(self, connection: sa.Connection, subject: str) -> None:
        """Wait until no other transaction holds this lock, and hold it to the end of this one."""

    def evict_frozen(self, connection: sa.Connection, seconds: float) -> None:
        """Take the locks from those of our writers that have been silent for so long in mid-transaction."""

    def now(self, connection: sa.Connection) -> datetime:
        """The time on a clock that all who use the database share."""

    def among(self, column: sa.ColumnElement[Any], values: Collection[Any]) -> sa.ColumnElement[bool]:
        """`column IN values`, for up to 30,000 values."""

    def insert(self, connection: sa.Connection, table: str, columns: str, rows: Sequence[Any]) -> None:
        """The quickest way to add many rows of values that the driver understands."""

    def trouble(self, error: BaseException) -> Trouble: ...

    def tidy(self, engine: sa.Engine) -> None:
        """Refresh the planner's statistics, and leave no copy of deleted rows in a log of ours."""

    def replace_view(self, name: str, query: str) -> Sequence[str]: ...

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


class Sqlite:
    each_finding = "json_each(a.findings) AS f"

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = str(path)
        self._turn = threading.Lock()

    def is_absent(self) -> bool:
        return not self.path.exists()

    def engine(self, *, read_only: bool) -> sa.Engine:
        def connect() -> sqlite3.Connection:
            uri = f"{self.path.as_uri()}?mode={'ro' if read_only else 'rwc'}"
            connection = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("PRAGMA cache_size = -32000")
            if read_only:
                connection.execute("PRAGMA query_only = ON")
                connection.execute(f"PRAGMA mmap_size = {2**31}")
                connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO make files.
            else:
                connection.execute("PRAGMA wal_autocheckpoint = 10000")
            return connection

        return sa.create_engine(
            "sqlite://", creator=connect, poolclass=sa.QueuePool, max_overflow=-1, hide_parameters=True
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
        from filelock import FileLock

        with self._turn, FileLock(f"{self.path}.lock").acquire(poll_interval=0.002):
            yield

    def lock(self, connection: sa.Connection, subject: str) -> None:
        """There is only ever one writer."""

    def evict_frozen(self, connection: sa.Connection, seconds: float) -> None:
        """A file's lock cannot be taken from a living process."""

    def now(self, connection: sa.Connection) -> datetime:
        return datetime.now(UTC)

    def among(self, column: sa.ColumnElement[Any], values: Collection[Any]) -> sa.ColumnElement[bool]:
        return column.in_(values)

    def insert(self, connection: sa.Connection, table: str, columns: str, rows: Sequence[Any]) -> None:
        marks = ", ".join("?" * len(rows[0]))
        connection.exec_driver_sql(f"INSERT INTO {table} ({columns}) VALUES ({marks})", rows)

    def trouble(self, error: BaseException) -> Trouble:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return Trouble.PASSING
        return Trouble.NO_SPACE if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR) else Trouble.OTHER

    def tidy(self, engine: sa.Engine) -> None:
        with self._sole_writer(), engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()

    def replace_view(self, name: str, query: str) -> Sequence[str]:
        return f"DROP VIEW IF EXISTS {name}", f"CREATE VIEW {name} AS {query}"

    def json(self, text: str) -> str:
        return text

    def week(self, time: str) -> str:
        return f"date({time}, '-6 days', 'weekday 1')"

    def finding_field(self, position: int, kind: str) -> str:
        return f"json_extract(f.value, '$[{position}]')"


class Postgres:
    each_finding = "jsonb_array_elements(CAST(a.findings AS jsonb)) AS f"

    _WRITER = "reviewmill writer"

    # Unless the URL says otherwise, a server that vanishes without a word is noticed within a minute.
    _CONNECTION: Mapping[str, str] = {
        "connect_timeout": str(CONNECT_SECONDS),
        "keepalives_idle": "20",
        "keepalives_interval": "10",
        "keepalives_count": "3",
        "tcp_user_timeout": "60000",
        "client_encoding": "utf8",
        "application_name": "reviewmill",
    }

    def __init__(self, url: sa.URL) -> None:
        self.url = url.set(drivername="postgresql+psycopg", query={**self._CONNECTION, **url.query})
        self.name = url.set(query={}).render_as_string(hide_password=True)

    def is_absent(self) -> bool:
        return False

    def engine(self, *, read_only: bool) -> sa.Engine:
        engine = sa.create_engine(
            self.url,
            pool_pre_ping=True,
            max_overflow=-1,
            hide_parameters=True,
            isolation_level="READ COMMITTED",
            # A plan made once, while the tables were nearly empty, is ruinous when they are full.
            connect_args={"prepare_threshold": None},
        )
        sa.event.listen(engine, "connect", self._require_unicode)
        return engine.execution_options(postgresql_readonly=read_only)

    def _require_unicode(self, connection: Any, record: object) -> None:
        encoding = connection.info.parameter_status("server_encoding")
        if encoding != "UTF8":
            raise ReviewmillError(
                f"The database {self.url.database} has the encoding {encoding}, which cannot hold every "
                "review. Make one with: createdb --encoding UTF8 --template template0 NAME"
            )

    @contextmanager
    def transaction(self, engine: sa.Engine) -> Iterator[sa.Connection]:
        with engine.begin() as connection:
            # We find rows by key, but in mid-load the planner's statistics still call the tables empty.
            connection.exec_driver_sql(
                "SET LOCAL enable_seqscan = off; SET LOCAL jit = off; "
                f"SET LOCAL application_name = '{self._WRITER}'"
            )
            yield connection

    def lock(self, connection: sa.Connection, subject: str) -> None:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({crc32(f'reviewmill {subject}'.encode())})")

    def evict_frozen(self, connection: sa.Connection, seconds: float) -> None:
        # The server's own idle timeout misses a client that freezes in the middle of a COPY.
        evict = """
            SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE application_name = :name AND usename = current_user AND datname = current_database()
              AND wait_event_type = 'Client' AND state_change < now() - make_interval(secs => :seconds)
        """
        connection.execute(sa.text(evict), {"name": self._WRITER, "seconds": seconds})

    def now(self, connection: sa.Connection) -> datetime:
        now: datetime = connection.execute(sa.select(sa.func.clock_timestamp())).scalar_one()
        return now.astimezone(UTC)

    def among(self, column: sa.ColumnElement[Any], values: Collection[Any]) -> sa.ColumnElement[bool]:
        kind = sa.Text() if isinstance(column.type, sa.Text) else sa.BigInteger()
        return column == sa.any_(sa.literal(list(values), sa.ARRAY(kind)))

    def insert(self, connection: sa.Connection, table: str, columns: str, rows: Sequence[Any]) -> None:
        import psycopg

        try:
            cursor: Any = connection.connection.cursor()
            with cursor, cursor.copy(f"COPY {table} ({columns}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        except psycopg.Error as error:
            connection.invalidate()
            raise sa.exc.DBAPIError(None, None, error) from None

    def trouble(self, error: BaseException) -> Trouble:
        import psycopg

        state = getattr(error, "sqlstate", None)
        if state is None:  # The server did not answer at all.
            return Trouble.PASSING if isinstance(error, psycopg.OperationalError) else Trouble.OTHER
        if state == "53100":
            return Trouble.NO_SPACE

        # Lost connections, deadlocks, lack of resources, shutdowns, lock timeouts, and a standby.
        passing = ("08", "40", "53", "57P", "55P03", "25006")
        return Trouble.PASSING if state.startswith(passing) else Trouble.OTHER

    def tidy(self, engine: sa.Engine) -> None:
        with engine.begin() as connection:
            connection.exec_driver_sql("ANALYZE (SKIP_LOCKED) mill_reviews, mill_mentions")

    def replace_view(self, name: str, query: str) -> Sequence[str]:
        # Dropping it would lose its grants, and fail if a user's own view reads it.
        return (f"CREATE OR REPLACE VIEW {name} AS {query}",)

    def json(self, text: str) -> str:
        return f"CAST({text} AS jsonb)"

    def week(self, time: str) -> str:
        return f"CAST(date_trunc('week', {time}) AS date)"

    def finding_field(self, position: int, kind: str) -> str:
        return f"CAST(f.value ->> {position} AS {kind})"
