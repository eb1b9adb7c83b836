"""Which reviews an answer covers."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from difflib import get_close_matches

import sqlalchemy as sa

from reviewmill.errors import ReviewmillError
from reviewmill.schema.ledger import reviews
from reviewmill.wording import counted

NAMES_SEARCHED = 5_000


@dataclass(frozen=True)
class Scope:
    """Days are in UTC, and both `since` and `until` are included."""

    source: str | None = None
    product: str | None = None
    since: date | None = None
    until: date | None = None

    def conditions(self) -> list[sa.ColumnElement[bool]]:
        conditions = []
        if self.source is not None:
            conditions.append(reviews.c.source == self.source)
        if self.product is not None:
            conditions.append(reviews.c.product_id == self.product)
        if self.since:
            conditions.append(reviews.c.reviewed_at >= _midnight(self.since))
        if self.until and self.until < date.max:
            conditions.append(reviews.c.reviewed_at < _midnight(self.until + timedelta(days=1)))
        return conditions

    def query(self, condition: str) -> str:
        """SQL that a reader can run for the reviews in scope that meet a condition."""
        conditions = (
            condition,
            self.source is not None and f"source = {literal(self.source)}",
            "duplicate_of IS NULL" if self.product is None else f"product_id = {literal(self.product)}",
            self.since and f"date(reviewed_at) >= '{self.since}'",
            self.until and f"date(reviewed_at) <= '{self.until}'",
        )
        where = "\n  AND ".join(each for each in conditions if each)
        return (
            f"SELECT review_id, reviewed_at, given_stars, title, text\nFROM review_sentiment\nWHERE {where}"
        )

    def __str__(self) -> str:
        return self._described("reviews")

    def counting(self, number: int) -> str:
        return self._described(counted(number, "review"))

    def _described(self, noun: str) -> str:
        parts = (
            self.product is not None and f"of {self.product}",
            self.source is not None and f"from {self.source}",
            self.since and f"since {self.since}",
            self.until and f"up to {self.until}",
        )
        return " ".join([noun, *(part for part in parts if part)])


def check_scope(connection: sa.Connection, scope: Scope) -> None:
    """Refuse a slip in a filter, which would otherwise pass for good news."""
    if scope.since and scope.until and scope.since > scope.until:
        raise ReviewmillError(f"--since {scope.since} is after --until {scope.until}. Swap them.")

    filters = (("source", reviews.c.source, scope.source), ("product", reviews.c.product_id, scope.product))
    for noun, column, value in filters:
        if value is None or connection.scalar(sa.select(sa.exists().where(column == value))):
            continue

        stored = sa.select(column).distinct().where(column.is_not(None)).order_by(column)
        names = connection.scalars(stored.limit(NAMES_SEARCHED)).all()
        nearest = get_close_matches(value, names, n=5, cutoff=0)
        remedy = f"The nearest are: {', '.join(nearest)}." if nearest else f"Leave out --{noun}."
        raise ReviewmillError(f"No review has the {noun} {value}. {remedy}")


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)
