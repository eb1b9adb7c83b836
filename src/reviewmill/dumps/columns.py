"""Deciding which column holds which part of a review: by the user's choice, then names, then values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from reviewmill.dumps import names
from reviewmill.dumps.cleaning import as_text, storable
from reviewmill.dumps.dates import parse_date
from reviewmill.dumps.files import NoReviewsError
from reviewmill.dumps.names import ROLES, Role
from reviewmill.dumps.ratings import parse_rating
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DumpSettings

# Words which say that a column is about something other than the review itself.
_ABOUT_SOMETHING_ELSE = re.compile(
    r"\b(repl(y|ies|ied)|respon\w+|answer\w*|owner|developer|scrap\w+|crawl\w*|export\w*|fetch\w*|load\w*|"
    r"collect\w+|extract\w+|retriev\w+|ingest\w*|sync\w*|import\w*|updated?|modified|added|seen|run|snapshot|"
    r"stay\w*|visit\w*|travel\w*|order\w*|purchas\w+|release\w*|birth\w*|join\w*|since|average|avg|total|"
    r"name|title|summary|address|url|link|categor\w+|tags?|price|error|product|item)\b"
)
_ASKS_FOR_A_RATING = re.compile(r"\byou rate\b|\bhow many stars\b|\byour .*rating\b", re.IGNORECASE)
_TOTALS = re.compile(r"(grand )?totals?:?|sum|average", re.IGNORECASE)
_LISTED = 40


@dataclass(frozen=True)
class Columns:
    """The column for each role. Several text columns are joined."""

    text: tuple[str, ...] = ()
    id: str | None = None
    rating: str | None = None
    date: str | None = None
    product: str | None = None
    title: str | None = None
    author: str | None = None

    def holds_totals(self, fields: dict[str, Any]) -> bool:
        """Whether a row is the one that a spreadsheet puts under its table."""
        if any(map(fields.get, self.text)):
            return False
        return bool(_TOTALS.fullmatch(next(filter(None, map(as_text, fields.values())), "").strip()))

    def mapping(self) -> dict[str, str]:
        found = {role: " + ".join(self.text) if role == "text" else getattr(self, role) for role in ROLES}
        return {role: storable(column) for role, column in found.items() if column}


def find_columns(dump: str, sample: Sequence[dict[str, Any]], settings: DumpSettings) -> Columns:
    """The columns of a dump, judged by its first records."""
    return _Finder(dump, sample).find(names.chosen_columns(settings)) if sample else Columns()


class _Finder:
    def __init__(self, dump: str, sample: Sequence[dict[str, Any]]) -> None:
        self._dump = dump
        self._free: dict[str, list[str]] = {}
        """The filled cells of each column that has no role yet."""
        self._lists: set[str] = set()

        for fields in sample:
            for column, cell in fields.items():
                cells = self._free.setdefault(column, [])
                if isinstance(cell, list):
                    self._lists.add(column)
                if text := as_text(cell)[:2000].strip():
                    cells.append(text)
        self._all = list(self._free)

    def find(self, choices: dict[Role, str]) -> Columns:
        found = {role: self._chosen(role, choice) for role, choice in choices.items()}
        self._take([column for columns in found.values() for column in columns])

        for role in ROLES:
            if role not in found:
                found[role] = self._take(self._text() if role == "text" else self._other(role))

        others = {role: columns[0] for role, columns in found.items() if columns and role != "text"}
        return Columns(text=tuple(found["text"]), **others)

    def _take(self, columns: list[str]) -> list[str]:
        for column in columns:
            self._free.pop(column, None)
        return columns

    def _chosen(self, role: Role, choice: str) -> list[str]:
        if choice in self._all:
            return [choice]
        if role != "text" and choice.lower() in ("none", ""):
            return []
        if role == "text" and "+" in choice:
            return [column for part in choice.split("+") for column in self._chosen(role, part.strip())]

        for spelling in (names.words_of, names.key_of):
            alike = [column for column in self._all if spelling(column) == spelling(choice)]
            if len(alike) == 1:
                return alike
        raise ReviewmillError(
            f"{self._dump} has no column called {choice}. Its columns are {_listed(self._all)}. "
            f"Name one of them with --{role}-column."
        )

    def _text(self) -> list[str]:
        named = self._named("text")
        worded = [column for column in named if not self._is_numeric(column)]
        sure = [column for column in worded if not names.is_vague_text(column)]
        if sure:
            return self._unrivalled(sure)
        if halves := self._halves():
            return halves
        if worded:
            return self._best(worded, "text")
        if prose := self._prose():
            return prose
        if named:
            return self._best(named, "text")
        raise NoReviewsError(
            f"No column of {self._dump} looks like a review's text. Its columns are {_listed(self._all)}. "
            "Name the right one with --text-column."
        )

    def _unrivalled(self, columns: list[str]) -> list[str]:
        """The best-named text, unless its name is a general one and another such column says more."""
        (best,) = self._best(columns, "text")
        general = [c for c in columns if names.is_general_text(c) and c not in self._lists]
        words = {column: sum(map(_word_count, self._free[column])) for column in general}
        if best in general:
            rivals = [c for c in general if words[c] >= words[best] and self._free[c] != self._free[best]]
            if rivals:
                raise self._ambiguous([best, *rivals], "text")
        return [best]

    def _halves(self) -> list[str]:
        worded = [column for column in self._free if not self._is_numeric(column)]
        return [c for half in (names.PRAISE, names.BLAME) for c in worded if names.half_of(c) in half]

    def _prose(self) -> list[str]:
        """The one column whose cells read like sentences."""
        unclaimed = [c for c in self._free if self._is_unclaimed(c) and c not in self._lists]
        if unclaimed == self._all and len(unclaimed) == 1 and not self._is_numeric(unclaimed[0]):
            return unclaimed

        lengths = {
            column: fmean(map(_word_count, cells))
            for column, cells in self._free.items()
            if cells and column in unclaimed and not self._mostly_dates(column)
        }
        longest = max(lengths.values(), default=0)
        rivals = [column for column, words in lengths.items() if words >= max(3, longest / 3)]
        if len(rivals) > 1:
            raise self._ambiguous(rivals, "text")
        return rivals

    def _other(self, role: Role) -> list[str]:
        named = self._named(role)
        if role == "rating":
            readable = [column for column in named if any(map(parse_rating, self._free[column]))]
            return self._best(readable or named, role) or self._only(self._spelled_ratings())
        if role == "date":
            readable = [column for column in named if self._mostly_dates(column)]
            named = [column for column in named if names.key_of(column) not in ("data", "time", "at")]
            return self._best(readable or named, role) or self._only(self._written_dates())
        if role == "title" and "placeId" in self._all:  # Scrapers of Google Maps give the place's title.
            named = [column for column in named if column != "title"]
        return self._best(named, role)

    def _named(self, role: Role) -> list[str]:
        return [column for column in self._free if names.rank_of(column, role) is not None]

    def _best(self, columns: list[str], role: Role) -> list[str]:
        """The column with the surest name. Values settle a tie, or else the user must."""
        ranks = {column: names.rank_of(column, role) or 0 for column in columns}
        tied = [column for column in columns if ranks[column] == min(ranks.values())]
        tied = [column for column in tied if self._free[column]] or tied[:1]
        if role == "text":
            tied = [c for c in tied if any(_word_count(cell) > 2 for cell in self._free[c])] or tied

        readings = {tuple(map(parse_rating if role == "rating" else str, self._free[c])) for c in tied}
        if len(readings) > 1 and role in ("text", "id", "rating"):
            raise self._ambiguous(tied, role)
        return sorted(tied)[:1]

    def _spelled_ratings(self) -> list[str]:
        """Columns of nothing but ratings such as `4 out of 5`, or of answers to "How would you rate us?"."""
        return [
            column
            for column, cells in self._free.items()
            if cells
            and all(
                r and (r.scale == 5 or _ASKS_FOR_A_RATING.search(column)) for r in map(parse_rating, cells)
            )
        ]

    def _written_dates(self) -> list[str]:
        worded = (column for column in self._free if not self._is_numeric(column))
        return [column for column in worded if self._mostly_dates(column, longest=40)]

    def _only(self, columns: list[str]) -> list[str]:
        columns = [c for c in columns if self._is_unclaimed(c) and not re.search("(?i)help|vote", c)]
        return columns if len(columns) == 1 else []

    def _is_unclaimed(self, column: str) -> bool:
        return not names.roles_of(column) and not _ABOUT_SOMETHING_ELSE.search(
            " ".join(names.words_of(column))
        )

    def _is_numeric(self, column: str) -> bool:
        cells = self._free[column]
        return bool(cells) and all(
            re.fullmatch(r"[+-]?\d+([.,]\d+)?|True|False", c) or parse_rating(c) for c in cells
        )

    def _mostly_dates(self, column: str, longest: int = 80) -> bool:
        cells = self._free[column][:50]
        return sum(len(cell) <= longest and bool(parse_date(cell, None)) for cell in cells) > len(cells) / 2

    def _ambiguous(self, columns: list[str], role: Role) -> ReviewmillError:
        return ReviewmillError(
            f"In {self._dump}, any of the columns {_listed(columns)} could be the review's {role}. "
            f"Name the right one with --{role}-column."
        )


def _word_count(text: str) -> int:
    """Counts two characters as a word in the scripts that use no spaces."""
    return len(text.split()) + len(re.findall(r"[\u0e00-\u0e7f\u3040-\u9fff]{2}", text))


def _listed(columns: list[str]) -> str:
    more = f" and {len(columns) - _LISTED} more" if len(columns) > _LISTED else ""
    return ", ".join(repr(column[:60]) for column in columns[:_LISTED]) + more
