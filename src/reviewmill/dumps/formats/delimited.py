"""CSV, TSV and their kin: working out a file's separator, quoting and header, then reading it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from reviewmill.dumps.columns.names import roles_of
from reviewmill.dumps.files import DumpFile
from reviewmill.dumps.formats import plain
from reviewmill.dumps.formats.header import ROWS_TO_JUDGE_BY, Header, find_header
from reviewmill.dumps.formats.splitting import Cells, Dialect, Splitter
from reviewmill.dumps.limits import ROW_LIMIT
from reviewmill.dumps.rows import Record, Reject
from reviewmill.settings.dumps import DumpSettings

_SEPARATORS = "\t,;|"
_ONE_COLUMN = "\uffff"
_SELDOM_QUOTED = ("\t", "|", _ONE_COLUMN)
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
_SAMPLE_LINES = 1000


@dataclass(frozen=True)
class _Layout:
    dialect: Dialect
    header: Header
    first_line: int
    widths: frozenset[int]
    """The numbers of cells that a row may have. They differ only by blank cells at the end."""
    fit: float | None
    """The share of the first rows that have such a number, or None if there are no rows."""
    prose: bool
    """Whether a space follows each separator, as it does in sentences."""


def read(file: DumpFile, settings: DumpSettings) -> Iterator[Record | Reject]:
    sample = _first_lines(file)
    layout = _best_layout(sample, settings, is_table=file.suffix in _TABLE_SUFFIXES)
    if layout is None:
        yield from plain.read_lines(file, settings)
        return

    header, widths = layout.header, layout.widths
    columns = header.columns
    width, ends_in_text = len(columns), any("text" in roles_of(name) for name in columns[-1:])
    for row in Splitter(file.lines(), _with_quoting(sample, layout), widths):
        if row[0] < layout.first_line:
            continue
        if isinstance(row, Reject):
            yield row
            continue

        line, cells, raw = row
        if not any(map(str.strip, cells)) or (cells == header.cells and width > 1):
            continue
        if (
            ends_in_text
            and len(cells) > width
            and '"' not in raw
            and all(c[:1] == " " for c in cells[width:])
        ):
            cells[width - 1 :] = [layout.dialect.separator.join(cells[width - 1 :])]  # Unquoted commas.
        if len(cells) == width or (len(cells) in widths and not "".join(cells[width:]).strip()):
            yield Record(line, dict(zip(columns, cells, strict=False)))
        else:
            yield Reject(line, f"the table has {width} columns, but the row has {len(cells)}", raw)


def _first_lines(file: DumpFile) -> list[str]:
    lines, size = [], 0
    for line in islice(file.lines(), _SAMPLE_LINES):
        lines.append(line)
        size += len(line)
        if size > ROW_LIMIT:
            break
    return lines


def _best_layout(sample: list[str], settings: DumpSettings, is_table: bool) -> _Layout | None:
    """The layout under which the first rows make most sense, or None for plain text."""
    layouts = (_layout(sample, separator, settings) for separator in _SEPARATORS)
    tables = [layout for layout in layouts if _is_convincing(layout, is_table)]
    if tables:
        return max(tables, key=lambda table: (table.header.roles, table.fit or 0, len(table.header.cells)))

    layout = _layout(sample, _ONE_COLUMN, settings)
    return layout if is_table or layout.header.names_text else None


def _is_convincing(layout: _Layout, is_table: bool) -> bool:
    """Whether a separator divides columns, and not clauses. A file named as a table needs less to show it."""
    header = layout.header
    if len(header.cells) < 2:
        return False
    if header.roles > 1:
        return True

    regular = any(header.cells) if layout.fit is None else layout.fit > 0.6
    if is_table or layout.dialect.separator == "\t":
        return header.names_text or (regular and (header.roles > 0 or not layout.prose))
    if layout.prose or not any(header.cells) or header.cells[-1].rstrip().endswith((".", "!")):
        return False
    return header.names_text or layout.fit == 1


def _layout(sample: list[str], separator: str, settings: DumpSettings) -> _Layout:
    dialect = Dialect(separator)
    rows = _good_rows(islice(Splitter(sample, dialect), ROWS_TO_JUDGE_BY))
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
    return _Layout(dialect, header, first_line, frozenset(widths), fit, prose=sum(spaced) > len(spaced) / 2)


def _good_rows(rows: Iterator[Cells | Reject]) -> list[Cells]:
    return [row for row in rows if not isinstance(row, Reject)]


def _with_quoting(sample: list[str], layout: _Layout) -> Dialect:
    def fitting(dialect: Dialect) -> list[Cells]:
        rows = _good_rows(iter(Splitter(sample, dialect, layout.widths)))
        return [row for row in rows if len(row[1]) in layout.widths]

    dialect = layout.dialect
    rows = fitting(dialect)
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
            enclosed += (
                len(pieces) != len(cells) or '""' in raw or "\n" in raw[:-1] or raw[0] == '"' == raw[-2]
            )
    return replace(dialect, quoted=enclosed >= bare, forgiving=not enclosed)
