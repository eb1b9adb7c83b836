"""The report's totals: of all the reviews, of each product, and of the latest loads."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

import sqlalchemy as sa

from reviewmill.insights.counts import Selection, commonest
from reviewmill.insights.scope import Scope
from reviewmill.schema.ledger import mentions, reviews

PRODUCTS = 10
LOADS = 7

# A view, and so not among the schema's tables.
load_progress = sa.table(
    "load_progress",
    *map(sa.column, ("load_id", "source", "file", "state", "error", "rows_read", "new", "changed")),
    *map(sa.column, ("unchanged", "rejected", "pending", "skipped", "failed")),
    sa.column("started_at", sa.DateTime),
)


@dataclass
class Summary:
    """Reviews, counted in each of four ways."""

    statuses: Counter[str] = field(default_factory=Counter)
    sentiments: Counter[str] = field(default_factory=Counter)
    given_stars: Counter[int] = field(default_factory=Counter)
    predicted_stars: Counter[int] = field(default_factory=Counter)
    stars_sum: float = 0

    @property
    def mean_stars(self) -> float | None:
        return self.stars_sum / self.given_stars.total() if self.given_stars else None


@dataclass(frozen=True)
class Product:
    name: str
    summary: Summary
    complaints: Sequence[tuple[str, int]]
    praise: Sequence[tuple[str, int]]


@dataclass(frozen=True)
class Products:
    most_reviewed: Sequence[Product]
    total: int


def summarise(connection: sa.Connection, scope: Scope) -> Summary:
    kind = (reviews.c.status, reviews.c.sentiment, reviews.c.given_stars, reviews.c.predicted_stars)
    query = sa.select(*kind, sa.func.count()).where(*scope.conditions()).group_by(*kind)

    summary = Summary()
    for status, sentiment, given, predicted, count in connection.execute(query):
        summary.statuses[status] += count
        if sentiment:
            summary.sentiments[sentiment] += count
        if predicted:
            summary.predicted_stars[predicted] += count
        if given:
            summary.given_stars[int(given + 0.5)] += count
            summary.stars_sum += given * count
    return summary


def compare_products(connection: sa.Connection, selection: Selection) -> Products:
    product = reviews.c.product_id
    query = sa.select(product, sa.func.count()).where(product.is_not(None), *selection.scope.conditions())
    sizes = dict(connection.execute(query.group_by(product)).all())
    return Products(
        [_product(connection, selection, name) for name in commonest(sizes, PRODUCTS)], len(sizes)
    )


def _product(connection: sa.Connection, selection: Selection, name: str) -> Product:
    # Both polarities at once, so that SQLite starts from the product's reviews, not from every mention.
    scope = replace(selection.scope, product=name)
    query = (
        sa.select(mentions.c.polarity, selection.name, sa.func.count(mentions.c.review_key.distinct()))
        .join_from(reviews, mentions, mentions.c.review_key == reviews.c.review_key)
        .where(mentions.c.polarity != "neutral", selection.name.is_not(None), *scope.conditions())
        .group_by(selection.name, mentions.c.polarity)
    )
    rows = connection.execute(query).all()

    def leading(wanted: str) -> list[tuple[str, int]]:
        counts = {subject: count for polarity, subject, count in rows if polarity == wanted}
        return [(subject, counts[subject]) for subject in commonest(counts, 2)]

    return Product(name, summarise(connection, scope), leading("negative"), leading("positive"))


def recent_loads(connection: sa.Connection, scope: Scope) -> list[dict[str, Any]]:
    """Files go by their names alone, as their folders are no business of the report's readers."""
    query = sa.select(load_progress).order_by(load_progress.c.load_id.desc()).limit(LOADS)
    if scope.source is not None:
        query = query.where(load_progress.c.source == scope.source)
    return [{**load, "file": PurePath(load.file).name} for load in connection.execute(query).mappings()]
