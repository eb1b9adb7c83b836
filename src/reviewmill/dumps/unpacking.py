"""From what the user named (files, folders, archives, standard input) to the files inside."""

import bz2
import gzip
import lzma
import re
import shutil
import sys
import tarfile
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NoReturn

from reviewmill.dumps.cleaning import storable
from reviewmill.dumps.files import DumpFile, Opener
from reviewmill.dumps.limits import ARCHIVE_LIMIT
from reviewmill.errors import ReviewmillError

_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh.1AY&SY": bz2.open, b"\xfd7zXZ": lzma.open}
_COMPRESSION_SUFFIX = re.compile(r"\.(gz|gzip|bz2|xz)$")
_DAMAGE = (EOFError, gzip.BadGzipFile, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error)
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_CLUTTER = re.compile(r"(?i)(^|/)(\.[^./]|~\$|__MACOSX/|_SUCCESS$|(readme|licen[cs]e|notice)(\.(txt|md))?$)")


def files_at(path: str | Path, encoding: str | None) -> Iterator[DumpFile]:
    """Every file that a path stands for, in a fixed order. One that is damaged fails when it is read."""
    location = Path(path)
    if str(path) == "-":
        found = [_file("standard input", _copy_of(sys.stdin.buffer), encoding, named=True)]
    elif location.is_dir():
        paths = (p for p in location.rglob("*") if not _CLUTTER.search(p.relative_to(location).as_posix()))
        names = sorted((str(inner) for inner in paths if inner.is_file()), key=_natural_order)
        found = [_file(name, _opener(name), encoding, listed=True) for name in names]
    elif location.is_file():
        found = [_file(str(path), _opener(path), encoding, named=True)]
    elif location.exists():
        with _reading(str(path)), location.open("rb") as pipe:
            found = [_file(str(path), _copy_of(pipe), encoding, named=True)]
    else:
        raise ReviewmillError(f"There is no file or folder called {path}. Check the path.")
    yield from _unpack(found, depth=0)


def _natural_order(name: str) -> str:
    """Puts day-9 before day-10, so that the later edit is loaded last."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def _opener(path: str | Path) -> Opener:
    return lambda: Path(path).open("rb")


def _copy_of(pipe: IO[bytes]) -> Opener:
    """A temporary copy of what cannot be read again cheaply. It goes when the opener does."""
    copy = tempfile.NamedTemporaryFile(prefix="reviewmill-")  # noqa: SIM115
    shutil.copyfileobj(pipe, copy)
    copy.flush()
    return lambda: Path(copy.name).open("rb")


def _file(name: str, opener: Opener, encoding: str | None, **origin: bool) -> DumpFile:
    suffix = PurePosixPath(_COMPRESSION_SUFFIX.sub("", name.lower())).suffix
    name = re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", storable(name))  # An archive may name a member anything.

    @contextmanager
    def open_file() -> Iterator[IO[bytes]]:
        with _reading(name), opener() as stream:
            yield stream

    return DumpFile(name, suffix, open_file, encoding, **origin)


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
            yield replace(file, suffix="", open=partial(_fail, error))
        else:
            yield from [file] if inner is None else _unpack(inner, depth + 1)


def _fail(error: ReviewmillError) -> NoReturn:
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
        opener = _copy_of(stream) if depth else file.open
        members = _zip_members(file.name, opener) if is_zip else _tar_members(opener)
    if not _WORKBOOK_PARTS.isdisjoint(members):
        return None
    names = sorted((name for name in members if not _CLUTTER.search(name)), key=_natural_order)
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
