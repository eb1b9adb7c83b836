"""Counts reviews by what they say. A review that names an aspect three times counts once."""

from collections.abc import Mapping
from dataclasses import dataclass
from heapq import nsmallest
from typing import Any, Literal

import sqlalchemy as sa

from reviewmill.insights.scope import Scope
from reviewmill.schema.ledger import mentions, reviews

Grouping = Literal["aspect", "topic"]


@dataclass(frozen=True)
class Selection:
    """The mentions to count: those of one polarity in a scope, grouped by aspect or by topic."""

    scope: Scope
    by: Grouping = "aspect"
    polarity: Literal["negative", "positive"] = "negative"

    @property
    def name(self) -> sa.ColumnClause[Any]:
        return mentions.c[self.by]

    @property
    def version(self) -> sa.ColumnClause[Any]:
        """The version of the analyzers that read a review, or NULL if none has."""
        return reviews.c[f"{self.by}_version"]

    def review_keys(self) -> sa.Select[int]:
        """Of the reviews in scope that were read, whether or not anything was found in them."""
        keys = sa.select(reviews.c.review_key).correlate(None)
        return keys.where(self.version.is_not(None), *self.scope.conditions())

    def about(self, name: str) -> sa.ColumnElement[bool]:
        return (mentions.c.polarity == self.polarity) & (self.name == name)


@dataclass(frozen=True)
class ReviewTotals:
    """Some reviews, with the stars that they gave."""

    reviews: int
    rated: int
    stars: float

    @property
    def mean_stars(self) -> float | None:
        return self.stars / self.rated if self.rated else None

    def __sub__(self, other: "ReviewTotals") -> "ReviewTotals":
        return ReviewTotals(self.reviews - other.reviews, self.rated - other.rated, self.stars - other.stars)


def reviews_read(connection: sa.Connection, selection: Selection) -> ReviewTotals:
    """The denominator of every share."""
    return _totals(connection, selection, reviews)


def reviews_naming(connection: sa.Connection, selection: Selection, name: str) -> ReviewTotals:
    naming = sa.select(mentions.c.review_key).where(selection.about(name)).distinct().subquery()
    return _totals(connection, selection, naming.join(reviews, reviews.c.review_key == naming.c.review_key))


def reviews_by_name(connection: sa.Connection, selection: Selection) -> dict[str, int]:
    """Reads the index of mentions once, and joins to no review: a join takes several times as long."""
    found = (mentions.c.polarity == selection.polarity, selection.name.is_not(None))
    if selection.scope.conditions():
        pairs = sa.select(selection.name, mentions.c.review_key).where(*found).distinct().subquery()
        in_scope = pairs.c.review_key.in_(selection.review_keys())
        query = sa.select(pairs.c[selection.by], sa.func.count()).where(in_scope)
    else:
        query = sa.select(selection.name, sa.func.count(mentions.c.review_key.distinct())).where(*found)
    return dict(connection.execute(query.group_by(selection.by)).all())


def commonest(counts: Mapping[str, int], limit: int) -> list[str]:
    """Ties go by name, so that both databases give the same order."""
    return nsmallest(limit, counts, key=lambda name: (-counts[name], name))


def _totals(connection: sa.Connection, selection: Selection, rows: sa.FromClause) -> ReviewTotals:
    stars = reviews.c.given_stars
    query = sa.select(sa.func.count(), sa.func.count(stars), sa.func.coalesce(sa.func.sum(stars), 0))
    query = query.select_from(rows).where(selection.version.is_not(None), *selection.scope.conditions())
    return ReviewTotals(*connection.execute(query).one())
