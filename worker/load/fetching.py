"""Fetches a remote object, unless its source remembers all that this version of it holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

from reviewmill.dumps import DumpFile, NoReviewsError
from reviewmill.dumps.remote import RemoteObject
from reviewmill.dumps.unpacking import files_in
from reviewmill.errors import ReviewmillError
from reviewmill.worker.store.objects import Fetched, Member


@dataclass
class _Unfetched(DumpFile):
    """Stands for a file that is known by its digest, which is enough to pass it over."""

    known_digest: str = ""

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
        download = remote.fetch(known and known.stamp)
    except ReviewmillError as error:
        return Contents(iter([replace(_failing(remote.name, error), listed=listed)]))

    if download:
        return Contents(files_in(remote.name, download.content.open, encoding, listed), download.stamp)
    return Contents(stand_ins(known.members if known else ()), is_unchanged=True)


def stand_ins(members: Sequence[Member]) -> Iterator[DumpFile]:
    for name, digest, why_empty in members:
        raced = ReviewmillError(f"Another command changed the load of {name}. Run this one again.")
        yield _failing(name, NoReviewsError(why_empty) if why_empty else raced, digest or "")


def _failing(name: str, error: ReviewmillError, digest: str = "") -> DumpFile:
    def fail() -> NoReturn:
        raise error

    return _Unfetched(name, "", fail, listed=True, known_digest=digest)
