"""Runs the query of `--from-sql`, without ever writing to its database."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from reviewmill.dumps.urls import mark_of, reaching, secrets_among
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import QuerySettings
from reviewmill.settings.worker import has_bare_at, is_database_url
from reviewmill.worker.store.dialects.sqlite import Sqlite

PAGE_ROWS = 1000

_READ_ONLY = dict.fromkeys(("postgresql", "mysql", "mariadb", "oracle"), "SET TRANSACTION READ ONLY")
_REMEDY = "Check --from-sql, and that --select is one SELECT that changes nothing."

logging.getLogger("sqlalchemy").addHandler(logging.NullHandler())  # Its pool logs drivers' errors whole.


@dataclass(frozen=True)
class Query:
    url: sa.URL = field(repr=False)
    select: str = field(repr=False)
    cursor_column: str | None

    @classmethod
    def of(cls, settings: QuerySettings) -> "Query":
        select = (settings.select or "").strip().rstrip("; \t\r\n")
        return cls(_parse(settings.from_sql or ""), select, settings.cursor_column or None)

    @property
    def database(self) -> str:
        """With no login, driver or options."""
        url = self.url
        return str(sa.URL.create(url.get_backend_name(), host=url.host, port=url.port, database=url.database))

    @property
    def name(self) -> str:
        """The same for as long as the query is. The SQL may hold secrets too, so it is only digested."""
        asked = [("select", self.select), ("cursor", self.cursor_column or ""), *self._options]
        return f"{self.database}/query-{mark_of(asked)}"

    @contextmanager
    def run(self, since: Any) -> Iterator[tuple[Sequence[str], Iterator[Sequence[Any]]]]:
        """The columns and rows. With a cursor they come in its order, from `since` on or with no value."""
        # As a subquery, nothing but a SELECT parses, on any database. A last line may be a comment.
        inner = sa.text(self.select.replace(":", r"\:") + "\n")
        rows = inner.columns(*map(sa.column, filter(None, [self.cursor_column]))).subquery("selected")
        statement = sa.select(sa.text("*")).select_from(rows).order_by(*rows.c)
        if since is not None:
            statement = statement.where((rows.c[0] >= since) | rows.c[0].is_(None))

        secrets = [self.url.password or "", *secrets_among(self._options)]
        with reaching(self.database, secrets, _REMEDY), self._connect() as connection:
            result = connection.execution_options(stream_results=True).execute(statement)
            with result:
                yield list(result.keys()), (row for page in result.partitions(PAGE_ROWS) for row in page)

    @property
    def _options(self) -> list[tuple[str, str]]:
        return [(name, value) for name, values in self.url.normalized_query.items() for value in values]

    @contextmanager
    def _connect(self) -> Iterator[sa.Connection]:
        """In a transaction that is never committed."""
        engine = _engine(self.url)
        try:
            with engine.connect() as connection:
                if read_only := _READ_ONLY.get(engine.name):
                    connection.exec_driver_sql(read_only)
                if engine.name == "sqlite":  # A text that is not UTF-8 then costs only its row.
                    driver: Any = connection.connection.driver_connection
                    driver.text_factory = partial(bytes.decode, errors="reviewmill")
                yield connection
        finally:
            engine.dispose()


def _parse(location: str) -> sa.URL:
    try:
        is_path = not is_database_url(location)
        url = sa.URL.create("sqlite", database=location) if is_path else sa.make_url(location)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if not url or (url.host and has_bare_at(location)):
        raise ReviewmillError(
            "--from-sql is not a valid URL. Give a SQLite file's path, or DIALECT://USER:PASSWORD@HOST/NAME "
            "with the password, and any other @, percent-encoded."
        )

    if url.get_backend_name() == "sqlite":
        path = Path((url.database or "").removeprefix("file:")).expanduser().resolve()
        if not path.is_file():
            raise ReviewmillError(f"There is no SQLite file {path}. Check --from-sql.")
        return sa.URL.create("sqlite", database=str(path))
    return url.set(drivername="postgresql") if url.get_backend_name() == "postgres" else url


def _engine(url: sa.URL) -> sa.Engine:
    backend = url.get_backend_name()
    if backend == "sqlite":
        return Sqlite(Path(str(url.database))).engine(read_only=True)
    if backend == "postgresql":
        from reviewmill.worker.store.dialects.postgres import Postgres  # psycopg is slow to import.

        url = Postgres(url).url

    try:
        return sa.create_engine(url, connect_args={"read_only": True} if backend == "duckdb" else {})
    except (sa.exc.NoSuchModuleError, ModuleNotFoundError) as error:
        needed = getattr(error, "name", None) or f"a SQLAlchemy dialect for {url.drivername}"
        raise ReviewmillError(
            f"--from-sql needs {needed}, which is not installed. Install it beside reviewmill, or name a "
            "driver that you have, as in mysql+pymysql://."
        ) from None
