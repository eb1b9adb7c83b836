"""A first pass over a whole dump, to settle what no single row can show."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import TypeVar

from reviewmill.dumps import names
from reviewmill.dumps.cleaning import as_text, storable
from reviewmill.dumps.columns import Columns, find_columns
from reviewmill.dumps.dates import DateSurvey, parse_date
from reviewmill.dumps.identity import IdSurvey, Sighting, given_id
from reviewmill.dumps.limits import TEXT_LIMIT
from reviewmill.dumps.ratings import RatingSurvey
from reviewmill.dumps.rows import Record, Reject
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DateOrder, DumpSettings

T = TypeVar("T")

_SAMPLE_SIZE = 500
_CHUNK_SIZE = 100


@dataclass(frozen=True)
class Survey:
    total: int
    columns: Columns
    date_order: DateOrder | None
    rating_scale: float | None
    """None if the ratings are on some other scale than five stars, and nothing says which."""
    ids: IdSurvey | None
    notes: tuple[str, ...]


def survey(
    dump: str, records: Iterable[Record | Reject], settings: DumpSettings, remembered_order: DateOrder | None
) -> Survey:
    records = iter(records)
    first = list(islice(records, _SAMPLE_SIZE))
    sample = [item.fields for item in first if isinstance(item, Record)]
    if not sample and first and isinstance(rejected := first[0], Reject):
        raise ReviewmillError(
            f"{dump} starts with no row that can be read. On line {rejected.line}, {rejected.reason}. "
            "Correct the file, or name its format with --dump-format."
        )

    columns = find_columns(dump, sample, settings)
    tally = _Tally(columns)
    for chunk in chunks(chain(first, records)):
        tally.add(chunk)

    order = tally.dates.order(dump, settings.date_order, remembered_order)
    scale = settings.rating_scale or tally.ratings.scale(columns.rating or "")
    tally.ids.settle(lambda cell: parse_date(cell, order))

    notes = []
    if scale is None:
        notes.append(
            f"The ratings in {columns.rating} are not 1 to 5 stars, so they are only kept in extra. "
            "To convert them, give the best possible rating with --rating-scale."
        )
    if _is_bare_id(columns, settings) and not tally.ids.identifies_reviews():
        notes.append(f"The column {columns.id} repeats, so it does not identify reviews.")
        columns = replace(columns, id=None)
    return Survey(tally.total, columns, order, scale, tally.ids if columns.id else None, tuple(notes))


def chunks(items: Iterable[T]) -> Iterator[list[T]]:
    iterator = iter(items)
    return iter(lambda: list(islice(iterator, _CHUNK_SIZE)), [])


def _is_bare_id(columns: Columns, settings: DumpSettings) -> bool:
    return settings.id_column is None and names.key_of(columns.id or "") in names.BARE_IDS


class _Tally:
    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self.total = 0
        self.dates = DateSurvey()
        self.ratings = RatingSurvey()
        self.ids = IdSurvey()

    def add(self, chunk: list[Record | Reject]) -> None:
        columns = self._columns
        records = {
            position: item
            for position, item in enumerate(chunk, self.total)
            if isinstance(item, Record) and not columns.holds_totals(item.fields)
        }
        self.total += len(chunk)

        if columns.rating:
            self.ratings.add(fields.get(columns.rating) for _, fields in records.values())
        if columns.date:
            for line, fields in records.values():
                self.dates.add(line, fields.get(columns.date))
        if columns.id:
            self.ids.add(self._sightings(records, columns.id))

    def _sightings(self, records: dict[int, Record], id_column: str) -> Iterator[Sighting]:
        text_columns, date_column = self._columns.text, self._columns.date or ""
        for position, (line, fields) in records.items():
            text = "".join(map(as_text, map(fields.get, text_columns)))
            if (review_id := given_id(fields.get(id_column))) and len(text) <= TEXT_LIMIT:
                yield position, line, review_id, hash(text), storable(as_text(fields.get(date_column)))
