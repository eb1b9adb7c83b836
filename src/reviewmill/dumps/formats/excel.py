"""Workbooks: xlsx, xls and ods."""

import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from reviewmill.dumps.cleaning import as_text
from reviewmill.dumps.columns.finding import listed
from reviewmill.dumps.columns.names import roles_of
from reviewmill.dumps.files import DumpFile, NoReviewsError
from reviewmill.dumps.formats.header import ROWS_TO_JUDGE_BY, Header, find_header
from reviewmill.dumps.limits import WORKBOOK_LIMIT
from reviewmill.dumps.rows import Record
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DumpSettings

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def is_workbook(file: DumpFile) -> bool:
    return file.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))  # Other zip files were unpacked.


def read(file: DumpFile, settings: DumpSettings) -> Iterator[Record]:
    with file.open() as stream:
        parts = zipfile.ZipFile(stream).infolist() if file.head.startswith(b"PK") else []
        if sum(part.file_size for part in parts) > WORKBOOK_LIMIT:
            raise ReviewmillError(f"{file.name} unpacks to over {WORKBOOK_LIMIT:,} bytes. Save it as CSV.")
        stream.seek(0)
        try:
            book = CalamineWorkbook.from_filelike(stream)
            titles = _titles(file.name, book, settings)
            sheets = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
        except CalamineError as error:
            remedy = "Save it again as xlsx or CSV, with no password and no stray cell far from the table"
            raise ReviewmillError(f"{file.name} cannot be read as a workbook ({error}). {remedy}.") from error

    tops = {name: islice(each.iter_rows(), ROWS_TO_JUDGE_BY) for name, each in sheets.items() if each.height}
    headers = {name: find_header([[*map(as_text, row)] for row in tops[name]], settings) for name in tops}
    for title in (chosen := _with_reviews(file.name, headers)):
        header = headers[title]
        columns, origin = header.columns, {"sheet": title} if len(chosen) > 1 else {}
        for line, cells in islice(enumerate(sheets[title].iter_rows(), 1), header.first_row, None):
            if any(cell.strip() if type(cell) is str else True for cell in cells) and cells != header.cells:
                yield Record(line, origin | dict(zip(columns, map(_plain, cells), strict=False)))


def _titles(name: str, book: CalamineWorkbook, settings: DumpSettings) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if not settings.records:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]

    if titles := [sheet.name for sheet in sheets if sheet.name.casefold() == settings.records.casefold()]:
        return titles
    known = listed([sheet.name for sheet in sheets])
    raise ReviewmillError(f"{name} has no sheet called {settings.records}. Give --records one of: {known}.")


def _with_reviews(name: str, headers: dict[str, Header]) -> list[str]:
    """The sheet that names the most parts of a review, and any with those or fewer, as for each month."""
    if not headers:
        raise NoReviewsError(f"{name} is empty. Check the export that made it.")

    best = max(headers.values(), key=lambda header: (header.roles, header.names_text, len(header.cells)))
    parts = set(filter(roles_of, best.columns))
    rivals = [t for t, h in headers.items() if h.roles == best.roles or (h.names_text and h.roles > 1)]
    for header in map(headers.__getitem__, rivals):
        has_fewer = header.names_text and parts.issuperset(filter(roles_of, header.columns))
        if not has_fewer and set(header.columns) != set(best.columns):
            doubt = f"the sheets {listed(rivals)} could all hold reviews, but their columns differ"
            raise ReviewmillError(f"In {name}, {doubt}. Load one at a time with --records.")
    return rivals


def _plain(cell: Any) -> Any:
    """A workbook holds every number as a float."""
    return int(cell) if type(cell) is float and cell.is_integer() and abs(cell) < 1e15 else cell
