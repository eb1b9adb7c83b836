"""What customers actually wrote about an aspect: their usual words, and quotes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import sqlalchemy as sa

from reviewmill.columns import PHRASE_SEPARATOR
from reviewmill.insights.counts import Selection
from reviewmill.schema.base import day_of
from reviewmill.schema.ledger import mentions, reviews, texts

SAMPLE = 1_000
QUOTES = 3
SAY_NOTHING_ALONE = frozenset({"no", "not", "never", "so", "too", "very"})
WORDS = 4
SHORTEST_GOOD_QUOTE = 30
LONGEST_QUOTE = 200

Row = sa.Row[*tuple[Any, ...]]

ORIGIN = (
    *reviews.c["source", "review_id", "product_id", "given_stars"],
    day_of(reviews.c.reviewed_at).label("day"),
)


@dataclass(frozen=True)
class Origin:
    """The review that some text comes from."""

    source: str
    review_id: str
    product_id: str | None
    day: date | None
    given_stars: float | None

    @staticmethod
    def columns(row: Row) -> dict[str, Any]:
        return {column.name: getattr(row, column.name) for column in ORIGIN}


@dataclass(frozen=True)
class Quote(Origin):
    text: str
    """A passage of the review, exactly as written."""
    start: int
    end: int
    """`text[start:end]` is the term."""


@dataclass(frozen=True)
class Evidence:
    aspects: Sequence[str]
    opinions: Sequence[str]
    quotes: Sequence[Quote]


def gather_evidence(connection: sa.Connection, selection: Selection, name: str) -> Evidence:
    """From the mentions that were loaded last, so that the cost does not grow with the store."""
    query = (
        sa.select(mentions, *ORIGIN)
        .join_from(mentions, reviews, reviews.c.review_key == mentions.c.review_key)
        .where(selection.about(name), *selection.scope.conditions())
        .order_by(mentions.c.review_key.desc())
        .limit(SAMPLE)
    )
    if selection.scope.product is not None:  # Or SQLite would pass over every other product's mentions.
        query = query.where(mentions.c.review_key.in_(selection.review_keys()))
    sample = sorted(connection.execute(query), key=lambda mention: (-mention.review_key, mention.start_char))

    return Evidence(
        aspects=_commonest((mention.review_key, mention.aspect) for mention in sample),
        opinions=_commonest(
            (each.review_key, phrase) for each in sample for phrase in _phrases(each.opinion)
        ),
        quotes=_choose_quotes(connection, sample),
    )


def read_texts(connection: sa.Connection, review_keys: Iterable[int]) -> dict[int, str]:
    query = sa.select(texts.c.review_key, texts.c.text).where(texts.c.review_key.in_(set(review_keys)))
    return dict(connection.execute(query).all())


def _phrases(opinion: str | None) -> list[str]:
    return [
        phrase
        for phrase in (opinion or "").split(PHRASE_SEPARATOR)
        if phrase.lower() not in SAY_NOTHING_ALONE
    ]


def _commonest(uses: Iterable[tuple[int, str | None]]) -> list[str]:
    once_a_review = dict.fromkeys((review_key, word.lower()) for review_key, word in uses if word)
    return [word for word, _ in Counter(word for _, word in once_a_review).most_common(WORDS)]


def _choose_quotes(connection: sa.Connection, sample: Sequence[Row]) -> list[Quote]:
    """Whole, readable sentences that the model is sure of, no two from one review or in the same words."""
    candidates = sorted(sample, key=_quotability, reverse=True)[: 10 * QUOTES]
    reviews_texts = read_texts(connection, (mention.review_key for mention in candidates))

    quotes: dict[str, Quote] = {}
    for mention in candidates:
        if text := reviews_texts.pop(mention.review_key, None):
            quote = _quote(mention, text)
            quotes.setdefault(quote.text.lower(), quote)
    return list(quotes.values())[:QUOTES]


def _quotability(mention: Row) -> tuple[bool, bool, bool, float]:
    length = (mention.sentence_end or 0) - (mention.sentence_start or 0)
    readable = SHORTEST_GOOD_QUOTE <= length <= LONGEST_QUOTE

    # A complaint in a glowing review is the likeliest to be misread, and so is praise in a damning one.
    stars = mention.given_stars or 3
    borne_out = stars <= 3 if mention.polarity == "negative" else stars >= 3
    return readable, borne_out, mention.opinion is not None, mention.confidence or 0


def _quote(mention: Row, text: str) -> Quote:
    start = min(mention.sentence_start or 0, mention.start_char)
    end = max(mention.sentence_end or len(text), mention.end_char)
    if end - start > LONGEST_QUOTE:
        start, end = _around_term(mention, text, start, end)

    before, after = text[start : mention.start_char].lstrip(), text[mention.end_char : end].rstrip()
    term = text[mention.start_char : mention.end_char]
    return Quote(
        **Origin.columns(mention), text=before + term + after, start=len(before), end=len(before + term)
    )


def _around_term(mention: Row, text: str, start: int, end: int) -> tuple[int, int]:
    """The part of a long sentence that is near the term, cut at spaces where there are any."""
    earliest, latest = mention.start_char - LONGEST_QUOTE // 2, mention.end_char + LONGEST_QUOTE // 2
    if start < earliest:
        start = max(text.find(" ", earliest, mention.start_char), earliest)
    if end > latest:
        space = text.rfind(" ", mention.end_char, latest)
        end = latest if space < 0 else space
    return start, end
