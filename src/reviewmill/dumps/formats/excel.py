"""Workbooks: xlsx, xls and ods."""

import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from reviewmill.dumps.cleaning import as_text
from reviewmill.dumps.columns.names import roles_of
from reviewmill.dumps.files import DumpFile, NoReviewsError
from reviewmill.dumps.formats.header import ROWS_TO_JUDGE_BY, Header, find_header
from reviewmill.dumps.limits import WORKBOOK_LIMIT
from reviewmill.dumps.rows import Record
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DumpSettings


def is_workbook(file: DumpFile) -> bool:
    """Any other zip file was unpacked before now."""
    return file.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read(file: DumpFile, settings: DumpSettings) -> Iterator[Record]:
    with file.open() as stream:
        _check_size(file.name, stream)
        try:
            yield from _records(file.name, CalamineWorkbook.from_filelike(stream), settings)
        except CalamineError as error:
            raise ReviewmillError(
                f"{file.name} cannot be read as a workbook ({error}). Save it again as xlsx or CSV, "
                "with no password and no stray cell far from the table."
            ) from error


def _check_size(name: str, stream: IO[bytes]) -> None:
    if zipfile.is_zipfile(stream):
        with zipfile.ZipFile(stream) as archive:
            if sum(part.file_size for part in archive.infolist()) > WORKBOOK_LIMIT:
                raise ReviewmillError(
                    f"{name} unpacks to more than the limit of {WORKBOOK_LIMIT:,} bytes. Save it as CSV."
                )
    stream.seek(0)


def _records(name: str, book: CalamineWorkbook, settings: DumpSettings) -> Iterator[Record]:
    sheets = {
        title: book.get_sheet_by_name(title, load_merged_cells=False)
        for title in _titles(name, book, settings)
    }
    headers = {title: _header(sheet.iter_rows(), settings) for title, sheet in sheets.items() if sheet.height}
    chosen = _with_reviews(name, headers)

    for title in chosen:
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
    listed = ", ".join(repr(sheet.name) for sheet in sheets)
    raise ReviewmillError(f"{name} has no sheet called {settings.records}. Give --records one of: {listed}.")


def _header(rows: Iterator[list[Any]], settings: DumpSettings) -> Header:
    return find_header([list(map(as_text, cells)) for cells in islice(rows, ROWS_TO_JUDGE_BY)], settings)


def _with_reviews(name: str, headers: dict[str, Header]) -> list[str]:
    """The sheet that names the most parts of a review, and any that name the same, as for each month."""
    if not headers:
        raise NoReviewsError(f"{name} is empty. Check the export that made it.")

    best = max(headers.values(), key=lambda header: (header.roles, header.names_text, len(header.cells)))
    alike = [title for title, header in headers.items() if _parts(header) == _parts(best)]
    rivals = [
        title
        for title, header in headers.items()
        if title in alike or (header.names_text and header.roles > 1) or header.roles == best.roles
    ]
    if rivals != alike:
        raise ReviewmillError(
            f"In {name}, the sheets {', '.join(map(repr, rivals))} could all hold reviews, but their columns "
            "differ. Load one at a time with --records."
        )
    return alike


def _parts(header: Header) -> set[str]:
    """Sheets may differ in the columns that are no part of a review."""
    return set(filter(roles_of, header.columns) if header.names_text else header.columns)


def _plain(cell: Any) -> Any:
    """A workbook holds every number as a float."""
    return int(cell) if type(cell) is float and cell.is_integer() and abs(cell) < 1e15 else cell
