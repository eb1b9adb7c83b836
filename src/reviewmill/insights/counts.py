"""Counts reviews by what they say. A review that names an aspect three times counts once."""

from collections.abc import Mapping
from dataclasses import dataclass
from heapq import nsmallest
from typing import Any, Literal, TypeVarTuple

import sqlalchemy as sa

from reviewmill.insights.scope import Scope
from reviewmill.insights.tables import mentions, reviews

Grouping = Literal["aspect", "topic"]
Columns = TypeVarTuple("Columns")


@dataclass(frozen=True)
class Question:
    """What do the reviews in a scope say against (or for) each aspect (or topic)?"""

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

    def in_scope(self, query: sa.Select[*Columns]) -> sa.Select[*Columns]:
        """A query of mentions, joined to their reviews and narrowed to those that are asked about."""
        joined = query.select_from(mentions.join(reviews, reviews.c.review_key == mentions.c.review_key))
        return joined.where(mentions.c.polarity == self.polarity, *self.scope.conditions())


@dataclass(frozen=True)
class Tally:
    """Some reviews, with the stars that they gave."""

    reviews: int
    rated: int
    stars: float

    @property
    def mean_stars(self) -> float | None:
        return self.stars / self.rated if self.rated else None

    def __sub__(self, other: "Tally") -> "Tally":
        return Tally(self.reviews - other.reviews, self.rated - other.rated, self.stars - other.stars)


def reviews_by_name(connection: sa.Connection, question: Question) -> dict[str, int]:
    query = sa.select(question.name, sa.func.count(mentions.c.review_key.distinct()))
    if question.scope.conditions():
        query = question.in_scope(query)
    else:
        query = query.where(mentions.c.polarity == question.polarity)
    return dict(connection.execute(query.where(question.name.is_not(None)).group_by(question.name)).all())


def commonest(counts: Mapping[str, int], limit: int) -> list[str]:
    """Ties go by name, so that both databases give the same order."""
    return nsmallest(limit, counts, key=lambda name: (-counts[name], name))


def reviews_read(connection: sa.Connection, question: Question) -> Tally:
    """The denominator: reviews that were looked at, whether or not anything was found in them."""
    return _tally(connection, question.version.is_not(None), *question.scope.conditions())


def reviews_naming(connection: sa.Connection, question: Question, name: str) -> Tally:
    naming = question.in_scope(sa.select(mentions.c.review_key)).where(question.name == name)
    return _tally(connection, reviews.c.review_key.in_(naming.correlate(None)))


def _tally(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> Tally:
    stars = reviews.c.given_stars
    query = sa.select(sa.func.count(), sa.func.count(stars), sa.func.coalesce(sa.func.sum(stars), 0))
    return Tally(*connection.execute(query.where(*conditions)).one())
