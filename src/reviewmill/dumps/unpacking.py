"""From what the user named (files, folders, archives, standard input) to the files inside."""

import bz2
import gzip
import lzma
import re
import shutil
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from reviewmill.dumps.cleaning import storable
from reviewmill.dumps.files import DumpFile, Opener
from reviewmill.dumps.limits import ARCHIVE_LIMIT
from reviewmill.errors import ReviewmillError

STANDARD_INPUT = "-"

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY&SY": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
_COMPRESSION_SUFFIX = re.compile(r"\.(gz|gzip|bz2|xz)$")
_DAMAGE = (EOFError, gzip.BadGzipFile, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error)
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_CLUTTER = re.compile(
    r"(^|/)(\.[^./]|~\$|__MACOSX/|_SUCCESS$|(readme|licen[cs]e|notice)(\.(txt|md))?$)", re.IGNORECASE
)


def files_at(path: str | Path, encoding: str | None) -> Iterator[DumpFile]:
    """Every file that a path stands for, in a fixed order."""
    location = Path(path)
    if str(path) == STANDARD_INPUT:
        found = [_file(STANDARD_INPUT, _copy_of(sys.stdin.buffer), encoding)]
    elif location.is_dir():
        found = [_file(str(inner), _opener(inner), encoding) for inner in _walk(location)]
    elif location.is_file():
        found = [_file(str(path), _opener(location), encoding)]
    elif location.exists():
        with _reading(str(path)), location.open("rb") as pipe:
            found = [_file(str(path), _copy_of(pipe), encoding)]
    else:
        raise ReviewmillError(f"There is no file or folder called {path}. Check the path.")

    found.reverse()
    while found:
        yield from _unpack(found.pop(), depth=0)


def name_of(path: str | Path) -> str:
    """A file's name as messages and the database give it. An archive may name a member anything at all."""
    if str(path) == STANDARD_INPUT:
        return "standard input"
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", storable(str(path)))


def _walk(folder: Path) -> list[Path]:
    paths = (path for path in folder.rglob("*") if not _CLUTTER.search(path.relative_to(folder).as_posix()))
    return sorted(filter(Path.is_file, paths), key=lambda path: _natural_order(str(path)))


def _natural_order(name: str) -> str:
    """Puts day-9 before day-10, so that the later edit is loaded last."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def _opener(path: Path) -> Opener:
    return lambda: path.open("rb")


def _copy_of(pipe: IO[bytes]) -> Opener:
    """A pipe can be read only once. Its copy is deleted when the opener is no longer held."""
    copy = tempfile.NamedTemporaryFile(prefix="reviewmill-")  # noqa: SIM115
    shutil.copyfileobj(pipe, copy)
    copy.flush()
    return lambda: Path(copy.name).open("rb")


def _file(name: str, opener: Opener, encoding: str | None) -> DumpFile:
    suffix = PurePosixPath(_COMPRESSION_SUFFIX.sub("", name.lower())).suffix
    name = name_of(name)

    @contextmanager
    def open_file() -> Iterator[IO[bytes]]:
        with _reading(name), opener() as stream:
            yield stream

    return DumpFile(name, suffix, open_file, encoding)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise ReviewmillError(
            f"{name} is truncated or damaged ({error}). Download or export it again."
        ) from error
    except OSError as error:
        raise ReviewmillError(f"{name} cannot be read: {error.strerror or error}. Check the file.") from error


def _unpack(file: DumpFile, depth: int) -> Iterator[DumpFile]:
    inner = _contents(file)
    if inner is None:
        yield file
        return

    if depth == ARCHIVE_LIMIT:
        raise ReviewmillError(f"{file.name} is packed more than {ARCHIVE_LIMIT} times over. Unpack it first.")
    while inner:
        yield from _unpack(inner.pop(0), depth + 1)


def _contents(file: DumpFile) -> list[DumpFile] | None:
    """What is packed in a file, or None if it is no archive."""
    for magic, decompress in _DECOMPRESSORS.items():
        if file.head.startswith(magic):
            return [replace(file, open=partial(_decompressed, file, decompress))]

    if file.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        members = _zip_members(file)
    elif file.head[257:263] in (b"ustar\x00", b"ustar "):
        members = _tar_members(file)
    else:
        return None

    if not _WORKBOOK_PARTS.isdisjoint(members):
        return None
    names = sorted((name for name in members if not _CLUTTER.search(name)), key=_natural_order)
    return [_file(f"{file.name}/{name}", members[name], file.given_encoding) for name in names]


@contextmanager
def _decompressed(file: DumpFile, decompress: Callable[[IO[bytes]], Any]) -> Iterator[IO[bytes]]:
    with file.open() as packed, decompress(packed) as stream:
        yield stream


def _zip_members(file: DumpFile) -> dict[str, Opener]:
    @contextmanager
    def open_member(member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
        with file.open() as packed, zipfile.ZipFile(packed) as archive:
            try:
                stream = archive.open(member)
            except RuntimeError as error:  # A password, or a compression method that Python lacks.
                raise ReviewmillError(f"{file.name} cannot be unpacked: {error}. Unzip it first.") from error
            with stream:
                yield stream

    with file.open() as packed, zipfile.ZipFile(packed) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
    return {member.filename: partial(open_member, member) for member in members}


def _tar_members(file: DumpFile) -> dict[str, Opener]:
    @contextmanager
    def open_member(member: tarfile.TarInfo) -> Iterator[IO[bytes]]:
        with file.open() as packed, tarfile.open(fileobj=packed, mode="r:") as archive:
            yield tarfile.ExFileObject(archive, member)

    with file.open() as packed, tarfile.open(fileobj=packed, mode="r:") as archive:
        return {member.name: partial(open_member, member) for member in archive if member.isfile()}
