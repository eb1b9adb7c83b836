"""Real HTTP, SFTP and S3 servers on loopback, each of which counts the objects that it hands out."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import pytest

PASSWORD = "s3cr/et@pass"
LOGIN = f"feed:{quote(PASSWORD, safe='')}@"
_CREDENTIALS = ("AWS_", "AZURE_", "BOTO_", "FSSPEC_", "GOOGLE_", "NETRC", "SSH_")
_times = count(1_700_000_000, 60)


def keep_to_loopback(monkeypatch: pytest.MonkeyPatch, home: Path) -> None:
    """Hide the machine's own credentials and proxies, and fail a connection to any other host."""
    for name in list(os.environ):
        if name.startswith(_CREDENTIALS) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    dummies = {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": PASSWORD,
        "AWS_DEFAULT_REGION": "us-east-1",
    }
    for name, value in {"HOME": str(home), "AWS_EC2_METADATA_DISABLED": "true", **dummies}.items():
        monkeypatch.setenv(name, value)

    def connect(self, address, connect=socket.socket.connect):
        assert address[0] == "127.0.0.1"
        return connect(self, address)

    def look_up(host, *details, look_up=socket.getaddrinfo, **options):
        assert host == "127.0.0.1"
        return look_up(host, *details, **options)

    monkeypatch.setattr(socket.socket, "connect", connect)
    monkeypatch.setattr(socket, "getaddrinfo", look_up)


class Remote:
    def __init__(self, folder: Path) -> None:
        self.folder, self.url = folder, ""
        self.sent: list[str] = []
        folder.mkdir()

    def put(self, name: str, content: str | bytes) -> None:
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        os.utime(path, (time := next(_times), time))

    def fetched(self) -> list[str]:
        """Since it was last asked."""
        names = [Path(unquote(path)).name for path in self.sent]
        self.sent.clear()
        return names


class Web(Remote):
    answers_head = True
    tag: str | None = None
    """The ETag of every file."""
    cuts: str | None = None
    """The name of a file of which only half is sent."""
    redirect: str | None = None


@contextmanager
def _serving(server) -> Iterator[int]:
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server.server_port
    finally:
        server.shutdown()
        server.server_close()


@contextmanager
def web(folder: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Web]:
    remote = Web(folder)

    class Handler(SimpleHTTPRequestHandler):
        def send_head(self):
            if remote.redirect:
                self.send_response(302)
                self.send_header("Location", remote.redirect)
                return self.end_headers()
            is_known = (
                self.headers["Authorization"] == "Basic ZmVlZDpzM2NyL2V0QHBhc3M=" or "sig=" in self.path
            )
            if not is_known or (self.command == "HEAD" and not remote.answers_head):
                return self.send_error(403)
            if remote.tag and self.headers["If-None-Match"] == remote.tag:
                return self.send_error(304)
            return super().send_head()

        def end_headers(self):
            if remote.tag:
                self.send_header("ETag", remote.tag)
            super().end_headers()

        def copyfile(self, source, destination):
            content, path = source.read(), urlsplit(self.path).path
            remote.sent += [] if path.endswith("/") else [path]
            destination.write(content[: len(content) // 2] if Path(path).name == remote.cuts else content)

        def log_message(self, *_):
            pass

    with _serving(ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))) as port:
        remote.url = f"http://{LOGIN}127.0.0.1:{port}"
        yield remote


@contextmanager
def sftp(folder: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Remote]:
    import asyncssh
    from fsspec.asyn import get_loop, sync

    remote, key = Remote(folder), asyncssh.generate_private_key("ssh-ed25519")

    class Login(asyncssh.SSHServer):
        def password_auth_supported(self):
            return True

        def validate_password(self, username, password):
            return (username, password) == ("feed", PASSWORD)

    class Files(asyncssh.SFTPServer):
        def open(self, path, *details):
            remote.sent.append(path.decode())
            return super().open(path, *details)

    async def listen():
        files = partial(Files, chroot=bytes(folder))
        options = {
            "server_factory": Login,
            "server_host_keys": [key],
            "sftp_factory": files,
            "gss_host": None,
        }
        return await asyncssh.listen("127.0.0.1", 0, **options)

    server = sync(get_loop(), listen)
    (ssh := Path.home() / ".ssh").mkdir()
    (ssh / "known_hosts").write_text(f"[127.0.0.1]:{server.get_port()} {key.export_public_key().decode()}")
    remote.url = f"sftp://{LOGIN}127.0.0.1:{server.get_port()}"
    try:
        yield remote
    finally:
        get_loop().call_soon_threadsafe(server.close)


@contextmanager
def s3(folder: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Remote]:
    import boto3
    from moto.server import create_backend_app
    from werkzeug.serving import make_server

    bucket, moto = f"reviews-{next(_times)}", create_backend_app("s3")

    class Bucket(Remote):
        def put(self, name, content):
            client.put_object(Bucket=bucket, Key=name, Body=content)

    def app(request, respond):
        if request["REQUEST_METHOD"] == "GET" and "list-type" not in request["QUERY_STRING"]:
            remote.sent.append(request["PATH_INFO"])
        return moto(request, respond)

    remote = Bucket(folder)
    with _serving(make_server("127.0.0.1", 0, app, threaded=True)) as port:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        client = boto3.client("s3")
        client.create_bucket(Bucket=bucket)
        remote.url = f"s3://{bucket}"
        yield remote
