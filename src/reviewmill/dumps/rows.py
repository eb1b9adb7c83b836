"""The rows of a dump. A format gives each as a `Record`, which becomes a `Row`, a `Repeat` or a `Reject`."""

from datetime import datetime
from typing import Any, NamedTuple


class Row(NamedTuple):
    """A clean review. No other row of its dump has its id, and any database can store its values."""

    line: int
    review_id: str
    text: str
    """Empty for a rating with no text."""
    title: str | None
    product_id: str | None
    given_stars: float | None
    """From 1 to 5, whatever scale the dump uses."""
    reviewed_at: datetime | None
    """In UTC."""
    extra: str
    """The dump's other columns, as the text of a JSON object."""


class Repeat(NamedTuple):
    """A row with the same id and text as another row of its dump, which stands for both."""

    line: int
    review_id: str


class Reject(NamedTuple):
    """A row that could not be read."""

    line: int
    reason: str
    raw: str


class Record(NamedTuple):
    """A row as its format gives it, before any cleaning."""

    line: int
    fields: dict[str, Any]
    """The value in each column."""
