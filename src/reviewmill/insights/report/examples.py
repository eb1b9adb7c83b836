"""A few of the newest reviews, cut into pieces so that their terms can be highlighted."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from reviewmill.insights.evidence import ORIGIN, Origin, Row, read_texts
from reviewmill.insights.scope import Scope
from reviewmill.marking import pieces
from reviewmill.schema.ledger import mentions, reviews

EXAMPLES = 6
CANDIDATES = 60
LONGEST_EXAMPLE = 450


@dataclass(frozen=True)
class Example(Origin):
    pieces: Sequence[tuple[str, Row | None]]
    is_cut: bool


def example_reviews(connection: sa.Connection, scope: Scope) -> list[Example]:
    """Short ones that both praise and blame come first, as they show the most."""
    newest_first = (reviews.c.reviewed_at.desc().nulls_last(), reviews.c.review_key.desc())
    query = sa.select(reviews.c.review_key, *ORIGIN).where(reviews.c.status == "scored", *scope.conditions())
    newest = connection.execute(query.order_by(*newest_first).limit(CANDIDATES)).all()

    texts = read_texts(connection, (review.review_key for review in newest))
    terms: dict[int, list[Row]] = defaultdict(list)
    query = sa.select(mentions).where(mentions.c.review_key.in_(texts), mentions.c.polarity.is_not(None))
    for term in connection.execute(query):
        terms[term.review_key].append(term)

    def interest(review: Row) -> tuple[bool, bool, bool]:
        polarities = {term.polarity for term in terms[review.review_key]}
        is_short = len(texts[review.review_key]) <= LONGEST_EXAMPLE
        return bool(polarities), is_short, polarities >= {"negative", "positive"}

    return [
        Example(
            **Origin.columns(review),
            pieces=list(pieces(texts[review.review_key][:LONGEST_EXAMPLE], terms[review.review_key])),
            is_cut=len(texts[review.review_key]) > LONGEST_EXAMPLE,
        )
        for review in sorted(newest, key=interest, reverse=True)[:EXAMPLES]
    ]
