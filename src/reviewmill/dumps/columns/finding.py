"""Finding each role's column: by choice, a known export, a usual name, or a name's words with the values."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from reviewmill.dumps.cleaning import as_text
from reviewmill.dumps.columns import Columns, export_with, names
from reviewmill.dumps.columns.dates import parse_date
from reviewmill.dumps.columns.names import OUTER_KEY, ROLES, Role
from reviewmill.dumps.columns.ratings import parse_rating
from reviewmill.dumps.files import NoReviewsError
from reviewmill.errors import ReviewmillError

_ASKS_FOR_A_RATING = re.compile(r"\byou rate\b|\bhow many stars\b|\byour .*rating\b", re.IGNORECASE)
_NOT_TEXT = re.compile(r"""([+-]?\d+([.,]\d+)?|True|False|https?://\S+|\[?\{\s*u?["'].*)\Z""", re.DOTALL)
_VAGUE_DATES = ("data", "time", "at")
_NEVER_GUESSED = ("text", "id", "rating")
_LISTED = 40

Found = tuple[Columns, Columns, list[str]]
"""The columns; those of them that derived ids come from, being chosen or usually named; and notes."""


class ColumnFinder:
    """Judges a dump by its first records."""

    def __init__(self, dump: str, sample: Sequence[dict[str, Any]]) -> None:
        self._dump = dump
        self._cells: dict[str, list[str]] = {}  # The filled cells of each column.
        self._lists = {column for fields in sample for column in fields if type(fields[column]) is list}
        self._found: dict[Role, list[str]] = {}

        for column, cell in (pair for fields in sample for pair in fields.items()):
            self._cells.setdefault(column, []).extend(filter(None, [as_text(cell)[:2000].strip()]))

    @property
    def _free(self) -> list[str]:
        taken = {column for columns in self._found.values() for column in columns}
        return [column for column in self._cells if column not in taken]

    def find(self, choices: dict[Role, str], kept: dict[Role, list[str]]) -> Found:
        """`choices` are the user's, and `kept` are as in the source's earlier dumps."""
        found = self._found = {role: self._chosen(role, choice) for role, choice in choices.items()}
        found |= {role: kept[role] for role in kept if role not in found and {*kept[role]} <= {*self._free}}
        unsettled = [role for role in ROLES if role not in found]

        declared = export.columns if (export := export_with(self._cells)) else Columns()
        for role in unsettled:
            found[role] = self._text(declared.of(role)) if role == "text" else self._usual(role)
        digest = self._columns()

        notes = []
        for role in unsettled:
            if role == "text":
                found[role] = self._overall() + found[role]
                notes += self._note_halves()
            elif declared.of(role) and declared.of(role)[0] in self._free + found[role]:
                found[role] = declared.of(role)
            elif role != "author" and not (found[role] and self._holds(role, found[role][0])):
                notes += self._by_words(role)

        edits = [c for c in self._free if names.states(c, "updated") and self._holds("date", c)]
        columns = replace(self._columns(), updated=min(edits, key=len, default=None))
        in_link = declared.id_in_link and columns.id == declared.id and "id" not in choices
        return replace(columns, id_in_link=in_link), digest, notes

    def _columns(self) -> Columns:
        parts: Any = {role: columns[0] for role, columns in self._found.items() if columns}
        return Columns(**parts | {"text": tuple(self._found["text"])})

    def _chosen(self, role: Role, choice: str) -> list[str]:
        if choice in self._cells:
            return [choice]
        if role != "text" and choice.lower() in ("none", ""):
            return []
        if role == "text" and "+" in choice:
            return [column for part in choice.split("+") for column in self._chosen(role, part.strip())]

        for spelling in (names.words_of, names.key_of):
            alike = [column for column in self._cells if spelling(column) == spelling(choice)]
            if len(alike) == 1:
                return alike
        raise ReviewmillError(self._advice(f"{self._dump} has no column called {choice}", role))

    def _text(self, declared: list[str]) -> list[str]:
        cells = self._cells
        texts = [column for column in self._free if self._holds("text", column) or not cells[column]]
        named = [column for column in texts if names.rank_of(column, "text") is not None]
        sure = list(filter(names.is_sure_text, named))
        if declared and (declared[0] in self._cells or not sure):  # A page of bare ratings may leave it out.
            return declared
        if sure:
            return self._unrivalled(sure)
        if halves := self._halves(names.usual_side, texts) or self._best(named, "text"):
            return halves

        filled = [column for column in texts if self._cells[column] and column not in self._lists]
        prose = self._prose(filled)
        worded = [c for c in filled if names.states(c, "text") and self._length(c) >= 2]
        halves = self._halves(names.side_of, [column for column in filled if self._length(column) > 1])
        if len(set(map(names.side_of, halves))) == 2:
            return halves
        terse = [c for c in self._free if names.is_sure_text(c) and not any(map(_NOT_TEXT.match, cells[c]))]
        rivals = [column for column in worded if column in prose] or prose + worded or terse
        if not rivals:
            raise NoReviewsError(self._advice(f"No column of {self._dump} holds a review's text", "text"))
        return self._one_of(rivals, "text")

    def _unrivalled(self, columns: list[str]) -> list[str]:
        """The best-named text, unless its name is a general one and another such column says more."""
        (best,) = self._best(columns, "text")
        general = [c for c in columns if names.key_of(c) in names.GENERAL_TEXTS and c not in self._lists]
        if best not in general or len(general) == 1:
            return [best]
        words = {column: sum(map(_word_count, self._cells[column])) for column in general}
        rivals = [c for c in general if words[c] >= words[best] and self._cells[c] != self._cells[best]]
        return self._one_of([best, *rivals], "text")

    def _halves(self, side_of: Callable[[str], str | None], columns: list[str]) -> list[str]:
        return [column for side in ("pros", "cons") for column in columns if side_of(column) == side]

    def _overall(self) -> list[str]:
        """The verdict that some sites ask for beside pros and cons."""
        verdicts = (c for c in self._free if names.says(c, "overall|general") and self._holds("text", c))
        return [c for c in verdicts if self._length(c) >= 3 and all(map(names.side_of, self._found["text"]))]

    def _note_halves(self) -> list[str]:
        halves = [c for c in self._halves(names.usual_side, self._free) if self._holds("text", c)]
        joined = " + ".join(self._found["text"] + halves)
        note = f"There is also text in {listed(halves)}. To read it, pass --text-column {joined!r}."
        return [note] if halves else []

    def _prose(self, columns: list[str]) -> list[str]:
        """The columns whose cells read like sentences."""
        unclaimed = list(filter(names.is_unclaimed, columns))
        if len(self._cells) == 1:
            return unclaimed
        lengths = {column: self._length(column) for column in unclaimed if not self._holds("date", column)}
        return [column for column, words in lengths.items() if words >= max(3, max(lengths.values()) / 3)]

    def _usual(self, role: Role) -> list[str]:
        named = [column for column in self._free if names.rank_of(column, role) is not None]
        if role not in ("rating", "date"):  # Scrapers of Google Maps give the place's title.
            return self._best([c for c in named if c != "title" or "placeId" not in self._cells], role)

        readable = [column for column in named if self._holds(role, column)]
        blank = [column for column in named if not self._cells[column]]
        others = blank if role == "rating" else [c for c in named if names.key_of(c) not in _VAGUE_DATES]
        if readable or others:
            return self._best(readable or others, role)

        plain = [c for c in self._free if self._is_spelled(role, c) and names.is_unclaimed(c)]
        plain = [column for column in plain if not re.search("(?i)help|vote", column)]
        return plain if len(plain) == 1 else []

    def _by_words(self, role: Role) -> list[str]:
        """Take the one column whose words and values leave no doubt. Otherwise say which might do."""
        likely = [c for c in self._free if names.suggests(c, role) or (role, c) == ("product", OUTER_KEY)]
        likely = [c for c in likely if self._holds(role, c) and names.rank_of(c, role) is None]
        sure = [column for column in likely if names.states(column, role) or column == OUTER_KEY]
        for words in ("reviews?|overall", "id|created|posted|published|submitted|written"):
            sure = [column for column in sure if names.says(column, words)] or sure

        if len(sure) == 1:
            self._found[role] = sure
        elif likely:
            return [f"No {role} was found, but it may be in {listed(likely)}. Name it with --{role}-column."]
        return []

    def _best(self, columns: list[str], role: Role) -> list[str]:
        """The column with the surest name. Values settle a tie, or else the user must."""
        ranks = {column: names.rank_of(column, role) or 0 for column in columns}
        tied = [column for column in columns if ranks[column] == min(ranks.values())]
        tied = [column for column in tied if self._cells[column]] or tied[:1]
        if role == "text":
            tied = [c for c in tied if any(_word_count(cell) > 2 for cell in self._cells[c])] or tied

        values = {tuple(map(parse_rating if role == "rating" else str, self._cells[c])) for c in tied}
        return self._one_of(tied, role) if len(values) > 1 and role in _NEVER_GUESSED else sorted(tied)[:1]

    def _holds(self, role: Role, column: str) -> bool:
        """Whether a column's values could be those of a role."""
        cells = self._cells[column][:50]
        if role == "date":
            return sum(len(cell) <= 80 and bool(parse_date(cell, None)) for cell in cells) > len(cells) / 2
        if role == "rating":
            return sum(bool(r and r.value <= 100) for r in map(parse_rating, cells)) > len(cells) / 5
        if role in ("text", "title"):
            words = [cell for cell in cells if not _NOT_TEXT.match(cell) and not parse_rating(cell)]
            return len(words) > len(cells) / 2 or any(_word_count(cell) > 1 for cell in words)
        if role == "id" and names.rank_of(column, role) is None:
            return len(set(cells)) > 0.9 * len(cells)
        return bool(cells) and not {*cells} <= {"True", "False", "true", "false"}

    def _is_spelled(self, role: Role, column: str) -> bool:
        """Whether the values alone show it: written dates, or ratings such as `4 out of 5`."""
        cells = self._cells[column]
        if role == "date":
            return self._holds(role, column) and not all(len(c) > 40 or _NOT_TEXT.match(c) for c in cells)
        asked = _ASKS_FOR_A_RATING.search(column)
        return bool(cells) and all(r and (r.scale == 5 or asked) for r in map(parse_rating, cells))

    def _length(self, column: str) -> float:
        return fmean(map(_word_count, self._cells[column]))

    def _one_of(self, columns: list[str], role: Role) -> list[str]:
        if len(columns) > 1:
            doubt = f"In {self._dump}, any of the columns {listed(columns)} could be the review's {role}"
            raise ReviewmillError(f"{doubt}. Name the right one with --{role}-column.")
        return columns

    def _advice(self, cause: str, role: Role) -> str:
        return f"{cause}. Its columns are {listed([*self._cells])}. Name the right one with --{role}-column."


def _word_count(text: str) -> int:
    """Counts two characters as a word in the scripts that use no spaces."""
    return len(text.split()) + len(re.findall(r"[\u0e00-\u0e7f\u3040-\u9fff]{2}", text))


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(repr(name[:60]) for name in names[:_LISTED]) + more
