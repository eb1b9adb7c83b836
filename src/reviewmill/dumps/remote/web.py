"""Files on a web server. A prefix or a glob is read from its index pages."""

import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

import aiohttp
import fsspec
from fsspec.asyn import sync
from fsspec.utils import glob_translate

from reviewmill.dumps.remote.objects import (
    CONNECT_SECONDS,
    SILENCE_SECONDS,
    BackEnd,
    Download,
    Listing,
    RemoteObject,
)
from reviewmill.dumps.spool import BLOCK_BYTES, Spool
from reviewmill.dumps.unpacking import in_folder_order, root_of
from reviewmill.dumps.urls import Url, mark_of, reaching

DEEPEST_INDEX = 6
_AS_WRITTEN = "%/:=&?~+!$,;'@()*[]"  # To encode a signed URL anew could spoil its signature.
_TAGGED = "ETag "


def listing_at(url: Url, back_end: BackEnd) -> Listing:
    address = f"{url.scheme}://{url.host}{quote(url.rest.partition('#')[0], _AS_WRITTEN)}"
    bare, mark = address.partition("?")[0], mark_of(url.parameters)
    name = f"{bare}?{mark}" if mark else bare
    remedy = f"Check the URL, that it has not expired, and the credentials in {back_end.credentials}."
    explained = partial(reaching, secrets=url.secrets, remedy=remedy)

    def fetch(name: str, address: str, known_stamp: str | None) -> Download | None:
        with explained(name):
            download: Download | None = sync(system.loop, _download, system, address, known_stamp)
        return download

    with explained(name):
        system = _system(url)
        links = _matching(system, bare) if not url.query and ("*" in bare or bare.endswith("/")) else []

    if links or (not url.query and "*" in bare):
        return Listing(name, [RemoteObject(link, partial(fetch, link, link)) for link in links], True)
    return Listing(name, [RemoteObject(name, partial(fetch, name, address))], False)


def _system(url: Url) -> Any:
    options = fsspec.config.conf.get("http", {}) | fsspec.config.conf.get(url.scheme, {})
    headers = {"Accept-Encoding": "identity", **options.get("headers", {})}
    if url.login:
        headers["Authorization"] = "Basic " + b64encode(f"{url.user}:{url.password}".encode()).decode()

    timeout = aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=SILENCE_SECONDS)
    client = {"timeout": timeout, "trust_env": True, **options.get("client_kwargs", {})}
    options |= {"headers": headers, "client_kwargs": client, "encoded": True, "simple_links": False}
    return fsspec.filesystem(url.scheme, skip_instance_cache=True, **options)


def _matching(system: Any, pattern: str) -> list[str]:
    """The files that the index pages link to, which match or are in a folder that does."""
    root, matches = root_of(pattern), re.compile(glob_translate(unquote(pattern).rstrip("/"))).match

    def is_wanted(link: str) -> bool:
        steps = unquote(link).split("/")
        return any(matches("/".join(steps[: end + 1])) for end in range(len(steps)))

    def links_in(folder: str, depth: int) -> Iterator[str]:
        try:
            links = system.ls(folder, detail=False)
        except FileNotFoundError:
            return
        for link in {folder + link.removeprefix(folder).removeprefix("./") for link in links}:
            if re.fullmatch(r"[^./?#:][^/?#:]*/?", link.removeprefix(folder)):  # Not up, away, or a sorting.
                if not link.endswith("/"):
                    yield quote(link, _AS_WRITTEN)
                elif depth < DEEPEST_INDEX and (is_wanted(link) or re.search(r"\*.*/|\*\*", pattern)):
                    yield from links_in(link, depth + 1)

    return in_folder_order(filter(is_wanted, links_in(root, 0)), root)


async def _download(system: Any, address: str, known_stamp: str | None) -> Download | None:
    """fsspec would ask with one GET and fetch with another, and so have an export made twice."""
    request = partial((await system.set_session()).request, url=system.encode_url(address), **system.kwargs)
    headers = dict(system.kwargs["headers"])
    if known_stamp:
        async with request("HEAD") as response:
            if response.ok and _stamp(response.headers) == known_stamp:
                return None
        # HEAD fails if the URL is signed for GET alone. If-Modified-Since would miss an older file.
        if not response.ok and known_stamp.startswith(_TAGGED):
            headers["If-None-Match"] = known_stamp.removeprefix(_TAGGED)

    async with request("GET", headers=headers) as response:
        if response.status == 304 and known_stamp:
            return None
        if response.status not in (200, 203):
            raise OSError(f"the server answered {response.status} {response.reason}")
        if known_stamp and _stamp(response.headers) == known_stamp:
            return None

        content = Spool()
        try:
            async for block in response.content.iter_chunked(BLOCK_BYTES):
                content.write(block)
        except aiohttp.ClientError:
            raise OSError(f"the download was cut off after {content.size:,} bytes") from None

    # If nothing marks the end, a cut cannot be told from the whole, and so the next night must look again.
    has_an_end = "Content-Length" in response.headers or "Transfer-Encoding" in response.headers
    return Download(content, _stamp(response.headers) if has_an_end else None)


def _stamp(headers: Mapping[str, str]) -> str | None:
    if tag := headers.get("ETag"):
        return _TAGGED + tag
    time = headers.get("Last-Modified")
    return time and f"{time} {headers.get('Content-Length')}"
