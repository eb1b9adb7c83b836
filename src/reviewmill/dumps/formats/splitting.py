"""Splitting delimited text into rows, so that a stray quote costs only its own line."""

import csv
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from reviewmill.dumps.limits import ROW_LIMIT, ROW_TOO_LONG
from reviewmill.dumps.rows import Reject

_STRAY_QUOTE = "a quote is not closed where it should be: it is stray, or the row is cut off"
_FIGURES = re.compile(r"\d[\d.,:/ TZ+-]*")
_CODE = re.compile(r"(?=\S*\d)\S+")

Cells = tuple[int, list[str], str]
"""A row's line number, its cells, and the text that they came from."""


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool = True
    """False where a quote is a character like any other, as in Amazon's TSV."""
    backslashes: bool = False
    """Whether a quote inside a cell has a backslash before it, as Spark and MySQL write it."""
    forgiving: bool = False
    """Whether a line whose quotes make no sense is taken as it stands."""


class Splitter:
    def __init__(self, lines: Iterable[str], dialect: Dialect, widths: Collection[int] = ()) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), ROW_LIMIT))
        self._lines = enumerate(lines, 1)
        self._put_back: deque[tuple[int, str]] = deque()
        self._unclosed_to = 0
        """No quote closes before this line, so it is no use searching again."""
        self._dialect = dialect
        self._widths = widths
        self._csv_dialect = csv.reader(
            (),
            delimiter=dialect.separator,
            escapechar="\\" if dialect.backslashes else None,
            skipinitialspace=True,
            strict=True,
        ).dialect

    def __iter__(self) -> Iterator[Cells | Reject]:
        separator, quoted = self._dialect.separator, self._dialect.quoted
        while numbered := self._next_line():
            number, line = numbered
            if len(line) > ROW_LIMIT:
                yield Reject(number, ROW_TOO_LONG, line)
            elif quoted and '"' in line:
                yield self._quoted_row(number, line)
            else:
                yield number, line.removesuffix("\n").split(separator), line

    def _next_line(self) -> tuple[int, str] | None:
        return self._put_back.popleft() if self._put_back else next(self._lines, None)

    def _quoted_row(self, number: int, line: str) -> Cells | Reject:
        further: list[tuple[int, str]] = []
        try:
            cells = next(csv.reader(self._feed(number, line, further), self._csv_dialect))
        except csv.Error:
            cells = None

        if cells is not None and not further:
            return number, cells, line
        lines = [line, *(text for _, text in further)]
        if cells is not None and not self._swallowed_rows(cells, lines):
            return number, cells, "".join(lines)

        self._put_back.extendleft(reversed(further))
        plain = self._plain(line)
        if self._dialect.forgiving and len(plain) in self._widths:
            return number, plain, line
        return Reject(number, ROW_TOO_LONG if sum(map(len, lines)) > ROW_LIMIT else _STRAY_QUOTE, line)

    def _feed(self, number: int, line: str, further: list[tuple[int, str]]) -> Iterator[str]:
        """The lines of one row, for as long as a quote stays open."""
        yield line
        if number < self._unclosed_to:
            return

        size = len(line)
        while size <= ROW_LIMIT and (numbered := self._next_line()):
            further.append(numbered)
            number, line = numbered
            size += len(line)
            yield line
        self._unclosed_to = number

    def _swallowed_rows(self, cells: list[str], lines: list[str]) -> bool:
        """Whether a stray quote ran on to another, over lines that are rows in their own right."""
        later = [self._plain(line) for line in lines[1:] if line.strip()]
        if len(cells) not in self._widths:
            whole = [len(row) in self._widths for row in (self._plain(lines[0]), *later)]
            return any(whole[1:]) and any(whole[:-1]) and min(self._widths) > 2

        rows = [self._plain(lines[0]), *later]
        if any(len(row) < len(cells) for row in rows):
            return False
        if self._dialect.separator == "\t" and len(cells) > 2:
            return True

        # Only the cells on either side of the open one can be compared, since that one may hold separators.
        open_at = next((place for place, cell in enumerate(cells) if "\n" in cell), 0)
        places = [*range(open_at), *range(open_at + 1 - len(cells), 0)]
        shapes = ({_shape(row[place]) for row in rows} for place in places)
        return any(len(shape) == 1 and "" not in shape for shape in shapes)

    def _plain(self, line: str) -> list[str]:
        return line.removesuffix("\n").split(self._dialect.separator)


def _shape(cell: str) -> str:
    return "figures" if _FIGURES.fullmatch(cell) else "code" if _CODE.fullmatch(cell) else ""
