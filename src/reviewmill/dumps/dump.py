"""A surveyed dump, which streams its rows."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

from reviewmill.dumps.cleaning import as_json, as_text, clean_text, lists_nothing, read_once, storable
from reviewmill.dumps.columns import names
from reviewmill.dumps.columns.dates import in_utc, parse_date, zone_named
from reviewmill.dumps.columns.ratings import FIVE_STARS, parse_rating, stars_of
from reviewmill.dumps.files import UNDECODABLE
from reviewmill.dumps.formats.nesting import error_in
from reviewmill.dumps.identity import Ranks, clean_id, derived_id, given_id
from reviewmill.dumps.layouts import DIGESTED, Survey
from reviewmill.dumps.limits import RAW_LIMIT, ROW_LIMIT, TEXT_LIMIT, TEXT_TOO_LONG
from reviewmill.dumps.rows import Fields, Item, Record, Reject, Repeat, Row, Span
from reviewmill.errors import ReviewmillError

Reader = Callable[[], Iterable[Record | Reject]]
_BLANK_HALF = re.compile(r"no (positive|negative)", re.IGNORECASE)  # As Booking writes it.
_CHUNK_SIZE = 500
_REPLACED = "line {} has the same id and a later text (if they are different reviews, pass --id-column none)"


class _NoReviewError(Exception):
    """Gives the reason for which a record is rejected."""


class Dump:
    """One file of reviews. Iterating gives an item for each of its rows, in the same order every time."""

    def __init__(self, name: str, kind: str, digest: str, read: Reader, survey: Survey) -> None:
        self.name, self.digest, self.kind = name, digest, kind  # `kind` is its format and its encoding.
        self.total, self.date_order, self.notes = survey.total, survey.date_order, survey.notes
        self.layout = layout = survey.layout
        self.mapping = layout.columns.mapping()  # The column that is used for each role.
        self.repeats: str = layout.options.get("repeats", "same")
        self.unreadable_ratings = self.unreadable_dates = self.unknown_zones = 0

        self._read, self._survey = read, survey
        columns = self._columns = layout.columns
        self._used = {*columns.text, columns.id, columns.rating, columns.date, columns.product, columns.title}
        self._used -= {columns.id} if columns.id_in_link else set()
        self._sides = {column: names.side_of(column) for column in columns.text}
        self._is_plain = len(columns.text) == 1 and not names.usual_side(columns.text[0])
        self._digests_all = all(layout.digest.of(role) == columns.of(role) for role in DIGESTED[1:])
        self._scale = FIVE_STARS if layout.rating_scale is None else layout.rating_scale

        zone, remark = layout.options.get("time_zone"), re.search(r"[(\[](.+)[)\]]", columns.date or "")
        self._zone = ZoneInfo(zone) if zone else zone_named(remark[1]) if remark else None

        settled = (digest, kind, self.mapping, self.date_order, self._scale or None, *filter(None, [zone]))
        self.fingerprint = hashlib.sha256(repr(settled).encode()).hexdigest()  # The content, as it is read.

    def rows(self) -> Iterator[Row]:
        """Only the clean reviews."""
        return (item for item in self if isinstance(item, Row))

    def __iter__(self) -> Iterator[Item]:
        self.unreadable_ratings = self.unreadable_dates = self.unknown_zones = 0
        ranks, size = Ranks(), 0
        chunk: list[Item] = []
        for item in self._items():
            if not chunk and type(item) is Row and not (item.derived or item.former_id):
                yield item
                continue
            chunk.append(item)
            size += len(item.text) + len(item.extra) if type(item) is Row else 0
            if len(chunk) == _CHUNK_SIZE or size > ROW_LIMIT:
                yield from ranks.tell_apart(chunk)
                chunk, size = [], 0
        yield from ranks.tell_apart(chunk)

    def _items(self) -> Iterator[Item]:
        columns, position = self._columns, -1
        superseded = self._survey.ids.superseded() if columns.id else iter(())
        upcoming, footer = next(superseded, None), self._survey.footer or self.total
        for position, item in enumerate(islice(self._read(), self.total + 1)):
            if isinstance(item, Reject):
                yield _reject(item.line, item.reason, item.raw, self._id_in(item.raw))
                continue

            review_id = given_id(item.fields.get(columns.id), columns.id_in_link) if columns.id else ""
            try:
                if position >= footer:
                    raise _NoReviewError("the row has only a text and ends the table, like a footer")
                if upcoming and upcoming[0] == position:
                    (_, by_line, same_text, is_placeholder), upcoming = upcoming, next(superseded, None)
                    if not is_placeholder and not same_text:
                        raise _NoReviewError(_REPLACED.format(by_line))
                    yield self._row(item, "") if is_placeholder else Repeat(item.line, review_id)
                else:
                    yield self._row(item, review_id)
            except (_NoReviewError, RecursionError) as error:
                raw = ", ".join(item.fields)
                with suppress(RecursionError):
                    raw = as_json(item.fields)
                yield _reject(item.line, str(error), raw, review_id)

        if position + 1 != self.total:
            raise ReviewmillError(f"{self.name} changed while it was read. Load it again once it is whole.")

    def _row(self, record: Record, review_id: str) -> Row:
        line, fields = record
        columns, used, order = self._columns, self._used, self.layout.date_order
        extra = {key: cell for key, cell in fields.items() if key not in used and cell not in (None, "")}

        written = pros = cons = None
        if not self._is_plain:
            text, pros, cons = self._joined(fields)
        elif (text := read_once(written := clean_text(fields.get(columns.text[0])))) is not written:
            extra[columns.text[0]] = written
        title = clean_text(fields.get(columns.title)) if columns.title else ""
        product = clean_id(fields.get(columns.product)) if columns.product else ""
        author = clean_id(fields.get(columns.author)) if columns.author else ""
        if not text or len(text) > TEXT_LIMIT:
            self._require_a_bare_rating(fields, text, review_id)
        if UNDECODABLE in text or UNDECODABLE in title + product + review_id:
            raise _NoReviewError(f"a byte does not fit the encoding ({self.kind}); see --encoding")

        stars = None
        if columns.rating:
            stars, is_exact = stars_of(as_text(fields.get(columns.rating))[:80], self._scale)
            if not is_exact:
                extra[columns.rating] = fields[columns.rating]
                self.unreadable_ratings += stars is None
        date = parse_date(fields.get(columns.date), order) if columns.date else None
        moment = date and in_utc(date, self._zone)
        if moment is None and columns.date and as_text(fields.get(columns.date)).strip():
            extra[columns.date] = fields[columns.date]
            self.unreadable_dates += 1
            self.unknown_zones += date is not None
        edited = parse_date(fields.get(columns.updated), order) if columns.updated else None

        derived, former_id, digest = not review_id, None, self.layout.digest
        if derived or digest.id is None:
            digested = written if written and digest.text == columns.text else _written(fields, digest.text)
            parts = (title, product, date, author) if self._digests_all else self._digested(fields)
            former_id = derived_id(digested, *parts)
            if derived and (digested or not text):
                review_id, former_id = former_id, None
            elif derived:  # Its text is all in columns outside the digest, and must still tell it apart.
                review_id = derived_id(text, *parts)
            if derived and columns.id and (cell := clean_id(fields.get(columns.id))):
                extra[columns.id] = cell
        elif fields.get(columns.id or "") == f"{review_id}.0":
            former_id = f"{review_id}.0"

        others = as_json(extra).replace(UNDECODABLE, "\ufffd") if extra else "{}"
        origin = (edited and in_utc(edited, self._zone), derived, former_id, author or None)
        review = (text, title or None, product or None, stars, moment, others, pros, cons)
        return Row._make((line, review_id, *review, *origin))

    def _joined(self, fields: Fields) -> tuple[str, Span | None, Span | None]:
        text = ""
        spans: dict[str | None, Span] = {}
        for column, side in self._sides.items():
            part = read_once(clean_text(fields.get(column)))
            if part and not _BLANK_HALF.fullmatch(part):
                start, end = spans.get(side, (0, -1))
                follows = end == len(text)
                text = f"{text}\n\n{part}" if text else part
                if not lists_nothing(part) and (follows or side not in spans):
                    spans[side] = (start if follows else len(text) - len(part), len(text))
        return text, spans.get("pros"), spans.get("cons")

    def _digested(self, fields: Fields) -> tuple[str, str, datetime | None, str]:
        digest, order = self.layout.digest, self.layout.date_order
        title, product, date, author = (fields.get(getattr(digest, role)) for role in DIGESTED[1:])
        return clean_text(title), clean_id(product), parse_date(date, order), clean_id(author)

    def _id_in(self, raw: str) -> str:
        """What stands in the id's place in a line that could not be split."""
        if not (column := self._columns.id):
            return ""
        keyed = rf'\{{.*?"{re.escape(column)}" ?: ?"?([^",}}]*)'
        placed = rf'(?!\{{)(?:[^,;|\t]*[,;|\t]){{{self._survey.names.index(column)}}}"?([^",;|\t]*)'
        found = re.match(f"{keyed}|{placed}", raw[:RAW_LIMIT])
        return given_id(found[1] or found[2], self._columns.id_in_link) if found else ""

    def _require_a_bare_rating(self, fields: Fields, text: str, review_id: str) -> None:
        """Tells a rating with no text from the other rows that have none to use."""
        columns = self._columns
        if text or columns.holds_totals(fields):
            raise _NoReviewError(TEXT_TOO_LONG if text else "the row holds totals, not a review")
        is_absent = fields.keys().isdisjoint(columns.text)
        for key, cell in fields.items() if is_absent else ():
            if names.is_sure_text(key) and type(cell) is str and cell.strip():
                raise _NoReviewError(f"the text is under {key}, and not under {self.mapping['text']}")
        rating, title = (as_text(fields.get(name or "")).strip() for name in (columns.rating, columns.title))
        has_id = bool(review_id) and review_id.count(" ") < 2  # Or else it is a note under the table.
        if not (title or parse_rating(rating[:80])) and not has_id and (is_absent or rating or review_id):
            raise _NoReviewError("the row has no text, rating or id")
        if is_absent and not (title or rating) and error_in(fields):
            raise _NoReviewError("the row is an API's error")


def _written(fields: Fields, columns: tuple[str, ...]) -> str:
    """The text that a derived id comes from, with any translation."""
    parts = (clean_text(fields.get(column)) for column in columns)
    return "\n\n".join(p for p in parts if p and (len(columns) == 1 or not _BLANK_HALF.fullmatch(p)))


def _reject(line: int, reason: str, raw: str, review_id: str) -> Reject:
    raw = storable(raw[:RAW_LIMIT]).replace(UNDECODABLE, "\ufffd").rstrip("\n")
    return Reject(line, storable(reason), raw, review_id or None)
