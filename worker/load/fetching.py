"""Fetches a remote object, unless its source remembers all that this version of it holds."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache, partial
from typing import IO

from reviewmill.dumps import DumpFile, NoReviewsError
from reviewmill.dumps.remote import RemoteObject
from reviewmill.dumps.unpacking import fail, files_in, suffix_of
from reviewmill.errors import ReviewmillError
from reviewmill.worker.store.objects import Fetched, Member


@dataclass
class _Unfetched(DumpFile):
    """Stands for a file that is known by its digest, which is enough to pass it over."""

    known_digest: str | None = None

    @property
    def digest(self) -> str:
        return self.known_digest or super().digest


@dataclass(frozen=True)
class Contents:
    files: Iterator[DumpFile]
    stamp: str | None = None  # To remember it by, if it was fetched just now.
    is_unchanged: bool = False


def contents_of(remote: RemoteObject, known: Fetched | None, encoding: str | None, listed: bool) -> Contents:
    """As with a local file, an object that cannot be had fails when it is read."""
    try:
        download = remote.fetch(known.stamp if known else None)
    except ReviewmillError as error:
        return Contents(iter([DumpFile(remote.name, "", partial(fail, error), listed=listed)]))

    if download:
        return Contents(files_in(remote.name, download.content.open, encoding, listed), download.stamp)
    return Contents(stand_ins(remote, known.members if known else (), encoding), is_unchanged=True)


def stand_ins(remote: RemoteObject, members: Sequence[Member], encoding: str | None) -> Iterator[DumpFile]:
    """The object is fetched after all if one of them is opened."""

    @cache
    def fetched() -> list[DumpFile]:
        download = remote.fetch(None)
        return list(files_in(remote.name, download.content.open, encoding, listed=True)) if download else []

    def open_member(member: Member) -> AbstractContextManager[IO[bytes]]:
        if member.why_empty:
            raise NoReviewsError(member.why_empty)
        for file in fetched():
            if file.name == member.name and file.digest == member.digest:
                return file.open()
        raise ReviewmillError(f"{member.name} changed while it was read. Load it again.")

    for member in members:
        name, opener = member.name, partial(open_member, member)
        yield _Unfetched(name, suffix_of(name), opener, encoding, listed=True, known_digest=member.digest)
