"""Giving each review of a dump an id that no other has, in flat memory."""

import hashlib
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

import orjson

from reviewmill.dumps.cleaning import as_text, storable
from reviewmill.dumps.limits import ID_LIMIT
from reviewmill.dumps.rows import Item, Row
from reviewmill.errors import ReviewmillError

_ROUNDED = re.compile(r"\d[.,]\d+[eE]\+\d\d")
_PLACEHOLDERS = ("", "-", "0", "#n/a", "n/a", "na", "nan", "none", "null", "\\n")
_IN_LINK = re.compile(r"reviewid=([^&#]+)|ReviewPlace:id=([^&#]+)$", re.IGNORECASE)
_ENOUGH_TO_TRUST = 20


def clean_id(cell: Any) -> str:
    """An id as text of a length that a database can index."""
    text = (cell if type(cell) is str and cell.isprintable() else storable(as_text(cell))).strip()
    if len(text) <= ID_LIMIT:
        return text
    return f"{text[: ID_LIMIT - 33]}~{hashlib.sha256(text.encode()).hexdigest()[:32]}"


def given_id(cell: Any, in_link: bool) -> str:
    """A review's id, or nothing if a spreadsheet has rounded it to the likes of 1.23457E+18."""
    if in_link:
        cell = unquote(match[1] or match[2]) if (match := _IN_LINK.search(as_text(cell))) else ""
    if (text := clean_id(cell)).endswith(".0") and text[:-2].isdecimal():
        return text[:-2]  # As pandas writes a column of numbers once one of them is missing.
    return "" if "+" in text and _ROUNDED.fullmatch(text) else text


def derived_id(text: str, title: str, product: str, moment: datetime | None, author: str) -> str:
    """The id of a review that has none. Stored reviews depend on this staying as it is."""
    seconds = round(_seconds(moment)) if moment else ""
    return hashlib.sha256(f"{text}\0{title}\0{product}\0{seconds}\0{author}".encode()).hexdigest()[:24]


def _seconds(moment: datetime | None) -> float:
    return datetime.combine(moment, moment.time(), moment.tzinfo or UTC).timestamp() if moment else 0


class _Scratch:
    """A database that spills from memory into a nameless file, which goes with it."""

    def __init__(self, schema: str) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000; {schema}")

    def _run(self, query: str, values: Any, many: bool = False) -> sqlite3.Cursor:
        try:
            return (self._database.executemany if many else self._database.execute)(query, values)
        except sqlite3.OperationalError as error:
            remedy = "Free some space, or point TMPDIR elsewhere"
            raise ReviewmillError(f"A temporary file could not be written ({error}). {remedy}.") from error

    def __del__(self) -> None:
        self._database.close()


class Ranks(_Scratch):
    """Tells apart reviews that are equal in all that their derived id comes from."""

    def __init__(self) -> None:
        super().__init__("CREATE TABLE seen (id PRIMARY KEY, times) WITHOUT ROWID")

    def tell_apart(self, items: list[Item]) -> list[Item]:
        """The items, with -2 after a digest that was seen once before, and so on."""
        rows = [item for item in items if type(item) is Row]
        digests = [row.review_id for row in rows if row.derived]
        digests += [row.former_id for row in rows if row.former_id]
        query = "INSERT INTO seen SELECT value, 1 FROM json_each(?) WHERE true "
        query += "ON CONFLICT DO UPDATE SET times = times + 1 RETURNING id, times"
        counted = self._run(query, [orjson.dumps(digests).decode()]).fetchall()

        ranks: dict[str | None, list[str]] = {digest: [] for digest, times in counted if times > 1}
        for digest, times in sorted(pair for pair in counted if pair[0] in ranks):
            ranks[digest].append(f"{digest}-{times}" if times > 1 else digest)
        for place, item in enumerate(items if ranks else ()):
            if type(item) is Row and item.derived and item.review_id in ranks:
                items[place] = item = item._replace(review_id=ranks[item.review_id].pop(0))
            if type(item) is Row and item.former_id in ranks:
                items[place] = item._replace(former_id=ranks[item.former_id].pop(0))
        return items


class IdSurvey(_Scratch):
    """Finds the ids that a dump gives more than once."""

    def __init__(self) -> None:
        super().__init__("CREATE TABLE seen (position INTEGER PRIMARY KEY, line, id, text_hash, date)")

    def add(self, rows: Iterable[tuple[int, int, str, int, str]]) -> None:
        self._run("INSERT INTO seen VALUES (?, ?, ?, ?, ?)", rows, many=True)

    def settle(self, read_date: Callable[[str], datetime | None]) -> None:
        """Of the rows that share an id, let the latest stand: by date, and then by place in the file."""
        self._database.create_function("moment", 1, lambda cell: _seconds(read_date(cell)))
        query = """
            CREATE TABLE repeats AS
            SELECT position, first_value(line) OVER same_id AS by_line,
                   text_hash = first_value(text_hash) OVER same_id AS same_text,
                   lower(id) IN (SELECT value FROM json_each(?)) AS placeholder,
                   row_number() OVER same_id = 1 AS stands
            FROM seen WHERE id IN (SELECT id FROM seen GROUP BY id HAVING count(*) > 1)
            WINDOW same_id AS (PARTITION BY id ORDER BY moment(date) DESC, position DESC)"""
        self._run(query, [orjson.dumps(_PLACEHOLDERS).decode()])

    def identifies_reviews(self) -> bool:
        """Whether the ids are unique, but for rows that a scraper fetched twice."""
        counts = "count(*), total(NOT same_text), (SELECT count(*) FROM seen)"
        repeats, different, rows = self._run(f"SELECT {counts} FROM repeats WHERE NOT stands", []).fetchone()
        return not repeats or (not different and rows - repeats >= _ENOUGH_TO_TRUST)

    def superseded(self) -> Iterator[tuple[int, int, bool, bool]]:
        """The position, `by_line`, `same_text` and `placeholder` of each row whose id is not its own."""
        columns = "position, by_line, same_text, placeholder"
        return self._run(f"SELECT {columns} FROM repeats WHERE placeholder OR NOT stands ORDER BY 1", [])
