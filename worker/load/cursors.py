"""Copies a query's rows into a dump, from where its earlier loads left off.

Each load records the load that it went on from and the value that it reached. Only a whole load counts. Rows
that have the cursor's last value, or none, are asked for again each time, since more may have joined them.
They are left out of the dump if, taken together, they are as they were.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import groupby
from math import isfinite
from operator import itemgetter
from typing import Any, NamedTuple

import orjson
from pydantic import BaseModel
from xxhash import xxh3_64_intdigest

from reviewmill.dumps import DumpFile, DumpFormat, Record, Reject
from reviewmill.dumps.cleaning import as_json
from reviewmill.dumps.formats.frames import record_of
from reviewmill.dumps.formats.header import Header
from reviewmill.dumps.limits import ROW_LIMIT, ROW_TOO_LONG, TOO_DEEP
from reviewmill.dumps.spool import BLOCK_BYTES, Spool
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DumpSettings
from reviewmill.worker.load.queries import Query
from reviewmill.worker.store.loads import Load
from reviewmill.worker.store.reviews.versions import FURTHEST_ZONE

_PARSERS: dict[type, Any] = {datetime: datetime.fromisoformat, date: date.fromisoformat}
_PARSERS |= {int: int, float: float, Decimal: Decimal, str: str}

Value = tuple[str, str]
"""The name of a type, and a value of it as text."""


class Cursor(BaseModel, frozen=True):
    after: int | None = None  # The load that it went on from.
    until: Value | None = None
    digests: frozenset[int] = frozenset()  # Of each group of rows that will be asked for again.

    @property
    def value(self) -> Any:
        parsers = {kind.__name__: parse for kind, parse in _PARSERS.items()}
        return self.until and parsers[self.until[0]](self.until[1])


class Result(NamedTuple):
    file: DumpFile | None  # Unless there are no new rows.
    cursor: Cursor | None


def reached(loads: Iterable[Load]) -> Cursor:
    """Where a query's next load starts: ahead of any that was cut short or forgotten."""
    cursor = Cursor()
    for load in loads:
        if load.cursor and load.loaded_at:
            step = Cursor.model_validate_json(load.cursor)
            if step.after in (None, cursor.after):
                cursor = step.model_copy(update={"after": load.id})
    return cursor


def copy_rows(query: Query, start: Cursor) -> Result:
    """The query is over before anything is stored, so it holds its database for as short a time as can be."""
    lines, cursor = _Lines(), None
    with query.run(start.value) as (names, rows):
        columns = Header(list(names), first_row=0, roles=0).columns
        if query.cursor_column:
            cursor = _add_newer(lines, columns, rows, query.cursor_column, start)
        else:
            lines.add(columns, rows)

    lines.flush()
    file = DumpFile(query.name, ".sql", lines.spool.open, "utf-8", named=True, given_format=_ROWS)
    return Result(file if lines.size else None, cursor)


class _Lines:
    """Rows as lines of JSON, so that the same rows always make the same bytes."""

    def __init__(self) -> None:
        self.spool = Spool()
        self._buffer = bytearray()

    @property
    def size(self) -> int:
        return self.spool.size + len(self._buffer)

    def add(self, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> int:
        """Give a digest of the rows that does not depend on their order."""
        digest = 0
        for row in rows:
            try:
                line = as_json(dict(zip(columns, row, strict=True))).encode()
            except RecursionError:
                line = b"null"
            digest += xxh3_64_intdigest(line)
            self._buffer += line + b"\n"
            if len(self._buffer) > BLOCK_BYTES:
                self.flush()
        return digest % 2**63

    def flush(self) -> None:
        self.spool.write(bytes(self._buffer))
        self._buffer.clear()

    def truncate(self, size: int) -> None:
        self.flush()
        self.spool.truncate(size)


def _add_newer(
    lines: _Lines, columns: Sequence[str], rows: Iterable[Sequence[Any]], column: str, start: Cursor
) -> Cursor:
    place = columns.index(column) if column in columns else [*map(str.lower, columns)].index(column.lower())
    now = datetime.now(UTC)
    last: Any = None
    at_last, unplaced = set(), set()
    for value, group in groupby(rows, itemgetter(place)):
        size = lines.size
        if (digest := lines.add(columns, group)) in start.digests:
            lines.truncate(size)

        if value is None or _is_still_to_come(value, now, column):
            unplaced.add(digest)
        else:
            last, at_last = value, {digest}

    until = next(((kind.__name__, str(last)) for kind in _PARSERS if isinstance(last, kind)), start.until)
    return Cursor(after=start.after, until=until, digests=frozenset(at_last | unplaced))


def _is_still_to_come(value: Any, now: datetime, column: str) -> bool:
    """A cursor that moved on to a mistaken date in the future would pass over every row until then."""
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return not isfinite(value)

    moment = value if isinstance(value, datetime) else None
    if moment is None and isinstance(value, str | date) and str(value)[4:5] == "-":
        with suppress(ValueError):
            moment = datetime.fromisoformat(str(value))
    if moment is None:
        raise ReviewmillError(
            f"The column {column} holds a value that is not a number, a time or an ISO date, so it cannot "
            "tell which rows are newer. Convert it in --select, or choose another --cursor-column."
        )
    return moment > now if moment.tzinfo else moment > (now + FURTHEST_ZONE).replace(tzinfo=None)


def _read(file: DumpFile, settings: DumpSettings) -> Iterator[Record | Reject]:
    with file.open() as lines:
        for number, line in enumerate(lines, 1):
            if len(line) > ROW_LIMIT:
                yield Reject(number, ROW_TOO_LONG, line.decode())
            else:
                yield record_of(number, row) if (row := orjson.loads(line)) else Reject(number, TOO_DEEP, "")


_ROWS = DumpFormat("sql", _read, binary=True)
