"""From what the user named (files, folders, archives, standard input) to the files inside."""

import bz2
import gzip
import lzma
import re
import sys
import tarfile
import weakref
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from glob import glob
from pathlib import Path, PurePosixPath
from typing import IO, Any, NoReturn

from reviewmill.dumps.cleaning import storable
from reviewmill.dumps.files import DumpFile, Opener
from reviewmill.dumps.limits import ARCHIVE_LIMIT
from reviewmill.dumps.spool import Spool
from reviewmill.dumps.urls import without_secrets
from reviewmill.errors import ReviewmillError

_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh.1AY&SY": bz2.open, b"\xfd7zXZ": lzma.open}
_COMPRESSION_SUFFIX = re.compile(r"(\.(gz|gzip|bz2|xz))?(\?\w+)?$")  # And the mark of a URL's query string.
_DAMAGE = (EOFError, gzip.BadGzipFile, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error)
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_CLUTTER = re.compile(r"(?i)(^|/)(\.[^./]|~\$|__MACOSX/|_SUCCESS$|(readme|licen[cs]e|notice)(\.(txt|md))?$)")


def files_at(path: str | Path, encoding: str | None) -> Iterator[DumpFile]:
    """Every file that a path stands for, in a fixed order. One that is damaged fails when it is read."""
    location = Path(path)
    if str(path) == "-":
        found = [_file("standard input", Spool.of(sys.stdin.buffer).open, encoding, named=True)]
    elif location.is_dir():
        found = _listed([location], f"{location}/", encoding)
    elif location.is_file():
        found = [_file(str(path), _opener(path), encoding, named=True)]
    elif location.exists():
        with _reading(str(path)), location.open("rb") as pipe:
            found = [_file(str(path), Spool.of(pipe).open, encoding, named=True)]
    elif matches := glob(str(location), recursive=True):  # noqa: PTH207
        found = _listed(list(map(Path, matches)), root_of(str(location)), encoding)
    else:
        shown = without_secrets(str(path))  # It may be a mistyped URL.
        raise ReviewmillError(f"There is no file or folder called {shown}. Check the path.")
    yield from _unpack(found, depth=0)


def files_in(name: str, opener: Opener, encoding: str | None, listed: bool) -> Iterator[DumpFile]:
    """The same for a file that has been fetched."""
    return _unpack([_file(name, opener, encoding, named=not listed, listed=listed)], depth=0)


def root_of(pattern: str) -> str:
    """The folder that a glob searches, with its slash."""
    return "".join(re.split(r"[*?]|(?<!//)\[", pattern)[0].rpartition("/")[:2])


def in_folder_order(names: Iterable[str], root: str = "") -> list[str]:
    """Without hidden files and READMEs."""
    return sorted(
        {name for name in names if not _CLUTTER.search(name.removeprefix(root))}, key=_natural_order
    )


def suffix_of(name: str) -> str:
    return PurePosixPath(_COMPRESSION_SUFFIX.sub("", name.lower())).suffix


def _listed(places: list[Path], root: str, encoding: str | None) -> list[DumpFile]:
    paths = (str(path) for place in places for path in (place, *place.rglob("*")) if path.is_file())
    return [_file(name, _opener(name), encoding, listed=True) for name in in_folder_order(paths, root)]


def _natural_order(name: str) -> str:
    """Puts day-9 before day-10, so that the later edit is loaded last."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def _opener(path: str | Path) -> Opener:
    return lambda: Path(path).open("rb")


def _file(name: str, opener: Opener, encoding: str | None, **origin: Any) -> DumpFile:
    name = re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", storable(name))  # An archive may name a member anything.

    @contextmanager
    def open_file() -> Iterator[IO[bytes]]:
        with _reading(name), opener() as stream:
            yield stream

    return DumpFile(name, suffix_of(name), open_file, encoding, **origin)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise ReviewmillError(f"{name} is truncated or damaged ({error}). Export it again.") from error
    except OSError as error:
        raise ReviewmillError(f"{name} cannot be read: {error.strerror or error}. Check the file.") from error


def _unpack(files: list[DumpFile], depth: int) -> Iterator[DumpFile]:
    files.reverse()
    while files:  # Each is let go once it is read, as it holds its first bytes.
        file = files.pop()
        try:
            inner = _contents(file, depth)
        except ReviewmillError as error:
            yield replace(file, suffix="", open=partial(fail, error))
        else:
            yield from [file] if inner is None else _unpack(inner, depth + 1)


def fail(error: ReviewmillError) -> NoReturn:
    raise error


def _contents(file: DumpFile, depth: int) -> list[DumpFile] | None:
    """What is packed in a file, or None if it is no archive."""
    if depth > ARCHIVE_LIMIT:
        raise ReviewmillError(f"{file.name} is packed more than {ARCHIVE_LIMIT} times over. Unpack it first.")
    for magic, decompress in _DECOMPRESSORS.items():
        if re.match(magic, file.head):
            return [replace(file, open=partial(_decompressed, file, decompress))]

    is_zip = file.head.startswith((b"PK\x03\x04", b"PK\x05\x06"))
    if not is_zip and file.head[257:263] not in (b"ustar\x00", b"ustar "):
        return None

    with file.open() as stream:
        # To seek in a compressed stream is to unpack it from its start, for every member.
        opener = Spool.of(stream).open if depth else file.open
        members = _zip_members(file.name, opener) if is_zip else _tar_members(opener)
    if not _WORKBOOK_PARTS.isdisjoint(members):
        return None
    names = in_folder_order(members)
    return [_file(f"{file.name}/{n}", members[n], file.given_encoding, listed=file.listed) for n in names]


@contextmanager
def _decompressed(file: DumpFile, decompress: Any) -> Iterator[IO[bytes]]:
    with file.open() as packed, decompress(packed) as stream:
        yield stream


def _zip_members(name: str, opener: Opener) -> dict[str, Opener]:
    def open_member(member: zipfile.ZipInfo) -> IO[bytes]:
        try:
            return archive.open(member)
        except RuntimeError as error:  # A password, or a compression method that Python lacks.
            raise ReviewmillError(f"{name} cannot be unpacked: {error}. Unzip it first.") from error

    # The index is read once, so the archive stays open for as long as a member is held.
    with ExitStack() as opened:
        archive = zipfile.ZipFile(opened.enter_context(opener()))
        weakref.finalize(archive, opened.pop_all().close)
    return {each.filename: partial(open_member, each) for each in archive.infolist() if not each.is_dir()}


def _tar_members(opener: Opener) -> dict[str, Opener]:
    @contextmanager
    def open_member(member: tarfile.TarInfo) -> Iterator[IO[bytes]]:
        with opener() as packed, tarfile.open(fileobj=packed, mode="r:") as archive:
            yield tarfile.ExFileObject(archive, member)

    with opener() as packed, tarfile.open(fileobj=packed, mode="r:") as archive:
        return {member.name: partial(open_member, member) for member in archive if member.isfile()}
