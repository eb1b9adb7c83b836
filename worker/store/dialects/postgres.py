"""PostgreSQL, through psycopg."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any
from zlib import crc32

import orjson
import psycopg
import sqlalchemy as sa
from psycopg.types.json import Json

from reviewmill.errors import ReviewmillError
from reviewmill.worker.store.dialects import ErrorKind, Values

KEPT_CONNECTIONS = 16
"""At most. One is opened only when all the others are in use."""


class Postgres:
    each_finding = "jsonb_array_elements(CAST(a.findings AS jsonb)) AS f"

    _WRITER = "reviewmill writer"

    # Unless the URL says otherwise, a server that vanishes without a word is noticed within a minute.
    _CONNECTION: Mapping[str, str] = {
        "connect_timeout": "10",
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
            pool_size=KEPT_CONNECTIONS,
            pool_use_lifo=True,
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

    def temporary_copy(self, engine: sa.Engine) -> None:
        """That takes rights which a reader need not have."""

    @contextmanager
    def transaction(self, engine: sa.Engine) -> Iterator[sa.Connection]:
        with engine.begin() as connection:
            connection.exec_driver_sql(
                # A later schema on the search path may hold another installation's tables.
                "SELECT set_config('search_path', quote_ident(current_schema()), true); "
                # We find rows by key, but in mid-load the planner's statistics still call the tables empty.
                "SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; "
                "SET LOCAL enable_mergejoin = off; SET LOCAL jit = off; "
                f"SET LOCAL application_name = '{self._WRITER}'"
            )
            yield connection

    def begin_snapshot(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        connection.exec_driver_sql("SET LOCAL work_mem = '64MB'; SET LOCAL jit = off")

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
        if isinstance(column.type, sa.Text):
            return column == sa.any_(sa.literal(list(values), sa.ARRAY(sa.Text())))
        # The driver is slow to write out a list, and whole numbers need no quoting.
        listed = f"{{{orjson.dumps(list(values)).decode()[1:-1]}}}"
        return column == sa.any_(sa.literal(listed, sa.types.NullType()))

    def insert(self, connection: sa.Connection, table: sa.Table, rows: Sequence[Values]) -> None:
        try:
            cursor: Any = connection.connection.cursor()
            with cursor, cursor.copy(f"COPY {table.name} ({', '.join(rows[0])}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(tuple(row.values()))
        except BaseException as error:
            connection.invalidate()  # Whatever stopped it, the connection may still be in mid-COPY.
            if isinstance(error, psycopg.Error):
                raise sa.exc.DBAPIError(None, None, error) from None
            raise

    def insert_json(self, connection: sa.Connection, table: sa.Table, array: bytes) -> None:
        insert = f"INSERT INTO {table.name} SELECT * FROM json_populate_recordset(NULL::{table.name}, %s)"
        connection.exec_driver_sql(insert, (Json(array, dumps=bytes),))

    def update(self, connection: sa.Connection, table: sa.Table, rows: Mapping[int, Values]) -> None:
        changes = ", ".join(f"{name} = given.{name}" for name in next(iter(rows.values())))
        update = f"""
            UPDATE {table.name} AS t SET {changes}
            FROM json_populate_recordset(NULL::{table.name}, %s) AS given
            WHERE t.review_key = given.review_key
        """
        given = orjson.dumps([{"review_key": key, **values} for key, values in rows.items()])
        connection.exec_driver_sql(update, (Json(given, dumps=bytes),))

    def error_kind(self, error: BaseException) -> ErrorKind:
        state = getattr(error, "sqlstate", None)
        if state is None:  # A failure to connect has no code, only words.
            if "password" in str(error):
                return ErrorKind.PASSWORD
            if re.search(r'database ".*" does not exist', str(error)):
                return ErrorKind.NOT_CREATED
            turned_away = any(words in str(error) for words in ("pg_hba.conf", "does not exist"))
            is_outage = isinstance(error, psycopg.OperationalError) and not turned_away
            return ErrorKind.TRANSIENT if is_outage else ErrorKind.OTHER
        if state == "53100":
            return ErrorKind.NO_SPACE
        if state == "42501":
            return ErrorKind.NOT_GRANTED

        # Lost connections, deadlocks, lack of resources, shutdowns, lock timeouts, and a standby.
        passing = ("08", "40", "53", "57P", "55P03", "25006")
        return ErrorKind.TRANSIENT if state.startswith(passing) else ErrorKind.OTHER

    def erase_deleted(self, engine: sa.Engine) -> bool:
        """That is for the server's own vacuum."""
        return True

    def refresh_statistics(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("ANALYZE (SKIP_LOCKED) mill_reviews, mill_mentions, mill_statements")

    def replace_view(self, connection: sa.Connection, name: str, query: str) -> None:
        # Dropping it would lose its grants, and fail if a user's own view reads it. Replacing it loses only
        # its options, such as security_invoker, so they are given again.
        find = sa.text("SELECT reloptions FROM pg_class WHERE oid = to_regclass(:name)")
        options = connection.scalar(find, {"name": name})
        kept = f"WITH ({', '.join(options)})" if options else ""
        connection.execute(sa.text(f"CREATE OR REPLACE VIEW {name} {kept} AS {query}"))

    def json(self, text: str) -> str:
        return f"CAST({text} AS jsonb)"

    def week(self, time: str) -> str:
        return f"CAST(date_trunc('week', {time}) AS date)"

    def finding_field(self, position: int, kind: str) -> str:
        return f"CAST(f.value ->> {position} AS {kind})"
