"""The reviews in scope, as arrays with a place for each, and the names that they come under.

Columns are fetched as one string of numbers each: at a million reviews, that is ten times as quick as rows.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from reviewmill.insights.scope import Scope
from reviewmill.schema.base import day_of
from reviewmill.schema.ledger import reviews

Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

NEGATIVE_STARS = 2.5
"""A review with fewer stars than this is negative."""
NEGATIVE_SQL = f"coalesce(given_stars, predicted_stars) < {NEGATIVE_STARS}"
EARLIEST_DAY = date(1990, 1, 1)
"""Exports write 1970, 1900 or the year 1 for a date that they lack."""
FEWEST_REVIEWS = 20
LEAST_READ = 0.1
USUAL_OF = 100

UNREAD_STATUSES = ("skipped", "scored", "pending", "failed", "empty")

_JULIAN_DAY_OF_ORDINAL_0 = 1_721_424.5


class Reading(NamedTuple):
    """What became of some reviews. `version` is that of the analyzer that read them, if it did."""

    status: str
    language: str | None
    version: str | None


def mixes_versions(readings: Iterable[tuple[str | None, str | None]]) -> bool:
    """Of pairs of a language and a version. Each language has its own model, so only two for one count."""
    pairs = set(readings)
    return len(pairs) > len({language for language, _ in pairs})


@dataclass(frozen=True)
class Coverage:
    """How many reviews an answer rests on, and why it leaves out the others."""

    stored: int
    read: int
    copies: int
    unread: Counter[str]
    """By status, in which `scored` stands for those that only other analyzers have read."""
    languages: Counter[str]
    """Of the skipped."""
    languages_read: Counter[str]
    misdated: int
    misdated_example: tuple[str, date] | None

    @property
    def is_sliver(self) -> bool:
        return is_sliver(self.read, self.stored - self.copies - self.unread["empty"])


def is_sliver(read: int, written: int) -> bool:
    """Whether too few of the written reviews were read for a share of them to say anything of the rest."""
    return not read or read < written * (LEAST_READ if read >= FEWEST_REVIEWS else 0.5)


@dataclass(frozen=True)
class Ratings:
    """The stars that some reviews gave."""

    count: int
    stars: float

    @property
    def mean(self) -> float | None:
        return self.stars / self.count if self.count else None

    def __sub__(self, other: "Ratings") -> "Ratings":
        return Ratings(self.count - other.count, self.stars - other.stars)


@dataclass(frozen=True)
class Labels:
    """Pairs of a name and a review's place, in order. A review that names a thing three times counts once."""

    names: Sequence[str]
    indexes: Integers
    places: Integers

    def counts(self, among: Mask) -> Integers:
        return np.bincount(self.indexes[among[self.places]], minlength=len(self.names))

    def places_of(self, index: int) -> Integers:
        return self.places[slice(*np.searchsorted(self.indexes, [index, index + 1]))]

    def within(self, name: str, among: Mask) -> Integers:
        places = self.places_of(self.names.index(name))
        return places[among[places]]

    def commonest(self, among: Mask, limit: int) -> list[tuple[str, int]]:
        counts = self.counts(among)
        return [
            (self.names[i], int(counts[i])) for i in np.argsort(-counts, kind="stable")[:limit] if counts[i]
        ]


@dataclass(frozen=True)
class Corpus:
    """Of several copies of a review, only the first in scope is here."""

    scope: Scope
    keys: Integers
    days: Integers
    """As ordinals. 0 stands for no date, or an impossible one."""
    stars: NDArray[np.float64]
    """Those given, or else those read from the text, or else NaN."""
    rated: Mask
    written: Mask
    read: Mask
    unfinished: Mask
    readings: Sequence[Reading]
    reading_of: Integers
    """Each review's place in `readings`."""
    coverage: Coverage

    @cached_property
    def has_stars(self) -> Mask:
        return ~np.isnan(self.stars)

    @cached_property
    def negative(self) -> Mask:
        return self.stars < NEGATIVE_STARS

    @cached_property
    def span(self) -> tuple[date, date] | None:
        days = self.days[self.days > 0]
        return (date.fromordinal(days.min()), date.fromordinal(days.max())) if days.size else None

    def mixes_versions(self, among: Mask) -> bool:
        """A language that was skipped by one model and read by another counts too."""
        present = compress(self.readings, np.bincount(self.reading_of[among]))
        return mixes_versions(
            (each.language, each.version)
            for each in present
            if each.version or (each.status == "skipped" and each.language)
        )

    def between(self, since: date, until: date) -> Mask:
        return (self.days >= since.toordinal()) & (self.days <= until.toordinal())

    def only(self, places: Integers) -> Mask:
        mask = np.zeros(len(self.keys), bool)
        mask[places] = True
        return mask

    def ratings(self, among: Mask | Integers) -> Ratings:
        given = self.stars[among][self.rated[among]]
        return Ratings(len(given), float(given.sum()))

    def labels(self, groups: Sequence[tuple[str, Integers]]) -> Labels:
        """From each name's review keys. Names are sorted here, so that both databases break ties alike."""
        groups = sorted(groups, key=lambda group: group[0])
        indexes = np.repeat(np.arange(len(groups)), [len(keys) for _, keys in groups])
        places, found = _find(self.keys, _joined([keys for _, keys in groups]))

        pairs = np.sort(indexes[found] << 32 | places[found])
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        return Labels([name for name, _ in groups], pairs >> 32, pairs & (2**32 - 1))


def today() -> date:
    return datetime.now(UTC).date()


def read_corpus(
    connection: sa.Connection, scope: Scope, version: sa.ColumnElement[Any], waiting: Integers
) -> Corpus:
    """`version` is null unless a review was read. Those `waiting` were, but are not grouped yet."""
    keys, days, given, predicted = _read_columns(connection, scope)

    # A day's grace is for zones ahead of UTC.
    impossible = (days != 0) & ((days < EARLIEST_DAY.toordinal()) | (days > today().toordinal() + 1))
    misdated, days[impossible] = np.sort(keys[impossible]), 0
    order = np.argsort(keys, kind="stable")
    if scope.since or scope.until:
        order = order[~impossible[order]]

    stored = len(order)
    order = order[~_copies(connection, keys[order])]
    keys, days, given, predicted = keys[order], days[order], given[order], predicted[order]
    readings, reading_of = _readings(connection, scope, version, keys)
    statuses = {
        status: np.array([each.status == status and not each.version for each in readings])[reading_of]
        for status in UNREAD_STATUSES
    }
    statuses["pending"] |= _among(keys, waiting)
    read = ~np.logical_or.reduce(list(statuses.values()))
    return Corpus(
        scope=scope,
        keys=keys,
        days=days,
        stars=np.select([given > 0, predicted > 0], [given / 1000, predicted], np.nan),
        rated=given > 0,
        written=~statuses["empty"],
        read=read,
        unfinished=statuses["pending"] | statuses["failed"],
        readings=readings,
        reading_of=reading_of,
        coverage=Coverage(
            stored=stored,
            read=int(read.sum()),
            copies=stored - len(keys),
            unread=Counter({status: int(mask.sum()) for status, mask in statuses.items()}),
            languages=_by_language(readings, reading_of[statuses["skipped"]]),
            languages_read=_by_language(readings, reading_of[read]),
            misdated=len(misdated),
            misdated_example=_identify(connection, int(misdated[0])) if len(misdated) else None,
        ),
    )


def keys_by(connection: sa.Connection, query: sa.Select[Any, int]) -> list[tuple[Any, Integers]]:
    """Group a query's second column, of review keys, by its first."""
    name, key = query.selected_columns
    grouped = query.with_only_columns(name, _listed(key)).group_by(name)
    return [(value, _parsed(keys)) for value, keys in connection.execute(grouped)]


def read_keys(connection: sa.Connection, query: sa.Select[int]) -> Integers:
    [key] = query.selected_columns
    return _parsed(connection.scalar(query.with_only_columns(_listed(key))))


def _read_columns(connection: sa.Connection, scope: Scope) -> tuple[Integers, Integers, Integers, Integers]:
    """Each review's key, day, rating in thousandths of a star, and predicted stars, with 0 for none.

    The last three come as the digits of one number, since each string costs as much as the scan itself.
    """
    digits = (
        sa.cast(sa.func.coalesce(_ordinal(connection, reviews.c.reviewed_at), 0), sa.BigInteger) * 100_000
        + sa.func.coalesce(sa.cast(reviews.c.given_stars * 1000, sa.Integer), 0) * 10
        + sa.func.coalesce(reviews.c.predicted_stars, 0)
    )
    query = sa.select(_listed(reviews.c.review_key), _listed(digits)).where(*scope.conditions())
    keys, numbers = map(_parsed, connection.execute(query).one())
    return keys, numbers // 100_000, numbers // 10 % 10_000, numbers % 10


def _listed(column: sa.ColumnElement[Any]) -> sa.ColumnElement[str]:
    return sa.func.aggregate_strings(sa.cast(column, sa.Text), ",")


def _parsed(numbers: str | None) -> Integers:
    return np.fromstring(numbers or "", np.int64, sep=",")


def _joined(arrays: Sequence[Integers]) -> Integers:
    return np.concatenate([np.zeros(0, np.int64), *arrays])


def _ordinal(connection: sa.Connection, time: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    if connection.dialect.name == "sqlite":
        return sa.cast(sa.func.julianday(time) - _JULIAN_DAY_OF_ORDINAL_0, sa.Integer)
    return sa.type_coerce(day_of(time) - date.min, sa.Integer) + 1


def _find(keys: Integers, wanted: Integers) -> tuple[Integers, Mask]:
    """The place of each wanted key among the sorted keys, and whether it is there at all."""
    if not len(keys):
        return wanted, np.zeros(len(wanted), bool)

    # A load's keys are mostly consecutive, and there are far fewer such runs to search than keys.
    starts = np.flatnonzero(np.diff(keys, prepend=-2) != 1)
    runs = np.searchsorted(keys[starts][1:], wanted, side="right")
    places = (wanted - (keys[starts] - starts)[runs]).clip(0, len(keys) - 1)
    return places, keys[places] == wanted


def _among(keys: Integers, wanted: Integers) -> Mask:
    places, found = _find(keys, wanted)
    mask = np.zeros(len(keys), bool)
    mask[places[found]] = True
    return mask


def _copies(connection: sa.Connection, keys: Integers) -> Mask:
    """A copy stands in for its original if that is out of scope, as under one variant of a product."""
    query = sa.select(*map(_listed, reviews.c["review_key", "duplicate_of"]))
    copies, originals = map(
        _parsed, connection.execute(query.where(reviews.c.duplicate_of.is_not(None))).one()
    )
    order = np.argsort(copies)
    order = order[_find(keys, copies[order])[1]]
    copies, originals = copies[order], originals[order]

    _, firsts = np.unique(originals, return_index=True)
    stand_ins = firsts[~_find(keys, originals[firsts])[1]]
    return _among(keys, np.delete(copies, stand_ins))


def _readings(
    connection: sa.Connection, scope: Scope, version: sa.ColumnElement[Any], keys: Integers
) -> tuple[list[Reading], Integers]:
    """Most reviews share one language and version as a rule, so only the others are fetched."""
    language = reviews.c.language
    sample = sa.select(language, version).where(language.is_not(None), version.is_not(None)).limit(USUAL_OF)
    pairs = Counter(map(tuple, connection.execute(sample))) or Counter([("", "")])
    usual = Reading("scored", *pairs.most_common(1)[0][0])

    is_unusual = version.is_distinct_from(usual.version) | language.is_distinct_from(usual.language)
    query = (
        sa.select(reviews.c.status, language, version.label("read_by"), _listed(reviews.c.review_key))
        .where(is_unusual, *scope.conditions())
        .group_by("status", "language", "read_by")
    )
    readings, reading_of = [usual], np.zeros(len(keys), np.int64)
    for *reading, listed in connection.execute(query):
        places, found = _find(keys, _parsed(listed))
        reading_of[places[found]] = len(readings)
        readings.append(Reading(*reading))
    return readings, reading_of


def _by_language(readings: Sequence[Reading], indexes: Integers) -> Counter[str]:
    counts: Counter[str] = Counter()
    for reading, count in zip(readings, np.bincount(indexes).tolist(), strict=False):
        if reading.language and count:
            counts[reading.language] += count
    return counts


def _identify(connection: sa.Connection, key: int) -> tuple[str, date]:
    query = sa.select(reviews.c.review_id, day_of(reviews.c.reviewed_at).label("day")).where(
        reviews.c.review_key == key
    )
    review = connection.execute(query).one()
    return review.review_id, review.day
