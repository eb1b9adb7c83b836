"""Objects in S3, GCS or Azure, and files on an SFTP server. Their listings tell which have changed."""

from functools import partial
from glob import has_magic
from typing import Any

import fsspec

from reviewmill.dumps.remote.objects import (
    CONNECT_SECONDS,
    SILENCE_SECONDS,
    BackEnd,
    Download,
    Listing,
    RemoteObject,
)
from reviewmill.dumps.spool import Spool
from reviewmill.dumps.unpacking import in_folder_order, root_of
from reviewmill.dumps.urls import Url, reaching
from reviewmill.errors import ReviewmillError

Info = dict[str, Any]


def listing_at(url: Url, back_end: BackEnd) -> Listing:
    is_sftp = back_end.extra == "sftp"
    if "=" in url.query or (url.password and not is_sftp):
        raise ReviewmillError(
            f"A URL that begins with {url.scheme}:// takes no keys and no query string. Its credentials come "
            f"from {back_end.credentials}."
        )

    host = f"{url.scheme}://{url.login.partition(':')[0] + '@' if url.user else ''}{url.host}"
    name = host + url.rest
    remedy = f"Check the URL, and the credentials in {back_end.credentials}."
    explained = partial(reaching, secrets=url.secrets, remedy=remedy)

    def fetch(name: str, info: Info, known_stamp: str | None) -> Download | None:
        if (stamp := _stamp(info)) and stamp == known_stamp:
            return None
        with explained(name), system.open(info["name"], "rb") as stream:
            content = Spool.of(stream)
        if content.size != info["size"]:
            raise ReviewmillError(f"{name} changed while it was fetched. Load it again once it is whole.")
        return Download(content, stamp)

    with explained(name):
        system, top, path = _sftp(url) if is_sftp else _bucket(url, back_end)
        infos, is_folder = _find(system, name, path.rstrip("/") or path)

    base = host + "/~" if top == "." else host
    by_name = {base + info["name"].removeprefix(top): info for info in infos}
    names = in_folder_order(by_name, root_of(f"{name.rstrip('/')}/")) if is_folder else by_name
    return Listing(name, [RemoteObject(n, partial(fetch, n, by_name[n])) for n in names], is_folder)


def _bucket(url: Url, back_end: BackEnd) -> tuple[Any, str, str]:
    """The file system, its path for the top of the bucket, and its path for the URL."""
    options, bucket = {}, url.host
    if back_end.extra == "azure" and url.user:  # As in abfss://container@account.dfs.core.windows.net.
        options, bucket = {"account_name": url.host.partition(".")[0]}, url.user
    protocol = "abfs" if back_end.extra == "azure" else url.scheme
    return fsspec.filesystem(protocol, skip_instance_cache=True, **options), bucket, bucket + url.rest


def _sftp(url: Url) -> tuple[Any, str, str]:
    from asyncssh import HostKeyNotVerifiable
    from sshfs import SSHFileSystem

    host, _, port = url.host.rpartition(":") if ":" in url.host.rpartition("]")[2] else (url.host, "", "")
    given = {"port": port and int(port), "username": url.user, "password": url.password}
    options = {
        "known_hosts": (),  # Those that ssh knows. Left to itself, sshfs trusts any host.
        "connect_timeout": CONNECT_SECONDS,
        "keepalive_interval": SILENCE_SECONDS / 4,
        **fsspec.config.conf.get("sftp", {}),
        **{option: value for option, value in given.items() if value},
    }
    try:
        system = SSHFileSystem(host.strip("[]"), skip_instance_cache=True, **options)
    except HostKeyNotVerifiable:
        raise ReviewmillError(
            f"The key of {url.host} is not in ~/.ssh/known_hosts, so it was not sent any password. If you "
            f"trust the server, run: ssh-keyscan -p {port or 22} {host} >> ~/.ssh/known_hosts"
        ) from None

    is_home = not url.rest or f"{url.rest}/".startswith("/~/")
    return (system, ".", f".{url.rest[2:]}") if is_home else (system, "", url.rest)


def _find(system: Any, name: str, path: str) -> tuple[list[Info], bool]:
    """The files that a path stands for, and whether it is more than the name of one."""
    matches = list(system.glob(path, detail=True).values()) if has_magic(path) else []
    try:
        found = matches or [system.info(path)]
    except FileNotFoundError:
        hint = "" if has_magic(path) else " For every name that starts so, end it with *."
        raise ReviewmillError(f"There is nothing at {name}. Check the URL.{hint}") from None

    is_folder = bool(matches) or found[0]["type"] == "directory"
    for folder in [info["name"] for info in found if info["type"] == "directory" and "**" not in path]:
        found += system.find(folder, detail=True).values()
    links = [info["name"] for info in found if info["type"] == "link"]
    found += map(system.info, filter(system.isfile, links))
    return [info for info in found if info["type"] == "file" and not info["name"].endswith("/")], is_folder


def _stamp(info: Info) -> str | None:
    version = next(filter(None, map(info.get, ("ETag", "generation", "etag", "mtime"))), None)
    return version and f"{version} {info['size']}"
