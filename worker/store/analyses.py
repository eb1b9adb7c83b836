"""Reads and writes what the analyzers made of reviews."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

import orjson
import sqlalchemy as sa

from reviewmill.schema.ledger import SPAN_COLUMNS, analyses, analyzers, mentions, reviews, texts
from reviewmill.versions import Version
from reviewmill.worker.store import statements
from reviewmill.worker.store.bulk import among, delete_rows, insert_json, update_rows
from reviewmill.worker.store.dialects import dialect_of
from reviewmill.worker.store.results import Result, Results
from reviewmill.worker.store.rows import Demand, ReviewRows, StoredReview, json_array, rows_of

Versions = Mapping[str, str]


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
        sa.select(*reviews.c["review_key", "input_digest", "status", "language"], texts.c.text)
        .add_columns(
            *reviews.c["review_id", "source"], texts.c.title, *reviews.c["product_id", "reviewed_at"]
        )
        .add_columns(*texts.c[SPAN_COLUMNS])
        .join_from(reviews, texts, texts.c.review_key == reviews.c.review_key)
        .where(among(connection, reviews.c.review_key, keys), reviews.c.status != "empty")
        .where(among(connection, texts.c.review_key, keys))  # Or PostgreSQL may read every text to join them.
        .order_by(reviews.c.review_key)
    )
    rows = connection.execute(query).all()
    results = _read_results(connection, keys)
    return [StoredReview._make((*row, results[row[0]])) for row in rows]


def write_rows(
    connection: sa.Connection, read: Sequence[StoredReview], made: Sequence[ReviewRows], demand: Demand
) -> Counter[str] | None:
    """Store each review's fresh results, and count the statuses that follow.

    A review that was edited or forgotten since it was read is left alone: an edit has its own batch.
    If the versions asked for are no longer the current ones, nothing is stored and the answer is None.
    """
    if not demand.versions.items() <= _hold_versions(connection).items():
        return None

    statuses = _lock(connection, read)
    results = _read_results(connection, statuses)
    kept = {
        stored.key: _up_to_date(rows, stored, statuses[stored.key], results[stored.key], demand)
        for stored, rows in zip(read, made, strict=True)
        if stored.key in statuses
    }
    scored_before = [key for key in kept if results[key]]

    _replace_analyses(connection, kept)
    now = dialect_of(connection).now(connection)
    update_rows(
        connection,
        reviews,
        {key: {**rows.review, "scored_at": now} for key, rows in kept.items() if rows.review},
    )
    delete_rows(connection, mentions, [key for key in scored_before if kept[key].mentions is not None])
    insert_json(connection, mentions, (rows.mentions for rows in kept.values()))
    statements.replace(
        connection,
        {key: rows.statements for key, rows in kept.items() if rows.statements is not None},
        scored_before,
    )
    return Counter(rows.status for rows in kept.values())


def _up_to_date(
    rows: ReviewRows, stored: StoredReview, status: str, results: Results, demand: Demand
) -> ReviewRows:
    """The rows, made again if another batch has written to their review since it was read."""
    if status == stored.status and results == stored.results:
        return rows

    fresh = {
        row["analyzer"]: Result(row["version"], row["status"], row["error"], row["findings"])
        for row in orjson.loads(json_array([rows.analyses]))
    }
    remade = rows_of(stored._replace(status=status, results=results), fresh, demand)
    return remade._replace(statements=rows.statements)  # Only those have the vectors.


def _hold_versions(connection: sa.Connection) -> dict[str, str]:
    """The current versions, which then cannot change before this transaction ends."""
    query = analyzers.select().order_by(analyzers.c.name).with_for_update(read=True)
    return {row.name: row.version for row in connection.execute(query)}


def _lock(connection: sa.Connection, read: Sequence[StoredReview]) -> dict[int, str]:
    """The status of each of these reviews whose inputs are still as they were read."""
    digests = {stored.key: stored.input_digest for stored in read}
    query = (
        sa.select(reviews.c.review_key, reviews.c.input_digest, reviews.c.status)
        .where(among(connection, reviews.c.review_key, digests))
        .order_by(reviews.c.review_key)
        .with_for_update()
    )
    return {key: status for key, digest, status in connection.execute(query).all() if digest == digests[key]}


def _read_results(connection: sa.Connection, keys: Collection[int]) -> defaultdict[int, Results]:
    results: defaultdict[int, Results] = defaultdict(dict)
    query = analyses.select().where(among(connection, analyses.c.review_key, keys))
    for key, analyzer, version, status, error, findings in connection.execute(query).all():
        results[key][analyzer] = Result(version, status, error, findings)
    return results


def _replace_analyses(connection: sa.Connection, made: Mapping[int, ReviewRows]) -> None:
    replaced = defaultdict(list)
    for key, rows in made.items():
        for name in rows.replaced:
            replaced[name].append(key)
    for name, keys in replaced.items():
        old = among(connection, analyses.c.review_key, keys) & (analyses.c.analyzer == name)
        connection.execute(analyses.delete().where(old))

    insert_json(connection, analyses, (rows.analyses for rows in made.values()))
