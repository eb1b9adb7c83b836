"""Writes a query's rows as Parquet or as a workbook, each column with one type.

SQLite says nothing of a result's types, and the first thousand values of a column may all be null. So the
rows go to a temporary file first, while their types are noted. Memory does not grow with their number.
"""

import json
import pickle
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import sqlalchemy as sa

from reviewmill.errors import ReviewmillError
from reviewmill.insights.query import QueryResult
from reviewmill.schema import metadata

ROW_GROUP = 20_000
SHEET_ROWS = 1_048_575
CELL_CHARACTERS = 32_767
CELL_DIGITS = 15
FIRST_CELL_YEAR = 1901

_TIME = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{1,6})?)?", re.ASCII)


@dataclass(frozen=True)
class _Typed:
    types: Sequence[type]
    rows: Iterator[list[Any]]


def write_parquet(result: QueryResult, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    arrow = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
    arrow |= {date: pa.date32(), datetime: pa.timestamp("us")}
    with _typed(result, path.parent) as typed:
        schema = pa.schema(zip(result.columns, map(arrow.get, typed.types), strict=True))
        with pq.ParquetWriter(path, schema) as writer:
            while group := list(islice(typed.rows, ROW_GROUP)):
                writer.write_table(pa.table(list(map(list, zip(*group, strict=True))), schema=schema))


def write_workbook(result: QueryResult, path: Path) -> None:
    """Text is written as text, so that none is run as a formula or taken for a number."""
    import xlsxwriter

    options = {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}
    with _typed(result, path.parent, SHEET_ROWS) as typed, xlsxwriter.Workbook(path, options) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        formats = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss"}
        sheet.freeze_panes(1, 0)
        for column, (name, kind) in enumerate(zip(result.columns, typed.types, strict=True)):
            shown = book.add_format({"num_format": formats[kind]}) if kind in formats else None
            sheet.set_column(column, column, 20, shown)
            sheet.write_string(0, column, name, bold)

        for row, values in enumerate(typed.rows, start=1):
            for column, value in enumerate(values):
                if isinstance(value, str) and len(value) > CELL_CHARACTERS:
                    raise ReviewmillError(
                        f"{result.columns[column]} in row {row:,} is longer than a cell can be. "
                        "Shorten it with substr(), or write .csv or .parquet."
                    )
                if value is not None:
                    _write_cell(sheet, row, column, value)


def _write_cell(sheet: Any, row: int, column: int, value: object) -> None:
    match value:
        case bool():
            sheet.write_boolean(row, column, value)
        case float() | int() if isinstance(value, float) or abs(value) < 10**CELL_DIGITS:
            sheet.write_number(row, column, value)
        case date() if value.year >= FIRST_CELL_YEAR:
            sheet.write_datetime(row, column, value)
        case str() if value.startswith("<r>") and value.endswith("</r>"):
            # The library would take this for the XML of formatted text.
            sheet.write_rich_string(row, column, value[0], value[1], value[2:])
        case _:
            sheet.write_string(row, column, str(value))


@contextmanager
def _typed(result: QueryResult, folder: Path, most_rows: int | None = None) -> Iterator[_Typed]:
    declared = [_declared_type(name) for name in result.columns]
    seen: list[set[type]] = [set() for _ in result.columns]
    pages = rows = 0
    with TemporaryFile(dir=folder) as spool:
        for page in result.pages:
            pickle.dump(page, spool)
            pages, rows = pages + 1, rows + len(page)
            if most_rows and rows > most_rows:
                raise ReviewmillError(
                    f"A sheet holds {most_rows:,} rows. Add a LIMIT, or write .csv or .parquet."
                )
            for types, known, values in zip(seen, declared, zip(*page, strict=True), strict=True):
                may_be_time = result.has_times_as_text and known is not str
                types.update(
                    _type_of(value, may_be_time=may_be_time) for value in values if value is not None
                )

        spool.seek(0)
        chosen = [
            _common_type(types) if types else known or str
            for types, known in zip(seen, declared, strict=True)
        ]
        converters = [_CONVERTERS.get(kind, kind) for kind in chosen]
        yield _Typed(
            chosen,
            (
                [
                    None if value is None else convert(value)
                    for convert, value in zip(converters, row, strict=True)
                ]
                for _ in range(pages)
                for row in pickle.load(spool)
            ),
        )


def _declared_type(name: str) -> type | None:
    """That of the store's column of this name."""
    for table in metadata.tables.values():
        if name in table.c:
            kind = table.c[name].type
            found: type = (kind.impl_instance if isinstance(kind, sa.TypeDecorator) else kind).python_type
            return str if found is bytes else found
    return None


def _type_of(value: object, *, may_be_time: bool) -> type:
    if isinstance(value, str) and may_be_time and (found := _TIME.fullmatch(value)):
        with suppress(ValueError):
            datetime.fromisoformat(value)
            return datetime if found[1] else date
    return str if isinstance(value, int) and not -(2**63) <= value < 2**63 else type(value)


def _common_type(types: set[type]) -> type:
    widenings: list[list[type]] = [[bool], [int], [int, float], [date], [date, datetime]]
    return next((fitting[-1] for fitting in widenings if types.issubset(fitting)), str)


def _as_time(value: object) -> datetime:
    time = datetime.fromisoformat(str(value))
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


_CONVERTERS: dict[type, Callable[[Any], Any]] = {
    str: lambda value: json.dumps(value, default=str) if isinstance(value, list | dict) else str(value),
    date: lambda value: _as_time(value).date(),
    datetime: _as_time,
}
