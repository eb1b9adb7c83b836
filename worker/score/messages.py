"""What a scoring process and its supervisor say to each other, pickled, over the process's own pipes."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO, Any, NamedTuple

from reviewmill.worker.store.results import Results
from reviewmill.worker.store.rows import Demand, ReviewRows, StoredReview


class ScoringRequest(NamedTuple):
    stored: StoredReview
    demand: Demand
    missing: frozenset[str]
    """The analyzers that are to run on the review."""
    usable: frozenset[str]
    """Those whose stored results still hold."""
    failed: Results
    """Fresh results that the supervisor has made, for analyzers that crashed."""


class SetUp(NamedTuple):
    """Answered with `Ready`. With no names, every analyzer is set up."""

    names: frozenset[str] | None


class Ready(NamedTuple):
    versions: dict[str, str]


class Score(NamedTuple):
    """Answered with a `Starting` before each analyzer, and then `Scored`."""

    requests: Sequence[ScoringRequest]
    seconds: float
    """What each analyzer is allowed."""
    english_only: bool
    """Whether reviews in other languages are to be left for a process that has their models."""


class Starting(NamedTuple):
    analyzer: str


class Scored(NamedTuple):
    rows: dict[int, ReviewRows]
    """By the place of each request, unless it was left."""


class OutOfMemory(NamedTuple):
    pass


class Refused(NamedTuple):
    """The process cannot score at all."""

    message: str


def send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def receive(pipe: IO[bytes]) -> Iterator[Any]:
    """Each message, until the other side has gone."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)
