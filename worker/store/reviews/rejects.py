"""Rows that could not be read, and which of them may hold a forgotten review."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby

import sqlalchemy as sa

from reviewmill.dumps import Reject
from reviewmill.dumps.cleaning import clean_text
from reviewmill.schema.ledger import loads, rejects
from reviewmill.worker.store.bulk import among, insert_rows
from reviewmill.worker.store.reviews import forgotten
from reviewmill.worker.store.reviews.versions import digest_of

PASSAGE_WORDS = 8
"""A row that shares so many words in a row with a review, or a whole shorter line, may be that review."""
FEWEST_CUT_WORDS = 2
LONG_ID = 5
"""An id of this length, with a digit in it, is not a rating or a count by chance."""

_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")
_DATE_OR_DECIMAL = re.compile(r"\d{1,4}([-/.:T]\d{1,4})+Z?")
_CLOSES_A_QUOTE = re.compile(r'[^"]*[^",;|\t]"([,;|\t]|$)')


class Traces:
    """What gives some reviews away in a row that could not be split: their ids, and their words."""

    def __init__(self, review_ids: Collection[str], texts: Iterable[str] = ()) -> None:
        self._ids = set(review_ids)
        self._shapes = {"code", *map(_shape, self._ids)} - {"other"}
        self._long_ids = {each for each in self._ids if len(each) >= LONG_ID and _shape(each) != "word"}

        lines = [words for text in texts for line in text.splitlines() if (words := _words(line))]
        self._passages = {each for words in lines for each in _runs(words, min(len(words), PASSAGE_WORDS))}
        self._lengths = set(map(len, self._passages))
        self._openings = {words[:end] for words in lines for end in range(FEWEST_CUT_WORDS, PASSAGE_WORDS)}

    def positions_in(self, rows: Mapping[int, Reject]) -> set[int]:
        """The rows of one dump that may be theirs, with the further lines of such a row."""
        found = {position for position, row in rows.items() if self._is_theirs(row)}
        for position in sorted(found):
            after = position + 1
            while after in rows and after not in found and not self._stands_alone(rows[after]):
                found.add(after)
                after += 1
        return found

    def _is_theirs(self, row: Reject) -> bool:
        if row.review_id in self._ids or not self._long_ids.isdisjoint(re.findall(r"[\w-]+", row.raw)):
            return True
        cells = re.split(r'\s*[",;|\t:}]\s*', row.raw)
        return not self._has_another_id(row) and (not self._ids.isdisjoint(cells) or self._shares_words(row))

    def _stands_alone(self, row: Reject) -> bool:
        return row.raw.startswith("{") or (self._has_another_id(row) and not self._shares_words(row))

    def _has_another_id(self, row: Reject) -> bool:
        return _shape(row.review_id or "") in self._shapes and not _CLOSES_A_QUOTE.match(row.raw)

    def _shares_words(self, row: Reject) -> bool:
        words = _words(row.raw)
        endings = (words[start:end] for end in (-1, None) for start in range(-PASSAGE_WORDS, 0))
        runs = (run for length in self._lengths for run in _runs(words, length))
        return not (self._passages.isdisjoint(runs) and self._openings.isdisjoint(endings))


def add(connection: sa.Connection, source: str, load_id: int, rows: Mapping[int, Reject]) -> None:
    """Those that were forgotten, or that name a forgotten review, are stored blank."""
    if not rows:
        return
    names = {name for row in rows.values() for name in (_name_of(row.raw), row.review_id) if name}
    kept_out = forgotten.among_ids(connection, source, names)
    review_ids = {each for each in forgotten.asked_for(connection, source) if not each.startswith("row ")}
    blank = Traces(review_ids).positions_in(rows) if review_ids else set()
    blank |= {place for place, row in rows.items() if kept_out.keys() & {_name_of(row.raw), row.review_id}}

    stored = {place: blanked(row) if place in blank else row for place, row in rows.items()}
    insert_rows(
        connection,
        rejects,
        [{"load_id": load_id, "position": place, **row._asdict()} for place, row in stored.items()],
    )


def blanked(row: Reject) -> Reject:
    return Reject(row.line, row.reason, "")


def remove(connection: sa.Connection, which_loads: sa.ColumnElement[bool]) -> int:
    return connection.execute(rejects.delete().where(_of_loads(which_loads))).rowcount


def forget_traced(connection: sa.Connection, source: str, traces: Traces) -> int:
    query = rejects.select().where(_of_loads(loads.c.source == source), rejects.c.raw != "")
    stored = connection.execute(query.order_by(rejects.c.load_id)).all()

    count = 0
    for load_id, group in groupby(stored, lambda row: row.load_id):
        rows = {row.position: Reject(row.line, row.reason, row.raw, row.review_id) for row in group}
        if positions := traces.positions_in(rows):
            these = (rejects.c.load_id == load_id) & among(connection, rejects.c.position, positions)
            count += _forget(connection, source, these, by_age=False)
    return count


def forget_aged(connection: sa.Connection, source: str, old_loads: sa.ColumnElement[bool]) -> int:
    """Remove the rows of old loads, and those that show the id of a forgotten review."""
    named = rejects.c.review_id.in_(forgotten.all_ids(source))
    these = _of_loads(loads.c.source == source) & (_of_loads(old_loads) | named)
    return _forget(connection, source, these, by_age=True)


def _forget(connection: sa.Connection, source: str, which: sa.ColumnElement[bool], *, by_age: bool) -> int:
    """Remove rows, and keep a digest of each, as the next dump may well hold it again."""
    raws = connection.scalars(rejects.delete().where(which).returning(rejects.c.raw)).all()
    forgotten.keep_out(connection, source, set(map(_name_of, raws)), by_age=by_age)
    return len(raws)


def _of_loads(which: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    return rejects.c.load_id.in_(sa.select(loads.c.id).where(which))


def _name_of(raw: str) -> str:
    """What stands for a row among the forgotten ids."""
    return f"row {digest_of((raw,)):x}"


def _shape(review_id: str) -> str:
    if len(review_id.split()) != 1 or _DATE_OR_DECIMAL.fullmatch(review_id):
        return "other"
    return "number" if review_id.isdigit() else "code" if re.search(r"\d", review_id) else "word"


def _words(text: str) -> tuple[str, ...]:
    unescaped = _ESCAPE.sub(lambda escape: chr(int(escape[1] or "20", 16)), text)
    return tuple(re.findall(r"\w+", clean_text(unescaped).casefold()))


def _runs(words: Sequence[str], length: int) -> Iterator[Sequence[str]]:
    return (words[start : start + length] for start in range(len(words) - length + 1))
