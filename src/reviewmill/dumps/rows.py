"""The rows of a dump. A format gives each as a `Record`, which becomes a `Row`, a `Repeat` or a `Reject`."""

from datetime import datetime
from typing import Any, NamedTuple

Span = tuple[int, int]
Fields = dict[str, Any]


class Record(NamedTuple):
    line: int
    fields: Fields  # The value in each column, before any cleaning.


class Row(NamedTuple):
    """A clean review, with an id of its own in its dump. What it lacks is None, blank, or not in `extra`."""

    line: int
    review_id: str
    text: str
    title: str | None
    product_id: str | None
    given_stars: float | None  # From 1 to 5, whatever scale the dump uses.
    reviewed_at: datetime | None  # In UTC.
    extra: str  # The dump's other columns, as the text of a JSON object.
    pros: Span | None = None  # The part of the text that says what the reviewer liked, half-open.
    cons: Span | None = None
    updated_at: datetime | None = None
    derived: bool = False  # Whether the id is a digest of the review.
    former_id: str | None = None  # What it may have been stored under, before it had this id.
    author: str | None = None


class Repeat(NamedTuple):
    """A row with the same id and text as another row of its dump, which stands for both."""

    line: int
    review_id: str


class Reject(NamedTuple):
    """A row that could not be read."""

    line: int
    reason: str
    raw: str
    review_id: str | None = None  # What stands where its id should, as far as that can be told.


Item = Row | Repeat | Reject
