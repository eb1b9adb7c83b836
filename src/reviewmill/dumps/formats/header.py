"""Finding a table's header among its first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median_high

from reviewmill.dumps.columns.names import key_of, roles_among
from reviewmill.settings.dumps import DumpSettings

ROWS_TO_JUDGE_BY = 60

_PREAMBLE = re.compile(r"#|sep=")
_VALUE = re.compile(r".{120,}|[\d .,:/+TZ-]*\d[\d .,:/+TZ-]*|.* .*[.!]", re.DOTALL)


@dataclass(frozen=True)
class Header:
    cells: list[str]  # As written. All are blank in a table that has no header.
    first_row: int  # The index of the first row of data.
    roles: int  # How many parts of a review it names.
    names_text: bool = False

    @property
    def columns(self) -> list[str]:
        """A distinct name for each column."""
        seen: Counter[str] = Counter()
        columns = []
        for place, cell in enumerate(self.cells, 1):
            name = cell.strip() or f"column {place}"
            seen[name] += 1
            columns.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
        return columns


def find_header(rows: Sequence[Sequence[str]], settings: DumpSettings) -> Header:
    """The row that names the most parts of a review. What lies above it is a title or a note."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    usual = median_high([len(cells) for cells in filled if cells] or [0])
    wide = [index for index, cells in enumerate(filled) if len(cells) > usual / 2]
    if not wide:
        return Header([], len(rows), roles=0)

    chosen = key_of(settings.text_column or "")
    has_values = [any(map(_VALUE.fullmatch, cells)) for cells in filled]
    named = []
    for index in wide:
        cells, roles = filled[index], roles_among(filled[index], settings)
        header = Header(list(rows[index]), index + 1, len(roles), "text" in roles)

        # One usual name may be chance, as in a review that says only "Feedback".
        set_apart = index == wide[0] or not filled[index - 1] or _PREAMBLE.match(filled[index - 1][0])
        plausible = roles and set_apart and (header.names_text or not has_values[index])
        if len(roles) > 1 or plausible or (chosen and chosen in map(key_of, cells)):
            named.append(header)
        if plausible and header.names_text and len(cells) >= max(usual, 3) and not has_values[index]:
            break
    if named:
        best = max(named, key=lambda header: (header.roles, header.names_text, sum(map(bool, header.cells))))
        return _with_further_rows(best, rows)

    first = wide[0]
    numbered = filled[first] == [str(number) for number in range(len(filled[first]))]  # As pandas writes.
    if numbered or not (has_values[first] or (usual == 1 and "_" not in filled[first][0])):
        return _with_further_rows(Header(list(rows[first]), first + 1, roles=0), rows)
    return Header([""] * len(rows[first]), first, roles=0)


def _with_further_rows(header: Header, rows: Sequence[Sequence[str]]) -> Header:
    """Under its names, Qualtrics spells them out, and then gives each column's id."""
    for index, row in enumerate(rows[header.first_row : header.first_row + 2], header.first_row):
        restated = sum(
            key_of(cell) == key_of(name) != "" for cell, name in zip(row, header.cells, strict=False)
        )
        if (restated > 1 and index == header.first_row) or "".join(row[:1]).startswith('{"ImportId"'):
            header = replace(header, first_row=index + 1)
    return header
