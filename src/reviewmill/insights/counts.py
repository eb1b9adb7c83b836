"""Counts reviews by what they say. A review that names an aspect three times counts once."""

from collections.abc import Mapping
from dataclasses import dataclass
from heapq import nsmallest
from typing import Any, Literal

import sqlalchemy as sa

from reviewmill.insights.scope import Scope
from reviewmill.insights.tables import mentions, reviews

Grouping = Literal["aspect", "topic"]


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

    def review_keys(self) -> sa.Select[int]:
        """Of the reviews in scope that were read, whether or not anything was found in them."""
        keys = sa.select(reviews.c.review_key).correlate(None)
        return keys.where(self.version.is_not(None), *self.scope.conditions())

    def about(self, name: str) -> sa.ColumnElement[bool]:
        return (mentions.c.polarity == self.polarity) & (self.name == name)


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


def reviews_read(connection: sa.Connection, question: Question) -> Tally:
    """The denominator of every share."""
    return _tally(connection, question, reviews)


def reviews_naming(connection: sa.Connection, question: Question, name: str) -> Tally:
    naming = sa.select(mentions.c.review_key).where(question.about(name)).distinct().subquery()
    return _tally(connection, question, naming.join(reviews, reviews.c.review_key == naming.c.review_key))


def reviews_by_name(connection: sa.Connection, question: Question) -> dict[str, int]:
    """Reads the index of mentions once, and joins to no review: a join takes several times as long."""
    found = (mentions.c.polarity == question.polarity, question.name.is_not(None))
    if question.scope.conditions():
        pairs = sa.select(question.name, mentions.c.review_key).where(*found).distinct().subquery()
        in_scope = pairs.c.review_key.in_(question.review_keys())
        query = sa.select(pairs.c[question.by], sa.func.count()).where(in_scope)
    else:
        query = sa.select(question.name, sa.func.count(mentions.c.review_key.distinct())).where(*found)
    return dict(connection.execute(query.group_by(question.by)).all())


def commonest(counts: Mapping[str, int], limit: int) -> list[str]:
    """Ties go by name, so that both databases give the same order."""
    return nsmallest(limit, counts, key=lambda name: (-counts[name], name))


def _tally(connection: sa.Connection, question: Question, rows: sa.FromClause) -> Tally:
    stars = reviews.c.given_stars
    query = sa.select(sa.func.count(), sa.func.count(stars), sa.func.coalesce(sa.func.sum(stars), 0))
    query = query.select_from(rows).where(question.version.is_not(None), *question.scope.conditions())
    return Tally(*connection.execute(query).one())
