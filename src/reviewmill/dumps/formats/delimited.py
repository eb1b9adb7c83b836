"""Tables in text, where a stray quote costs only its line; and text that is no table."""

import csv
import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from reviewmill.dumps.columns.names import roles_of
from reviewmill.dumps.files import DumpFile
from reviewmill.dumps.formats.header import ROWS_TO_JUDGE_BY, Header, find_header
from reviewmill.dumps.limits import ROW_LIMIT, ROW_TOO_LONG
from reviewmill.dumps.rows import Record, Reject
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DumpSettings

SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
_SEPARATORS = "\t,;|"
_ONE_COLUMN = "\uffff"
_SELDOM_QUOTED = ("\t", "|", _ONE_COLUMN)
_SAMPLE_LINES = 1000
_STRAY_QUOTE = "a quote is not closed where it should be: it is stray, or the row is cut off"
_SHAPE = re.compile(r"(?P<figures>\d[\d.,:/ TZ+-]*)|(?P<code>(?=\S*\d)\S+)")

Cells = tuple[int, list[str], str]  # A row's line number, its cells, and the text that they came from.
_LABELLED = re.compile(r"(\w+/\w+):(.*)", re.DOTALL)


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool = True  # False where a quote is a character like any other, as in Amazon's TSV.
    backslashes: bool = False  # Whether a quote in a cell follows a backslash, as Spark and MySQL write it.
    forgiving: bool = False  # Whether a line whose quotes make no sense is taken as it stands.


class Splitter:
    def __init__(self, lines: Iterable[str], dialect: Dialect, widths: Collection[int] = ()) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), ROW_LIMIT))
        self._lines = enumerate(lines, 1)
        self._put_back: deque[tuple[int, str]] = deque()
        self._unclosed_to = 0  # No quote closes before this line, so it is no use searching again.
        self._dialect, self._widths = dialect, widths
        reader = partial(csv.reader, delimiter=dialect.separator, skipinitialspace=True, strict=True)
        self._csv_dialect = reader((), escapechar="\\" if dialect.backslashes else None).dialect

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
        shapes = ({(m := _SHAPE.fullmatch(row[place])) and m.lastgroup for row in rows} for place in places)
        return any(len(shape) == 1 and None not in shape for shape in shapes)

    def _plain(self, line: str) -> list[str]:
        return line.removesuffix("\n").split(self._dialect.separator)


@dataclass(frozen=True)
class _Table:
    dialect: Dialect
    header: Header
    first_line: int
    widths: frozenset[int]  # The numbers of cells that a row may have, which differ by blanks at the end.
    fit: float | None  # The share of the first rows that have such a number, or None if there are no rows.
    prose: bool  # Whether a space follows each separator, as it does in sentences.


def read(file: DumpFile, settings: DumpSettings) -> Iterator[Record | Reject]:
    sample, size = [], 0
    for text in islice(file.lines(), _SAMPLE_LINES):
        sample.append(text)
        if (size := size + len(text)) > ROW_LIMIT:
            break
    table = _best_table(sample, settings, is_table=file.suffix in SUFFIXES)
    is_one_line = sum(not line.isspace() for line in sample) == 1
    if table and is_one_line and table.header.cells == [""] and not settings.text_column:
        raise ReviewmillError(
            f"{file.name} is no table, but one line of text, as an error would be. Fetch it again or, if the "
            "line is a review, pass --dump-format text."
        )
    return _records(file, table, _with_quoting(sample, table)) if table else read_lines(file, settings)


def _records(file: DumpFile, table: _Table, dialect: Dialect) -> Iterator[Record | Reject]:
    header, widths, columns = table.header, table.widths, table.header.columns
    width, ends_in_text = len(columns), any("text" in roles_of(name) for name in columns[-1:])
    for row in Splitter(file.lines(), dialect, widths):
        if isinstance(row, Reject):
            yield from [row] if row.line >= table.first_line else []
            continue

        line, cells, raw = row
        if line < table.first_line or not any(map(str.strip, cells)) or (cells == header.cells and width > 1):
            continue
        if ends_in_text and len(cells) > width and '"' not in raw and {c[:1] for c in cells[width:]} == {" "}:
            cells[width - 1 :] = [dialect.separator.join(cells[width - 1 :])]  # Unquoted commas.
        if len(cells) == width or (len(cells) in widths and not "".join(cells[width:]).strip()):
            yield Record(line, dict(zip(columns, cells, strict=False)))
        else:
            yield Reject(line, f"the table has {width} columns, but the row has {len(cells)}", raw)


def _best_table(sample: list[str], settings: DumpSettings, is_table: bool) -> _Table | None:
    """The table under which the first rows make most sense, or None for plain text."""
    tried = (_table(sample, separator, settings) for separator in _SEPARATORS)
    tables = [table for table in tried if _is_convincing(table, is_table)]
    if tables:
        return max(tables, key=lambda table: (table.header.roles, table.fit or 0, len(table.header.cells)))

    table = _table(sample, _ONE_COLUMN, settings)
    return table if is_table or table.header.names_text else None


def _is_convincing(table: _Table, is_table: bool) -> bool:
    """Whether a separator divides columns, and not clauses. A file named as a table needs less to show it."""
    header = table.header
    if len(header.cells) < 2 or header.roles > 1:
        return len(header.cells) > 1

    regular = any(header.cells) if table.fit is None else table.fit > 0.6
    if is_table or table.dialect.separator == "\t":
        return header.names_text or (regular and (header.roles > 0 or not table.prose))
    if table.prose or not any(header.cells) or header.cells[-1].rstrip().endswith((".", "!")):
        return False
    return header.names_text or table.fit == 1


def _table(sample: list[str], separator: str, settings: DumpSettings) -> _Table:
    dialect = Dialect(separator)
    rows = [row for row in islice(Splitter(sample, dialect), ROWS_TO_JUDGE_BY) if not isinstance(row, Reject)]
    header = find_header([cells for _, cells, _ in rows], settings)

    first_line = 1
    if any(header.cells):
        line, _, raw = rows[header.first_row - 1]
        first_line = line + max(1, raw.count("\n"))
    data = [cells for _, cells, _ in rows[header.first_row :] if any(map(str.strip, cells))]

    width = len(header.cells)
    named_width = max((place for place, cell in enumerate(header.cells, 1) if cell.strip()), default=width)
    widths = {width, named_width}
    for usual, _ in Counter(map(len, data)).most_common(1):
        if usual > width and not any("".join(cells[width:]).strip() for cells in data if len(cells) == usual):
            widths.add(usual)

    fit = sum(len(cells) in widths for cells in data) / len(data) if data else None
    spaced = [raw.count(separator + " ") == raw.count(separator) for _, _, raw in rows if separator in raw]
    return _Table(dialect, header, first_line, frozenset(widths), fit, prose=sum(spaced) > len(spaced) / 2)


def _with_quoting(sample: list[str], table: _Table) -> Dialect:
    def fitting(dialect: Dialect) -> list[Cells]:
        rows = Splitter(sample, dialect, table.widths)
        return [row for row in rows if not isinstance(row, Reject) and len(row[1]) in table.widths]

    dialect, rows = table.dialect, fitting(table.dialect)
    escaped = replace(dialect, backslashes=True)
    if any('\\"' in line for line in sample) and len(escaped_rows := fitting(escaped)) > len(rows):
        dialect, rows = escaped, escaped_rows
    if dialect.separator not in _SELDOM_QUOTED:
        return dialect

    # A writer that quotes encloses every cell that holds a quote. One that does not leaves them bare.
    enclosed = bare = 0
    for _, cells, raw in rows:
        if '"' in raw:
            pieces = raw.removesuffix("\n").split(dialect.separator)
            bare += any('"' in cell and cell in pieces for cell in cells)
            spans_cells = len(pieces) != len(cells) or "\n" in raw[:-1]
            enclosed += spans_cells or '""' in raw or raw[0] == '"' == raw[-2]
    return replace(dialect, quoted=enclosed >= bare, forgiving=not enclosed)


def read_lines(file: DumpFile, settings: DumpSettings) -> Iterator[Record | Reject]:
    for number, line in enumerate(file.lines(), 1):
        if len(line) > ROW_LIMIT:
            yield Reject(number, ROW_TOO_LONG, line)
        elif line and not line.isspace():
            yield Record(number, {"text": line})


def is_labelled(file: DumpFile) -> bool:
    return bool(_LABELLED.match(file.text_head)) and "\nreview/text:" in file.text_head


def read_labelled(file: DumpFile, settings: DumpSettings) -> Iterator[Record | Reject]:
    """A record ends where one of its labels comes again."""
    record, label = Record(1, {}), ""
    for number, line in enumerate(file.lines(), 1):
        if match := _LABELLED.match(line):
            label = match[1]
            if label in record.fields:
                yield record
                record = Record(number, {})
            record.fields[label] = match[2].strip()
        elif line.strip() and len(value := record.fields.get(label, "")) <= ROW_LIMIT:
            record.fields[label] = f"{value}\n{line.strip()}"
    yield record
