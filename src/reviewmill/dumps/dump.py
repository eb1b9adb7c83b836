"""A surveyed dump, which streams its rows."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

from reviewmill.dumps import names
from reviewmill.dumps.cleaning import as_json, as_text, clean_text, reject
from reviewmill.dumps.dates import parse_date
from reviewmill.dumps.identity import Ranks, Superseded, clean_id, derived_id, given_id
from reviewmill.dumps.limits import TEXT_LIMIT, TEXT_TOO_LONG, TOO_DEEP, TooDeepError
from reviewmill.dumps.ratings import FIVE_STARS, parse_rating, stars_of
from reviewmill.dumps.rows import Record, Reject, Repeat, Row
from reviewmill.dumps.survey import Survey, chunks
from reviewmill.errors import ReviewmillError

_NOTHING_SAID = re.compile(r"no (positive|negative)", re.IGNORECASE)  # Booking's filler for a blank half.


class _Unranked(NamedTuple):
    """A row with a derived id, which an earlier row may share."""

    row: Row

    def ranked(self, review_id: str) -> Row:
        return self.row if review_id == self.row.review_id else self.row._replace(review_id=review_id)


class Dump:
    """One file of reviews. Iterating gives an item for each of its rows, in the same order every time."""

    def __init__(
        self, name: str, kind: str, digest: str, read: Callable[[], Iterable[Record | Reject]], survey: Survey
    ) -> None:
        self.name = name
        self.kind = kind
        """The format and the encoding that it is read in."""
        self.total = survey.total
        self.mapping = survey.columns.mapping()
        """The column that is used for each role."""
        self.date_order = survey.date_order
        """None if no date in the dump depends on an order."""
        self.notes = survey.notes

        reading = (digest, kind, self.mapping, self.date_order, survey.rating_scale)
        self.fingerprint = hashlib.sha256(repr(reading).encode()).hexdigest()
        """The same for the same content read in the same way, whatever the file's name or compression."""

        self.unreadable_ratings = 0
        self.unreadable_dates = 0

        self._read = read
        self._survey = survey
        columns = survey.columns
        self._used = {*columns.text, columns.id, columns.rating, columns.date, columns.product, columns.title}

    def rows(self) -> Iterator[Row]:
        """Only the clean reviews."""
        return (item for item in self if isinstance(item, Row))

    def __iter__(self) -> Iterator[Row | Repeat | Reject]:
        self.unreadable_ratings = self.unreadable_dates = 0
        with closing(Ranks()) as ranks:
            for chunk in chunks(self._items()):
                ids = iter(
                    ranks.number([item.row.review_id for item in chunk if isinstance(item, _Unranked)])
                )
                for item in chunk:
                    yield item.ranked(next(ids)) if isinstance(item, _Unranked) else item

    def _items(self) -> Iterator[Row | _Unranked | Repeat | Reject]:
        superseded = self._survey.ids.superseded() if self._survey.ids else iter(())
        upcoming = next(superseded, None)
        id_column = self._survey.columns.id

        position = -1
        for position, item in enumerate(self._read()):
            if position == self.total:
                break
            if isinstance(item, Reject):
                yield reject(*item)
                continue

            review_id = given_id(item.fields.get(id_column)) if id_column else ""
            if upcoming and upcoming.position == position:
                repeat, upcoming = upcoming, next(superseded, None)
                if not repeat.placeholder:
                    yield _set_aside(item, review_id, repeat)
                    continue
                review_id = ""

            row = self._row(item, review_id)
            yield row if review_id or isinstance(row, Reject) else _Unranked(row)

        if position + 1 != self.total:
            raise ReviewmillError(
                f"{self.name} changed while it was read. Load it again once it is complete."
            )

    def _row(self, record: Record, review_id: str) -> Row | Reject:
        line, fields = record
        columns, used = self._survey.columns, self._used

        text = self._text(fields)
        if len(text) > TEXT_LIMIT:
            return _rejected(record, TEXT_TOO_LONG)
        if not text and (reason := self._why_not_a_review(fields)):
            return _rejected(record, reason)

        extra = {key: cell for key, cell in fields.items() if key not in used and cell not in (None, "")}
        if columns.id and not review_id and (cell := clean_id(fields.get(columns.id))):
            extra[columns.id] = cell

        stars = self._stars(columns.rating, fields, extra) if columns.rating else None
        moment = parse_date(fields.get(columns.date), self.date_order) if columns.date else None
        if moment is None and columns.date and as_text(fields.get(columns.date)).strip():
            extra[columns.date] = fields[columns.date]
            self.unreadable_dates += 1

        title = clean_text(fields.get(columns.title)) if columns.title else ""
        product = clean_id(fields.get(columns.product)) if columns.product else ""
        if not review_id:
            author = clean_id(fields.get(columns.author)) if columns.author else ""
            review_id = derived_id(text, title, product, moment, author)

        try:
            return Row(line, review_id, text, title or None, product or None, stars, moment, as_json(extra))
        except TooDeepError:
            return _rejected(record, TOO_DEEP)

    def _text(self, fields: dict[str, Any]) -> str:
        columns = self._survey.columns.text
        if len(columns) == 1:
            return clean_text(fields.get(columns[0]))

        parts = (clean_text(fields.get(column)) for column in columns)
        return "\n\n".join(part for part in parts if part and not _NOTHING_SAID.fullmatch(part))

    def _stars(self, column: str, fields: dict[str, Any], extra: dict[str, Any]) -> float | None:
        """The rating as stars. One that is unreadable or converted is also kept in `extra`."""
        cell, scale = fields.get(column), self._survey.rating_scale
        rating = parse_rating(cell)
        stars = stars_of(rating, scale)
        if stars is None and as_text(cell).strip():
            extra[column] = cell
            self.unreadable_ratings += 1
        elif rating and (rating.scale or scale) != FIVE_STARS:
            extra[column] = cell
        return stars

    def _why_not_a_review(self, fields: dict[str, Any]) -> str | None:
        """Tells a rating with no text from the other rows that lack one."""
        columns = self._survey.columns
        if columns.holds_totals(fields):
            return "the row holds totals, not a review"
        if not fields.keys().isdisjoint(columns.text):
            return None

        for key, cell in fields.items():
            named_as_text = names.rank_of(key, "text") is not None and not names.is_vague_text(key)
            if named_as_text and isinstance(cell, str) and cell.strip():
                return f"the text is under {key}, while other rows have it under {self.mapping['text']}"
        if columns.id not in fields and columns.rating not in fields:
            return "the row has no text, rating or id"
        return None


def _set_aside(record: Record, review_id: str, repeat: Superseded) -> Repeat | Reject:
    if repeat.same_text:
        return Repeat(record.line, review_id)
    reason = (
        f"line {repeat.by_line} has the same id and a later text, which replaces this one "
        "(if they are different reviews, pass --id-column none)"
    )
    return _rejected(record, reason)


def _rejected(record: Record, reason: str) -> Reject:
    try:
        return reject(record.line, reason, as_json(record.fields))
    except TooDeepError:
        return reject(record.line, reason, ", ".join(record.fields))
