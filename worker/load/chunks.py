"""Cuts a dump into the chunks that are each stored in one transaction."""

import pickle
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from tempfile import TemporaryFile
from typing import NamedTuple

from reviewmill.dumps import Dump, Reject, Row
from reviewmill.dumps.rows import Item
from reviewmill.errors import ReviewmillError
from reviewmill.worker.store.reviews.current import Known

# Small at first, so that scoring starts soon; then large, as each commit rewrites much of the indexes.
FIRST_CHUNK_ROWS = 2000
MOST_CHUNK_ROWS = 16_000
MOST_CHUNK_CHARACTERS = 16_000_000

Entry = Item | Known
"""A row, or in its place the stored review that it was found to repeat."""


class Chunk(NamedTuple):
    position: int
    items: Sequence[Entry]


def chunks(dump: Dump, start: int = 0) -> Iterator[Chunk]:
    """Each chunk from a position on. The next is read while this one is stored."""
    cut = _cut(dump, start)

    def read_one() -> list[Item]:
        return next(cut, [])

    with ThreadPoolExecutor(1) as reader:
        try:
            upcoming = reader.submit(read_one)
            while chunk := upcoming.result():
                upcoming = reader.submit(read_one)
                yield Chunk(start, chunk)
                start += len(chunk)
        finally:
            reader.submit(cut.close)


def spooled(source: Iterable[Chunk]) -> Iterator[Chunk]:
    """Take every chunk now, and give them again from a temporary file, which is quicker than parsing."""
    spool = TemporaryFile()  # noqa: SIM115
    try:
        for chunk in source:
            pickle.dump(chunk, spool, pickle.HIGHEST_PROTOCOL)
        spool.seek(0)
    except OSError as error:
        raise ReviewmillError(
            f"A temporary file could not be written ({error}). Free some space, or point TMPDIR elsewhere."
        ) from error

    def read_back() -> Iterator[Chunk]:
        with spool, suppress(EOFError):
            while True:
                yield pickle.load(spool)

    return read_back()


def _cut(dump: Dump, start: int) -> Generator[list[Item]]:
    chunk: list[Item] = []
    most_rows, characters = FIRST_CHUNK_ROWS, 0
    for item in islice(dump, start, None):
        chunk.append(item)
        if isinstance(item, Row):
            characters += len(item.text) + len(item.extra)
        elif isinstance(item, Reject):
            characters += len(item.raw)

        if len(chunk) == most_rows or characters > MOST_CHUNK_CHARACTERS:
            yield chunk
            chunk, most_rows, characters = [], min(2 * most_rows, MOST_CHUNK_ROWS), 0
    if chunk:
        yield chunk
