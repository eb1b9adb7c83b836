"""The `query` command, and the formats of its rows."""

import csv
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Literal, TextIO

import typer
from rich import box
from rich.table import Table

from reviewmill.cli.options import with_settings
from reviewmill.cli.terminal import printable, results, warn
from reviewmill.errors import ReviewmillError
from reviewmill.settings import Settings
from reviewmill.wording import counted

if TYPE_CHECKING:
    from reviewmill.insights.query import Page, QueryResult

commands = typer.Typer()

NARROWEST_COLUMN = 10
WIDEST_PADDING = 80
_FORMULA = re.compile(r"\t|\s*[-+=@－＋＝＠]")


@commands.command()
@with_settings("db")
def query(
    settings: Settings,
    sql: Annotated[str, typer.Argument(help="One SELECT statement, or - to read it from standard input.")],
    output: Annotated[
        Literal["table", "csv", "json"] | None,
        typer.Option("--format", help="How to print the rows. Default: table."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Write the rows to a .parquet, .csv, .jsonl or .xlsx file instead.")
    ] = None,
) -> None:
    """Run read-only SQL against the views."""
    from reviewmill.insights.query import run_query
    from reviewmill.worker.store.database import read_only

    if out and output:
        raise typer.BadParameter("give --format or --out, not both. The file's name says its format.")

    printers = {"table": _print_table, "csv": _print_csv, "json": _print_json}
    write = file_writer(out) if out else printers[output or "table"]
    statement = _as_utf8(sys.stdin.buffer.read() if sql == "-" else os.fsencode(sql))
    with read_only(settings.db, as_it_stands=True) as connection, run_query(connection, statement) as result:
        write(result)


def _as_utf8(sql: bytes) -> str:
    try:
        return sql.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ReviewmillError("The query is not UTF-8 text. Save it as UTF-8, and retry.") from None


def file_writer(out: Path) -> Callable[["QueryResult"], None]:
    from reviewmill.insights.typed_files import write_parquet, write_workbook

    writers = {".parquet": write_parquet, ".csv": _write_csv, ".jsonl": _write_lines, ".xlsx": write_workbook}
    if out.suffix.lower() not in writers:
        raise ReviewmillError(
            f"Cannot tell a format from the name {out.name}. End it in {', '.join(writers)}."
        )

    def write(result: "QueryResult") -> None:
        """A query that fails half way leaves any earlier file as it was."""
        try:
            with TemporaryDirectory(dir=out.parent, prefix=".reviewmill-") as folder:
                writers[out.suffix.lower()](result, Path(folder, out.name))
                Path(folder, out.name).replace(out)
        except OSError as error:
            raise ReviewmillError(f"Cannot write {out}: {error.strerror}. Give --out another path.") from None
        warn(f"Wrote {out}")

    return write


def _as_json(result: "QueryResult") -> Iterator[str]:
    """The exact text, with everything but plain ASCII escaped."""
    for page in result.pages:
        yield from (json.dumps(dict(zip(result.columns, row, strict=True)), default=str) for row in page)


def _print_json(result: "QueryResult") -> None:
    separator = "["
    for row in _as_json(result):
        sys.stdout.write(separator + row)
        separator = ",\n "
    print("[]" if separator == "[" else "]")


def _write_lines(result: "QueryResult", path: Path) -> None:
    with path.open("w", encoding="ascii") as file:
        file.writelines(f"{row}\n" for row in _as_json(result))


def _print_csv(result: "QueryResult") -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    _send_csv(result, sys.stdout)


def _write_csv(result: "QueryResult", path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        _send_csv(result, file)


def _send_csv(result: "QueryResult", file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_spreadsheet_cell, result.columns))
    for page in result.pages:
        writer.writerows(map(_spreadsheet_cell, row) for row in page)


def _spreadsheet_cell(value: object) -> object:
    """An apostrophe goes before text that a spreadsheet would run as a formula."""
    if not isinstance(value, str | list | dict):
        return value
    text = _text(value)
    return f"'{text}" if _FORMULA.match(text) else text


def _print_table(result: "QueryResult") -> None:
    columns = list(map(printable, result.columns))
    count = 0
    for page in result.pages:
        if not results.is_terminal:
            print(*_as_lines(columns, page), sep="\n", file=results.file)
        else:
            results.print(_as_table(columns, page) if _fits(columns, page) else _as_records(columns, page))
        count += len(page)
    warn(counted(count, "row"), style="dim")


def _as_lines(columns: Sequence[str], page: "Page") -> Iterator[str]:
    """For a pipe or a file, where a row must stay on one line and there may be millions."""
    padded = []
    for values in zip(columns, *page, strict=True):
        cells = [_text(value).replace("\n", " ") for value in values]
        width = min(max(map(len, cells)), WIDEST_PADDING)
        pad = str.rjust if _is_numeric(values[1:]) else str.ljust
        padded.append([pad(cell, width) for cell in cells])
    return ("  ".join(row).rstrip() for row in zip(*padded, strict=True))


def _is_numeric(values: Iterable[object]) -> bool:
    return all(value is None or isinstance(value, int | float) for value in values)


def _fits(columns: Sequence[str], page: "Page") -> bool:
    widest = (max(len(_text(value)) for value in values) for values in zip(columns, *page, strict=True))
    return sum(min(width, NARROWEST_COLUMN) + 3 for width in widest) <= results.width


def _as_table(columns: Sequence[str], page: "Page") -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, *values in zip(columns, *page, strict=True):
        table.add_column(name, justify="right" if _is_numeric(values) else "left", overflow="fold")
    for row in page:
        table.add_row(*map(_text, row))
    return table


def _as_records(columns: Sequence[str], page: "Page") -> Table:
    """A line for each column, for rows that are too wide to read across."""
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", overflow="fold")
    table.add_column(overflow="fold")
    for row in page:
        for name, value in zip(columns, row, strict=True):
            table.add_row(name, _text(value))
        table.add_row()
    return table


def _text(value: object) -> str:
    match value:
        case None:
            return ""
        case float():
            return f"{value:.10g}"
        case list() | dict():
            return printable(json.dumps(value, ensure_ascii=False, default=str))
        case _:
            return printable(str(value))
