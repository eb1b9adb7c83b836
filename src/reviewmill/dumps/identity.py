"""Giving each review of a dump an id that no other has, in flat memory."""

import hashlib
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, NamedTuple

import orjson

from reviewmill.dumps.cleaning import as_text, storable
from reviewmill.dumps.limits import ID_LIMIT
from reviewmill.errors import ReviewmillError

_ROUNDED = re.compile(r"\d[.,]\d+[eE]\+\d\d")
_PLACEHOLDERS = ("", "-", "0", "#n/a", "n/a", "na", "nan", "none", "null", "\\n")
_ENOUGH_TO_TRUST = 20


def clean_id(cell: Any) -> str:
    """An id as text of a length that a database can index."""
    text = storable(as_text(cell)).strip()
    if len(text) <= ID_LIMIT:
        return text
    digest = hashlib.sha256(text.encode()).hexdigest()[:32]
    return f"{text[: ID_LIMIT - len(digest) - 1]}~{digest}"


def given_id(cell: Any) -> str:
    """A review's id, or nothing if a spreadsheet has rounded it to the likes of 1.23457E+18."""
    text = clean_id(cell)
    return "" if "+" in text and _ROUNDED.fullmatch(text) else text


def derived_id(text: str, title: str, product: str, moment: datetime | None, author: str) -> str:
    """The id of a review that has none. Stored reviews depend on this staying as it is."""
    parts = (text, title, product, f"{moment.timestamp():.0f}" if moment else "", author)
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:24]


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

    def number(self, ids: Sequence[str]) -> list[str]:
        """The ids, with -2 after one that was seen once before, and so on."""
        if not ids:
            return []

        with _scratch_space():
            query = (
                "INSERT INTO seen SELECT value, 1 FROM json_each(?) WHERE true "
                "ON CONFLICT DO UPDATE SET times = times + 1 RETURNING id, times"
            )
            counted = self._database.execute(query, [orjson.dumps(ids).decode()]).fetchall()

        ranks: dict[str, list[int]] = {}
        for repeated, times in sorted((pair for pair in counted if pair[1] > 1), reverse=True):
            ranks.setdefault(repeated, []).append(times)

        # The last of equal ids takes the highest rank, which leaves a first sighting with none.
        numbered = [f"{id_}-{ranks[id_].pop(0)}" if ranks.get(id_) else id_ for id_ in reversed(ids)]
        return numbered[::-1]

    def close(self) -> None:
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
        undated = datetime.min.replace(tzinfo=UTC)
        self._database.create_function("moment", 1, lambda cell: (read_date(cell) or undated).timestamp())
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
