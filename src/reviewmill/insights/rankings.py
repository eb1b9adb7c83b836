"""What customers complain about most, or praise most."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from reviewmill.insights.counts import (
    ReviewTotals,
    Selection,
    commonest,
    reviews_by_name,
    reviews_naming,
    reviews_read,
)
from reviewmill.insights.evidence import Evidence, gather_evidence


@dataclass(frozen=True)
class Entry:
    name: str
    reviews: int
    share: float
    stars_gap: float | None
    """These reviews' mean rating less that of the others: an association, not the aspect's effect."""
    evidence: Evidence


@dataclass(frozen=True)
class Ranking:
    selection: Selection
    total_reviews: int
    entries: Sequence[Entry]

    @property
    def why_empty(self) -> str:
        scope, by = self.selection.scope, self.selection.by
        if not self.total_reviews:
            return f"No {scope} have been scored for {by}s. See `reviewmill status`, or widen the filters."
        noun = "complaints" if self.selection.polarity == "negative" else "praise"
        return f"Found no {noun} about any {by} in {scope.counting(self.total_reviews)}."


def rank(connection: sa.Connection, selection: Selection, limit: int = 10) -> Ranking:
    read = reviews_read(connection, selection)
    counts = reviews_by_name(connection, selection) if read.reviews else {}
    names = commonest(counts, limit)
    return Ranking(selection, read.reviews, [_entry(connection, selection, name, read) for name in names])


def _entry(connection: sa.Connection, selection: Selection, name: str, read: ReviewTotals) -> Entry:
    affected = reviews_naming(connection, selection, name)
    stars, other_stars = affected.mean_stars, (read - affected).mean_stars
    return Entry(
        name=name,
        reviews=affected.reviews,
        share=affected.reviews / read.reviews,
        stars_gap=None if stars is None or other_stars is None else stars - other_stars,
        evidence=gather_evidence(connection, selection, name),
    )
