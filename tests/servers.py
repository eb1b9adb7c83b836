"""Real Redis and PostgreSQL servers on free loopback ports, for the tests and the benchmarks."""

import os
import shutil
import signal
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psycopg
import pytest

START_SECONDS = 120


class MissingProgramError(Exception):
    pass


class Server(ABC):
    """A server that can be stopped and started again on the same port."""

    stop_signal = signal.SIGKILL

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port = free_port()
        self.process: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def launch(self, **output: Any) -> subprocess.Popen[bytes]: ...

    @abstractmethod
    def answers(self) -> bool: ...

    def start(self) -> None:
        log = self.folder / "server.log"
        with log.open("ab") as output:
            self.process = self.launch(stdout=output, stderr=output, cwd=self.folder, process_group=0)

        deadline = time.monotonic() + START_SECONDS
        while not self.answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The server did not start:\n{log.read_text()}")
            time.sleep(0.05)

    def stop(self) -> None:
        """Stop with no warning to the clients, as in a crash."""
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()

    def restart(self) -> None:
        self.stop()
        self.start()


class Redis(Server):
    """It keeps nothing on disk, so it restarts empty."""

    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}/0"

    def listening(self) -> list[str]:
        return ["--port", str(self.port), "--unixsocket", str(self.folder / "socket")]

    def launch(self, **output: Any) -> subprocess.Popen[bytes]:
        program = _find("redis-server", package="redis-server")
        return subprocess.Popen([program, "--bind", "127.0.0.1", *self.listening(), "--save", ""], **output)

    def answers(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class TlsRedis(Redis):
    """Its self-signed certificate names `localhost`, and not 127.0.0.1."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.certificate = folder / "certificate.pem"
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem"
        names = "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
        command = [_find("openssl", package="openssl"), *request.split(), *names.split()]
        subprocess.run([*command, "-out", self.certificate], cwd=folder, check=True, capture_output=True)

    @property
    def url(self) -> str:
        return f"rediss://localhost:{self.port}/0"

    def listening(self) -> list[str]:
        files = ["--tls-cert-file", str(self.certificate), "--tls-key-file", "key.pem"]
        return ["--port", "0", "--tls-port", str(self.port), "--tls-auth-clients", "no", *files]


class Postgres(Server):
    stop_signal = signal.SIGQUIT

    def __init__(self, folder: Path, *, durable: bool) -> None:
        super().__init__(folder)
        self.durable = durable
        self._numbers = count(1)
        self._programs = Path(_find("initdb", package="postgresql")).resolve().parent

        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)

        options = ["--username=reviewmill", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
        command = [self._programs / "initdb", *options, "data"]
        if not (folder / "data").exists():  # A benchmark may keep its cluster.
            subprocess.run(command, cwd=folder, user=self._user, check=True, stdout=subprocess.DEVNULL)

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://reviewmill@127.0.0.1:{self.port}/{database}"

    def new_database(self, options: str = "") -> str:
        """The URL of a new, empty database."""
        name = f"reviews_{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def drop_database(self, url: str) -> None:
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _execute(self, statement: str) -> None:
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def launch(self, **output: Any) -> subprocess.Popen[bytes]:
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-c", f"fsync={self.durable}"]
        return subprocess.Popen(
            [self._programs / "postgres", "-D", "data", *options], user=self._user, **output
        )

    def answers(self) -> bool:
        probe = [self._programs / "pg_isready", "--quiet", "--dbname", self.url()]
        return subprocess.run(probe, check=False).returncode == 0


class Role:
    """A PostgreSQL user with no rights, and the owner who can give it some."""

    def __init__(self, owners_url: str) -> None:
        self.name = f"user_of_{owners_url.rpartition('/')[2]}"
        self.url = owners_url.replace("reviewmill@", f"{self.name}@")
        self._owners_url = owners_url
        self.run_as_owner(f"CREATE ROLE {self.name} LOGIN")

    def grant(self, rights: str) -> None:
        self.run_as_owner(f"GRANT {rights} TO {self.name}")

    def run_as_owner(self, statements: str) -> None:
        with psycopg.connect(self._owners_url) as connection:
            connection.execute(statements)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _find(program: str, package: str) -> str:
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    if found := shutil.which(program, path=os.pathsep.join([os.environ["PATH"], *debian])):
        return found
    raise MissingProgramError(f"{program} is not installed. On Debian or Ubuntu: apt-get install {package}")


@contextmanager
def _running(kind: type[Server], **options: Any) -> Iterator[Any]:
    with TemporaryDirectory(prefix="reviewmill-") as folder:
        server = kind(Path(folder), **options)
        try:
            server.start()
            yield server
        finally:
            server.stop()


def running_redis():
    return _running(Redis)


def running_postgres(*, durable: bool = True):
    """`durable` keeps PostgreSQL's default of flushing each commit to disk, as a benchmark should."""
    return _running(Postgres, durable=durable)


def _or_skip(running) -> Iterator[Any]:
    with ExitStack() as stack:
        try:
            server = stack.enter_context(running)
        except MissingProgramError as error:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
        yield server


@pytest.fixture
def redis_server() -> Iterator[Redis]:
    yield from _or_skip(running_redis())


@pytest.fixture
def tls_redis_server() -> Iterator[TlsRedis]:
    yield from _or_skip(_running(TlsRedis))


@pytest.fixture(scope="session")
def postgres_server() -> Iterator[Postgres]:
    yield from _or_skip(running_postgres(durable=False))


@pytest.fixture
def postgres_url(postgres_server: Postgres) -> Iterator[str]:
    url = postgres_server.new_database()
    yield url
    postgres_server.drop_database(url)


@pytest.fixture
def role(postgres_url: str) -> Role:
    return Role(postgres_url)


@pytest.fixture(params=["sqlite", "postgresql"])
def db(request: pytest.FixtureRequest, tmp_path: Path) -> str:
    """A value for `--db` that names an empty database, once of each kind."""
    if request.param == "sqlite":
        return str(tmp_path / "reviews.db")
    return request.getfixturevalue("postgres_url")
