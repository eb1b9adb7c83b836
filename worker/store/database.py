"""Opens the user's database, and runs transactions on it that outlast outages."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Concatenate, ParamSpec, Self, TypeVar

import sqlalchemy as sa

from reviewmill.errors import ReviewmillError
from reviewmill.settings.worker import has_bare_at, is_database_url
from reviewmill.worker.store.dialects import Dialect, ErrorKind
from reviewmill.worker.store.dialects.sqlite import Sqlite
from reviewmill.worker.store.upgrade import is_current, is_ours, upgrade

LONGEST_PAUSE_SECONDS = 2.0
# Long enough for a restart. After that, a database that has never answered is more likely a wrong URL.
FIRST_CONTACT_SECONDS = 15

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")


class OutageError(ReviewmillError):
    """The database does not answer now, but may later."""


class Database:
    """A database that is not touched until it is used. `name` is safe to show.

    A command that only reads opens it with `writable=False`, and then has no connection that could write.
    """

    def __init__(self, location: str, *, writable: bool = True) -> None:
        self.dialect = _choose_dialect(location)
        self.name = self.dialect.name
        self._reader = self.dialect.engine(read_only=True).execution_options(store_dialect=self.dialect)
        self._writer = self._reader
        if writable:
            self._writer = self.dialect.engine(read_only=False).execution_options(store_dialect=self.dialect)
        self._writable = writable
        self._stop_retrying = threading.Event()
        self._prepared = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.stop_retrying()
        self._reader.dispose()
        self._writer.dispose()  # Last, because only a writer can fold SQLite's log into the file.

    def reach(self) -> None:
        self.with_retries(self.exists, FIRST_CONTACT_SECONDS)

    def exists(self) -> bool:
        """Whether anything was ever loaded here."""
        if self._prepared:
            return True
        if self.dialect.is_absent():
            return False
        with self.read_only() as connection:
            return is_ours(connection)

    def require_existing(self) -> None:
        if not self.exists():
            schema = self._reader.dialect.default_schema_name
            place = self.name if schema in (None, "main", "public") else f"the schema {schema} of {self.name}"
            raise ReviewmillError(
                f"There are no reviews in {place}. "
                "Load some with `reviewmill run DUMP`, or name another database with --db."
            )

    def prepare(self) -> bool:
        """Create or upgrade the tables and views, and say if that was needed. A reader upgrades a copy."""
        if is_needed := not (self._prepared or self._is_current()):
            if self._writable:
                with self.transaction() as connection:
                    upgrade(connection)
            else:
                self._read_upgraded_copy()
        self._prepared = True
        return is_needed

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with self._explained_with_files(), self.dialect.transaction(self._writer) as connection:
            yield connection

    @contextmanager
    def read_only(self) -> Iterator[sa.Connection]:
        """A connection that cannot write, and that holds up no writer."""
        with self._explained(), self._reader.connect() as connection:
            yield connection

    def write(self, work: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Do the work in one transaction, again after any outage.

        An outage may hide a commit that succeeded, so the work must be safe to do twice.
        """

        def attempt() -> T:
            with self.transaction() as connection:
                return work(connection, *args, **kwargs)

        return self.with_retries(attempt)

    def read(self, work: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        def attempt() -> T:
            with self._explained(), self._writer.connect() as connection:
                return work(connection, *args, **kwargs)

        return self.with_retries(attempt)

    def with_retries(self, attempt: Callable[[], T], seconds: float = math.inf) -> T:
        """Try until the database answers, the time is up, or `stop_retrying` is called."""
        deadline = time.monotonic() + seconds
        pause, warned = 0.05, False
        while True:
            try:
                return attempt()
            except OutageError as outage:
                if time.monotonic() + pause > deadline or self._stop_retrying.wait(pause):
                    raise
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
                if pause == LONGEST_PAUSE_SECONDS and not warned:
                    log.warning("%s Waiting for it.", outage)
                    warned = True

    def stop_retrying(self) -> None:
        self._stop_retrying.set()

    def refresh_statistics(self) -> None:
        self.write(self.dialect.refresh_statistics)

    def erase_deleted(self) -> bool:
        """False if an open query keeps deleted rows on the disk."""
        with self._explained_with_files():
            return self.dialect.erase_deleted(self._writer)

    def _is_current(self) -> bool:
        if self.dialect.is_absent():
            return False
        with self.read_only() as connection:
            return is_current(connection)

    def _read_upgraded_copy(self) -> None:
        older = f"The database {self.name} is from an earlier release"
        remedy = "Stop that release's workers, then run `reviewmill upgrade`."
        with self._explained():
            copy = self.dialect.temporary_copy(self._reader)
            if copy is None:
                raise ReviewmillError(f"{older}, and a command that only reads does not change it. {remedy}")

            log.warning("%s, so this command has to upgrade a temporary copy. %s", older, remedy)
            self._reader.dispose()
            self._reader = self._writer = copy.execution_options(store_dialect=self.dialect)
            with self._reader.begin() as connection:
                self.dialect.begin_snapshot(connection)
                upgrade(connection)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as error:
            raise self._explain(error.orig or error) from None

    @contextmanager
    def _explained_with_files(self) -> Iterator[None]:
        try:
            with self._explained():
                yield
        except OSError as error:
            raise ReviewmillError(
                f"The database {self.name} cannot be written: {error.strerror}. "
                "Check its folder's permissions and free space, or choose another with --db."
            ) from None

    def _explain(self, error: BaseException) -> ReviewmillError:
        cause = str(error).partition("\n")[0].rstrip(".")  # The later lines can quote a review.
        match self.dialect.error_kind(error):
            case ErrorKind.TRANSIENT:
                return OutageError(
                    f"The database {self.name} is not available: {cause}. "
                    "Check that it is running and that --db is right."
                )
            case ErrorKind.NO_SPACE:
                return ReviewmillError(
                    f"The database {self.name} cannot grow: {cause}. Its disk is probably full. Nothing "
                    "that was stored is lost: free some space, then run the same command again."
                )
            case ErrorKind.PASSWORD:
                remedy = "Put the right password in PGPASSWORD or ~/.pgpass, or correct the URL."
            case ErrorKind.NOT_CREATED:
                remedy = "Make it with `createdb --encoding UTF8 NAME`, or correct the URL."
            case ErrorKind.NOT_GRANTED if self._writable:
                remedy = (
                    "Commands that write need the role that owns the tables, with CREATE on their schema."
                )
            case ErrorKind.NOT_GRANTED:
                schema = self._reader.dialect.default_schema_name
                remedy = (
                    "The views are enough only for `query`. Have their owner run: "
                    f"GRANT SELECT ON ALL TABLES IN SCHEMA {schema} TO the_role"
                )
            case _:
                remedy = "Check --db."
        return ReviewmillError(f"The database {self.name} cannot be used: {cause}. {remedy}")


def open_database(location: str, *, create: bool = True, writable: bool = True) -> Database:
    """The database at a URL or path, with current tables and views. Close it, or use it in a `with`."""
    database = Database(location, writable=writable)
    try:
        if not (create and writable):
            database.require_existing()
        database.prepare()
    except BaseException:
        database.close()
        raise
    return database


@contextmanager
def read_only(location: str, *, as_it_stands: bool = False) -> Iterator[sa.Connection]:
    """A read-only connection to a database that already exists.

    `as_it_stands` is for the user's own SQL, which needs neither this release's tables nor rights to them.
    """
    with Database(location, writable=False) as database:
        database.require_existing()
        if not as_it_stands:
            database.prepare()
        with database.read_only() as connection:
            yield connection


def _choose_dialect(location: str) -> Dialect:
    if not is_database_url(location):
        return _sqlite(location)

    forms = (
        "Give a file's path, or postgresql://USER:PASSWORD@HOST/NAME with the password percent-encoded and "
        "any other @ written as %40."
    )
    try:
        url = sa.make_url(location)
    except (sa.exc.ArgumentError, ValueError):
        raise ReviewmillError(f"--db is not a valid URL. {forms}") from None

    backend = url.get_backend_name()
    if backend == "sqlite":
        return _sqlite(url.database or "")
    if backend not in ("postgres", "postgresql"):
        raise ReviewmillError(f"reviewmill stores in SQLite or PostgreSQL, not in {backend}. {forms}")
    if has_bare_at(location) or "@" in f"{url.host}{url.database}":
        raise ReviewmillError(f"--db is not a valid URL. {forms}")

    from reviewmill.worker.store.dialects.postgres import Postgres  # psycopg is slow to import.

    return Postgres(url)


def _sqlite(location: str) -> Sqlite:
    if location in ("", ":memory:"):
        raise ReviewmillError("A database in memory would be lost at once. Give --db the path of a file.")

    path = Path(location).expanduser().resolve()
    if path.is_dir():
        raise ReviewmillError(f"{path} is a folder. Give --db the path of a file.")
    if not path.parent.is_dir():
        raise ReviewmillError(f"There is no folder {path.parent} for the database. Make it, or change --db.")
    return Sqlite(path)
