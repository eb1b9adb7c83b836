"""Giving each review of a dump an id that no other has, in flat memory."""

import hashlib
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, NamedTuple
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
    text = storable(as_text(cell)).strip()
    if len(text) <= ID_LIMIT:
        return text
    digest = hashlib.sha256(text.encode()).hexdigest()[:32]
    return f"{text[: ID_LIMIT - len(digest) - 1]}~{digest}"


def given_id(cell: Any, in_link: bool) -> str:
    """A review's id, or nothing if a spreadsheet has rounded it to the likes of 1.23457E+18."""
    if in_link:
        cell = unquote(match[1] or match[2]) if (match := _IN_LINK.search(as_text(cell))) else ""
    text = clean_id(cell)
    return "" if "+" in text and _ROUNDED.fullmatch(text) else text


def derived_id(text: str, title: str, product: str, moment: datetime | None, author: str) -> str:
    """The id of a review that has none. Stored reviews depend on this staying as it is."""
    parts = (text, title, product, f"{_seconds(moment):.0f}" if moment else "", author)
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:24]


def _seconds(moment: datetime | None) -> float:
    return datetime.combine(moment, moment.time(), moment.tzinfo or UTC).timestamp() if moment else 0


@contextmanager
def _scratch_space() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise ReviewmillError(
            f"A temporary file could not be written ({error}). Free some space, or point TMPDIR elsewhere."
        ) from error


def _scratch_database(schema: str) -> sqlite3.Connection:
    """A database that spills from memory into a nameless file, which goes when it is closed."""
    database = sqlite3.connect("", check_same_thread=False)
    database.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000; {schema}")
    return database


class Ranks:
    """Tells apart reviews that are equal in all that their derived id comes from."""

    def __init__(self) -> None:
        self._database = _scratch_database("CREATE TABLE seen (id PRIMARY KEY, times) WITHOUT ROWID")

    def tell_apart(self, items: Sequence[Item]) -> Iterator[Item]:
        """The items, with -2 after a digest that was seen once before, and so on."""
        rows = [item for item in items if isinstance(item, Row)]
        digests = [row.review_id for row in rows if row.derived] + [
            row.former_id for row in rows if row.former_id
        ]
        query = (
            "INSERT INTO seen SELECT value, 1 FROM json_each(?) WHERE true "
            "ON CONFLICT DO UPDATE SET times = times + 1 RETURNING id, times"
        )
        with _scratch_space():
            counted = self._database.execute(query, [orjson.dumps(digests).decode()]).fetchall()

        ranks: dict[str | None, list[str]] = {}
        repeated = {digest for digest, times in counted if times > 1}
        for digest, times in sorted(pair for pair in counted if pair[0] in repeated):
            ranks.setdefault(digest, []).append(f"{digest}-{times}" if times > 1 else digest)

        for item in items:
            if ranks and isinstance(item, Row):
                if item.derived and item.review_id in ranks:
                    item = item._replace(review_id=ranks[item.review_id].pop(0))
                if item.former_id in ranks:
                    item = item._replace(former_id=ranks[item.former_id].pop(0))
            yield item

    def __del__(self) -> None:
        self._database.close()


Sighting = tuple[int, int, str, int, str]
"""A row that carries an id: its position, its line, the id, a hash of its text, and its date as written."""


class Superseded(NamedTuple):
    """A row whose id belongs to another row."""

    position: int
    by_line: int
    same_text: bool
    placeholder: bool
    """The id is the likes of `null`, so the rows that share it have none."""


class IdSurvey:
    """Finds the ids that a dump gives more than once."""

    def __init__(self) -> None:
        self._database = _scratch_database(
            "CREATE TABLE sightings (position INTEGER PRIMARY KEY, line, id, text_hash, date);"
            "CREATE TABLE repeats (position INTEGER PRIMARY KEY, by_line, same_text, placeholder, stands)"
        )

    def add(self, sightings: Iterable[Sighting]) -> None:
        with _scratch_space():
            self._database.executemany("INSERT INTO sightings VALUES (?, ?, ?, ?, ?)", sightings)

    def settle(self, read_date: Callable[[str], datetime | None]) -> None:
        """Of the rows that share an id, let the latest stand: by date, and then by place in the file."""
        self._database.create_function("moment", 1, lambda cell: _seconds(read_date(cell)))
        with _scratch_space():
            self._database.execute(
                """
                INSERT INTO repeats
                SELECT position, first_value(line) OVER same_id,
                       text_hash = first_value(text_hash) OVER same_id,
                       lower(id) IN (SELECT value FROM json_each(?)), row_number() OVER same_id = 1
                FROM sightings
                WHERE id IN (SELECT id FROM sightings GROUP BY id HAVING count(*) > 1)
                WINDOW same_id AS (PARTITION BY id ORDER BY moment(date) DESC, position DESC)
                """,
                [orjson.dumps(_PLACEHOLDERS).decode()],
            )

    def identifies_reviews(self) -> bool:
        """Whether the ids are unique, but for rows that a scraper fetched twice."""
        repeats, different = self._database.execute(
            "SELECT count(*), total(NOT same_text) FROM repeats WHERE NOT stands"
        ).fetchone()
        (sightings,) = self._database.execute("SELECT count(*) FROM sightings").fetchone()
        return not repeats or (not different and sightings - repeats >= _ENOUGH_TO_TRUST)

    def superseded(self) -> Iterator[Superseded]:
        """In the order of the file."""
        query = (
            "SELECT position, by_line, same_text, placeholder FROM repeats WHERE placeholder OR NOT stands"
        )
        return map(Superseded._make, self._database.execute(query + " ORDER BY position"))

    def __del__(self) -> None:
        self._database.close()
