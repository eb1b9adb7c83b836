"""What customers complain about most, or praise most."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from reviewmill.insights.counts import (
    Question,
    Tally,
    commonest,
    reviews_by_name,
    reviews_naming,
    reviews_read,
)
from reviewmill.insights.evidence import Evidence, gather_evidence


@dataclass(frozen=True)
class Theme:
    name: str
    reviews: int
    share: float
    stars_gap: float | None
    """These reviews' mean rating less that of the others: an association, not the aspect's effect."""
    evidence: Evidence


@dataclass(frozen=True)
class Ranking:
    question: Question
    total_reviews: int
    themes: Sequence[Theme]

    @property
    def why_empty(self) -> str:
        scope, by = self.question.scope, self.question.by
        if not self.total_reviews:
            return f"No {scope} have been scored for {by}s. See `reviewmill status`, or widen the filters."
        noun = "complaints" if self.question.polarity == "negative" else "praise"
        return f"Found no {noun} about any {by} in {scope.counting(self.total_reviews)}."


def rank(connection: sa.Connection, question: Question, limit: int = 10) -> Ranking:
    read = reviews_read(connection, question)
    counts = reviews_by_name(connection, question) if read.reviews else {}
    names = commonest(counts, limit)
    return Ranking(question, read.reviews, [_theme(connection, question, name, read) for name in names])


def _theme(connection: sa.Connection, question: Question, name: str, read: Tally) -> Theme:
    affected = reviews_naming(connection, question, name)
    stars, other_stars = affected.mean_stars, (read - affected).mean_stars
    return Theme(
        name=name,
        reviews=affected.reviews,
        share=affected.reviews / read.reviews,
        stars_gap=None if stars is None or other_stars is None else stars - other_stars,
        evidence=gather_evidence(connection, question, name),
    )
