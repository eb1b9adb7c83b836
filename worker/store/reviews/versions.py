"""A version of a review, and the rule for which one stands.

A row replaces the stored review unless it is dated earlier, and what the winner lacks is kept from the other.
"""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import reduce
from typing import Any, NamedTuple

import orjson
from xxhash import xxh3_64_intdigest

from reviewmill.dumps import Row
from reviewmill.dumps.cleaning import says_nothing
from reviewmill.worker.store.rows import Span

FURTHEST_ZONE = timedelta(days=1)
NULLS = (None, "NULL", "null", "\\N")  # As databases export a blank.


class Version(NamedTuple):
    """What one row said of a review, or what several come to."""

    # What analyzers are given.
    review_id: str
    text: str
    title: str | None
    product_id: str | None
    reviewed_at: datetime | None
    pros: Span | None
    cons: Span | None
    # The rest of the row.
    given_stars: float | None
    author: str | None
    updated_at: datetime | None
    extra: str
    # Its standing.
    overrides: bool = False
    """The user has said that it wins, whatever its date."""
    replaced_by: int | None = None
    """The load that read its dump anew, or whole. While there is one, this version does not count."""
    load_id: int = 0
    number: int = 0
    """Its place among the review's versions, from 0."""

    @property
    def inputs(self) -> tuple[object, ...]:
        return self[:7]

    @property
    def essentials(self) -> tuple[object, ...]:
        """A row that alters only the rest, as when votes are counted anew, is counted as unchanged."""
        return self[:8]

    @property
    def content(self) -> tuple[object, ...]:
        return self[:11]

    @property
    def digest(self) -> int:
        """The same for the same row, whichever load brings it."""
        return digest_of(self[:-2])

    @property
    def written_at(self) -> datetime | None:
        return max(filter(None, (self.reviewed_at, self.updated_at)), default=None)


def digest_of(values: tuple[object, ...]) -> int:
    return xxh3_64_intdigest(orjson.dumps(values)) >> 1


def version_of(row: Row, load_id: int = 0, overrides: bool = False) -> Version:
    return Version(
        row.review_id,
        row.text,
        row.title,
        row.product_id,
        row.reviewed_at,
        row.pros,
        row.cons,
        row.given_stars,
        row.author,
        row.updated_at,
        row.extra,
        overrides,
        None,
        load_id,
    )


def is_outdated(row: Version, stored: Version) -> bool:
    """A stored date that is still to come is a mistake, and outranks nothing."""
    if row.overrides or not (ours := row.written_at) or not (theirs := stored.written_at):
        return False
    return ours < theirs and not _is_rounded(ours, theirs) and theirs < datetime.now(UTC) + FURTHEST_ZONE


def combine(stored: Version, row: Version) -> Version:
    """The review once the row has come. Its `load_id` is that of the last row to replace an essential."""
    winner, other = (stored, row) if is_outdated(row, stored) else (row, stored)
    lacks_text = other.text and says_nothing(winner.text)
    lacks_spans = winner.text == other.text and not (winner.pros or winner.cons)
    words = other if lacks_text or lacks_spans else winner

    combined = Version(
        review_id=row.review_id,
        text=words.text,
        title=other.title if other.title and says_nothing(winner.title or "") else winner.title,
        product_id=_first_filled(winner.product_id, other.product_id),
        reviewed_at=_with_time(winner.reviewed_at, other.reviewed_at),
        pros=words.pros,
        cons=words.cons,
        given_stars=winner.given_stars or other.given_stars,
        author=_first_filled(winner.author, other.author),
        updated_at=_with_time(winner.updated_at, other.updated_at),
        extra=_joined(winner.extra, other.extra),
        load_id=stored.load_id,
    )
    is_same = combined.essentials == stored.essentials
    return combined if is_same else combined._replace(load_id=winner.load_id)


def replay(history: Iterable[Version]) -> Version | None:
    counted = [version for version in history if version.replaced_by is None]
    return reduce(combine, counted) if counted else None


def _is_rounded(time: datetime, exact: datetime) -> bool:
    """Whether it is that moment without its time of day, its seconds or their fraction."""
    second = exact.replace(microsecond=0)
    return time in (second, second.replace(second=0), second.replace(hour=0, minute=0, second=0))


def _with_time(time: datetime | None, other: datetime | None) -> datetime | None:
    return other if not time or (other and time < other and _is_rounded(time, other)) else time


def _joined(extra: str, other: str) -> str:
    if extra == other:
        return extra
    kept, cells = orjson.loads(other), orjson.loads(extra)
    return orjson.dumps(
        kept | {key: _first_filled(cell, kept.get(key)) for key, cell in cells.items()}
    ).decode()


def _first_filled(cell: Any, other: Any) -> Any:
    return other if cell in NULLS and other is not None else cell
