"""Writing to the terminal: results to stdout, progress to stderr, and users' text as plain text."""

import io
import logging
import re
import sys
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

results = Console(markup=False, emoji=False, highlight=False)
progress = Console(markup=False, emoji=False, highlight=False, stderr=True)

_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_what_stdout_lacks() -> None:
    """As Python does for stderr: a character that the encoding cannot hold is escaped, and is no error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def printable(text: str) -> str:
    """The text with a space for each character that would steer a terminal, so that offsets still hold."""
    return _CONTROL_CODES.sub(" ", text)


def say(line: str, style: str | None = None) -> None:
    results.print(printable(line), style=style, soft_wrap=True)


def warn(line: str, style: str | None = None) -> None:
    progress.print(printable(line), style=style, soft_wrap=True)


class LogToTerminal(logging.Handler):
    """Writes above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        warn(self.format(record))


def show_table(headings: Sequence[str], rows: Sequence[Iterable[object]]) -> None:
    """Print the columns that have something in them."""
    cells = [[_cell(value) for value in row] for row in rows]
    kept = [place for place in range(len(headings)) if any(row[place] for row in cells)]
    if not kept:
        return

    table = Table(box=None, pad_edge=False)
    for place in kept:
        table.add_column(headings[place], overflow="fold")
    for row in cells:
        table.add_row(*(Text(row[place]) for place in kept))
    results.print()
    results.print(table)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.2f}"
    if isinstance(value, list):
        value = ", ".join(value)
    return "" if value is None else printable(str(value))
