"""Reads and writes what the analyzers made of reviews."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from reviewmill.columns import (
    HEADLINE_ANALYZERS,
    MENTION_ANALYZERS,
    headline_columns,
    mention_columns,
    review_status,
    statement_columns,
)
from reviewmill.contract import Finding, Review
from reviewmill.schema.ledger import SPAN_COLUMNS, analyses, analyzers, mentions, reviews, texts
from reviewmill.versions import Version, version_in
from reviewmill.worker.store import statements
from reviewmill.worker.store.bulk import among, delete_rows, insert_rows, update_rows
from reviewmill.worker.store.dialects import dialect_of
from reviewmill.worker.store.results import Result, Results, unpack

Versions = Mapping[str, str]
Span = tuple[int, int]

_SHOWN_IN_REVIEWS = HEADLINE_ANALYZERS | MENTION_ANALYZERS | {"statements"}


@dataclass(frozen=True, slots=True)
class StoredReview:
    key: int
    input_digest: int
    review: Review
    results: Results
    language: str | None = None


def current_versions(connection: sa.Connection) -> dict[str, str]:
    return {row.name: row.version for row in connection.execute(analyzers.select())}


def make_current(connection: sa.Connection, versions: Versions) -> None:
    dialect_of(connection).lock(connection, "versions")
    current = current_versions(connection)
    for name, version in sorted(versions.items()):
        if name not in current:
            connection.execute(analyzers.insert().values(name=name, version=version))
        elif version != current[name]:
            connection.execute(analyzers.update().where(analyzers.c.name == name).values(version=version))


def has_current_result(versions: Versions, *, retry_failed: bool) -> sa.ColumnElement[bool]:
    """A condition on `analyses` and its row of `reviews`."""
    wanted = {name: _in_its_language(Version.parse(version)) for name, version in versions.items()}
    current = analyses.c.version == sa.case(wanted, value=analyses.c.analyzer)
    return current & (analyses.c.status != "failed") if retry_failed else current


def _in_its_language(version: Version) -> sa.ColumnElement[str]:
    cases = [(reviews.c.language.in_(codes), other) for other, codes in version.exceptions.items()]
    return sa.case(*cases, else_=version.usual) if cases else sa.literal(version.usual)


def needs_scoring(versions: Versions, *, retry_failed: bool) -> sa.ColumnElement[bool]:
    """A condition on `reviews`. A failed review that is not retried is looked at, to be counted."""
    up_to_date = (
        sa.select(sa.func.count().filter(has_current_result(versions, retry_failed=retry_failed)))
        .where(analyses.c.review_key == reviews.c.review_key)
        .scalar_subquery()
    )
    unsettled = reviews.c.status.in_(["pending"] if retry_failed else ["pending", "failed"])
    return (reviews.c.status != "empty") & (unsettled | (up_to_date < len(versions)))


def read_reviews(connection: sa.Connection, keys: Collection[int]) -> list[StoredReview]:
    """Those of these reviews that still exist and have a text, with their stored results."""
    query = (
        sa.select(
            *reviews.c["review_key", "input_digest", "review_id", "source", "product_id", "reviewed_at"]
        )
        .add_columns(reviews.c.language, *texts.c["title", "text", *SPAN_COLUMNS])
        .join_from(reviews, texts, texts.c.review_key == reviews.c.review_key)
        .where(among(connection, reviews.c.review_key, keys), reviews.c.status != "empty")
        .where(among(connection, texts.c.review_key, keys))  # Or PostgreSQL may read every text to join them.
        .order_by(reviews.c.review_key)
    )
    rows = connection.execute(query).all()
    results = _read_results(connection, keys)
    return [
        StoredReview(
            key,
            digest,
            Review(text, review_id, source, title, product_id, reviewed_at, *spans(*ends)),
            results[key],
            language,
        )
        for key, digest, review_id, source, product_id, reviewed_at, language, title, text, *ends in rows
    ]


def spans(pros_start: int, pros_end: int, cons_start: int, cons_end: int) -> tuple[Span | None, Span | None]:
    """The pros and the cons, from `SPAN_COLUMNS`."""
    return (pros_start, pros_end) if pros_end else None, (cons_start, cons_end) if cons_end else None


def write_results(
    connection: sa.Connection,
    read: Sequence[StoredReview],
    fresh: Sequence[Results],
    asked: Versions,
    load_id: int = 0,
    space: int | None = None,
) -> Counter[str] | None:
    """Store each review's fresh results, and count the statuses that follow from the `asked` analyzers.

    A review that was edited or forgotten since it was read is left alone: an edit has its own batch.
    If the `asked` versions are no longer the current ones, nothing is stored and the answer is None.
    Statements wait for `load_id` to end, and their vectors are of that `space`.
    """
    if not asked.items() <= _hold_versions(connection).items():
        return None

    present = _lock(connection, [review.key for review in read])
    stored = _read_results(connection, present)
    kept = [
        (review, _versioned(results, stored[review.key]))
        for review, results in zip(read, fresh, strict=True)
        if review.key in present and present[review.key].input_digest == review.input_digest
    ]
    _replace_analyses(connection, {review.key: results for review, results in kept}, stored)

    now = dialect_of(connection).now(connection)
    statuses: Counter[str] = Counter()
    updates, mentioned = {}, []
    for review, results in kept:
        merged = stored[review.key] | results
        status = review_status({name: merged[name].status for name in asked if name in merged})
        statuses[status] += 1
        if status != present[review.key].status or results.keys() & _SHOWN_IN_REVIEWS:
            updates[review.key] = {"status": status, "scored_at": now, **review_columns(merged)}
        if not MENTION_ANALYZERS.isdisjoint(results):
            mentioned.append((review, merged))

    update_rows(connection, reviews, updates)
    _replace_mentions(connection, mentioned)
    statements.replace(connection, _statements(kept), load_id, space)
    return statuses


def review_columns(results: Results) -> dict[str, Any]:
    """What a review's own row says of its results."""
    scored = {name: result.version for name, result in results.items() if result.status == "scored"}
    return {
        **headline_columns(_findings(results, HEADLINE_ANALYZERS)),
        "model_version": scored.get("stars"),
        "aspect_version": scored.get("polarity" if "polarity" in results else "ate"),
        "topic_version": scored.get("topics"),
        "statement_version": scored.get("statements"),
    }


def _versioned(fresh: Results, stored: Results) -> Results:
    """The fresh results, each with its analyzer's version for the review's language."""
    language = headline_columns(_findings(stored | fresh, ["language"]))["language"]
    return {name: Result(version_in(each.version, language), *each[1:]) for name, each in fresh.items()}


def _findings(results: Results, names: Collection[str]) -> dict[str, Sequence[Finding]]:
    return {name: unpack(results[name]).findings for name in names if name in results}


def _statements(fresh: Sequence[tuple[StoredReview, Results]]) -> dict[int, list[dict[str, Any]]]:
    return {
        stored.key: statement_columns(
            stored.review.text, stored.review.title, _findings(results, ["statements"])
        )
        for stored, results in fresh
        if "statements" in results
    }


def _hold_versions(connection: sa.Connection) -> dict[str, str]:
    """The current versions, which then cannot change before this transaction ends."""
    query = analyzers.select().order_by(analyzers.c.name).with_for_update(read=True)
    return {row.name: row.version for row in connection.execute(query)}


def _lock(connection: sa.Connection, keys: Collection[int]) -> dict[int, sa.Row[int, int, str]]:
    query = (
        sa.select(reviews.c.review_key, reviews.c.input_digest, reviews.c.status)
        .where(among(connection, reviews.c.review_key, keys))
        .order_by(reviews.c.review_key)
        .with_for_update()
    )
    return {row.review_key: row for row in connection.execute(query)}


def _read_results(connection: sa.Connection, keys: Collection[int]) -> defaultdict[int, Results]:
    results: defaultdict[int, Results] = defaultdict(dict)
    query = analyses.select().where(among(connection, analyses.c.review_key, keys))
    for key, analyzer, version, status, error, findings in connection.execute(query).all():
        results[key][analyzer] = Result(version, status, error, findings)
    return results


def _replace_analyses(
    connection: sa.Connection, fresh: Mapping[int, Results], stored: Mapping[int, Results]
) -> None:
    replaced = defaultdict(list)
    for key, results in fresh.items():
        for name in results.keys() & stored[key].keys():
            replaced[name].append(key)
    for name, keys in replaced.items():
        old = among(connection, analyses.c.review_key, keys) & (analyses.c.analyzer == name)
        connection.execute(analyses.delete().where(old))

    rows = [
        {
            "review_key": key,
            "analyzer": name,
            "version": version,
            "status": status,
            "error": error,
            "findings": findings,
        }
        for key, results in fresh.items()
        for name, (version, status, error, findings, _) in results.items()
    ]
    insert_rows(connection, analyses, rows)


def _replace_mentions(connection: sa.Connection, mentioned: Sequence[tuple[StoredReview, Results]]) -> None:
    delete_rows(connection, mentions, [stored.key for stored, _ in mentioned])
    rows = [
        {"review_key": stored.key, "position": position, **columns}
        for stored, results in mentioned
        for position, columns in enumerate(
            mention_columns(stored.review.text, _findings(results, MENTION_ANALYZERS))
        )
    ]
    insert_rows(connection, mentions, rows)
