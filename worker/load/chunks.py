"""Cuts a dump into the chunks that are each stored in one transaction."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from reviewmill.dumps import Dump, Reject, Repeat, Row

# Small at first, so that scoring starts soon; then large, as each commit rewrites much of the indexes.
FIRST_CHUNK_ROWS = 2000
MOST_CHUNK_ROWS = 16_000
MOST_CHUNK_CHARACTERS = 16_000_000

Item = Row | Repeat | Reject


def chunks(dump: Dump, start: int = 0) -> Iterator[tuple[int, list[Item]]]:
    """Each chunk from a position on, with its own position. The next is read while this one is stored."""
    cut = _cut(dump, start)

    def read_one() -> list[Item]:
        return next(cut, [])

    with ThreadPoolExecutor(1) as reader:
        try:
            upcoming = reader.submit(read_one)
            while chunk := upcoming.result():
                upcoming = reader.submit(read_one)
                yield start, chunk
                start += len(chunk)
        finally:
            reader.submit(cut.close)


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
