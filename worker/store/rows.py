"""Makes the rows that store a review's results.

The scoring processes do this, so that it is spread over the cores. Their supervisor only passes the rows on.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import orjson

from reviewmill.columns import (
    HEADLINE_ANALYZERS,
    MENTION_ANALYZERS,
    Found,
    headline_columns,
    mention_columns,
    review_status,
    statement_columns,
)
from reviewmill.contract import Review
from reviewmill.versions import version_in
from reviewmill.worker.store.results import Results, unpack

Span = tuple[int, int]

JsonRows = bytes
"""An object for each row, with commas between and no brackets, so that they are quick to join."""

BYTES_PREFIX = "\\x"
"""In JSON, bytes are this and then hexadecimal, as PostgreSQL reads them."""

_SHOWN_IN_REVIEWS = HEADLINE_ANALYZERS | MENTION_ANALYZERS | {"statements"}


class StoredReview(NamedTuple):
    """Plain values, because those are the quickest to send to another process."""

    key: int
    input_digest: int
    status: str
    language: str | None
    text: str
    review_id: str
    source: str
    title: str | None
    product_id: str | None
    reviewed_at: datetime | None
    pros_start: int
    pros_end: int
    cons_start: int
    cons_end: int
    results: Results

    @property
    def review(self) -> Review:
        halves = spans(self.pros_start, self.pros_end, self.cons_start, self.cons_end)
        return Review(
            self.text, self.review_id, self.source, self.title, self.product_id, self.reviewed_at, *halves
        )


class Demand(NamedTuple):
    """What a load asks for."""

    versions: Mapping[str, str]
    load_id: int = 0
    """Statements wait for this load to end."""
    space: int | None = None
    """That of the statements' vectors."""


class ReviewRows(NamedTuple):
    """None stands for what is to stay as it is."""

    status: str
    review: dict[str, Any] | None
    replaced: frozenset[str]
    """The analyzers whose stored results give way."""
    analyses: JsonRows
    mentions: JsonRows | None
    statements: JsonRows | None


def rows_of(
    stored: StoredReview, fresh: Results, demand: Demand, unpacked: Found | None = None
) -> ReviewRows:
    """A caller that still has the findings of some results gives them as `unpacked`, to save time."""
    merged = stored.results | fresh
    status = review_status({name: merged[name].status for name in demand.versions if name in merged})
    is_shown = status != stored.status or not _SHOWN_IN_REVIEWS.isdisjoint(fresh)

    found = dict(unpacked or {})
    for name in (merged.keys() - found.keys()) & (_SHOWN_IN_REVIEWS if is_shown else {"language"}):
        found[name] = unpack(merged[name]).findings
    language = headline_columns(found)["language"]

    analyses = [
        {
            "review_key": stored.key,
            "analyzer": name,
            "version": version_in(result.version, language),
            "status": result.status,
            "error": result.error,
            "findings": result.findings,
        }
        for name, result in fresh.items()
    ]
    return ReviewRows(
        status,
        {"status": status, **review_columns(merged, found)} if is_shown else None,
        frozenset(fresh.keys() & stored.results.keys()),
        json_rows(analyses),
        None if MENTION_ANALYZERS.isdisjoint(fresh) else json_rows(_mentions(stored, found)),
        json_rows(_statements(stored, found, demand)) if "statements" in fresh else None,
    )


def review_columns(results: Results, found: Found) -> dict[str, Any]:
    """What a review's own row says of its results."""
    headline = headline_columns(found)
    scored = {
        name: version_in(result.version, headline["language"])
        for name, result in results.items()
        if result.status == "scored"
    }
    return {
        **headline,
        "model_version": scored.get("stars"),
        "aspect_version": scored.get("polarity" if "polarity" in results else "ate"),
        "topic_version": scored.get("topics"),
        "statement_version": scored.get("statements"),
    }


def spans(pros_start: int, pros_end: int, cons_start: int, cons_end: int) -> tuple[Span | None, Span | None]:
    """The pros and the cons, from `SPAN_COLUMNS`."""
    return (pros_start, pros_end) if pros_end else None, (cons_start, cons_end) if cons_end else None


def json_rows(rows: Sequence[Mapping[str, Any]]) -> JsonRows:
    return orjson.dumps(rows)[1:-1]


def json_array(rows: Iterable[JsonRows | None]) -> bytes:
    return b"[%b]" % b",".join(filter(None, rows))


def _mentions(stored: StoredReview, found: Found) -> list[dict[str, Any]]:
    return [
        {"review_key": stored.key, "position": position, **columns}
        for position, columns in enumerate(mention_columns(stored.text, found))
    ]


def _statements(stored: StoredReview, found: Found, demand: Demand) -> list[dict[str, Any]]:
    return [
        {
            "review_key": stored.key,
            "position": position,
            "theme_id": None,
            "kind": each["kind"],
            "field": each["field"],
            "start_char": each["start_char"],
            "end_char": each["end_char"],
            "confidence": each["confidence"],
            "waits_for": demand.load_id if each["vector"] else None,
            "space": demand.space if each["vector"] else None,
            "vector": BYTES_PREFIX + each["vector"].hex() if each["vector"] else None,
        }
        for position, each in enumerate(statement_columns(stored.text, stored.title, found))
    ]
