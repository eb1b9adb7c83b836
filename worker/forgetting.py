"""Deletes reviews, and all that came from them. Each step is a transaction, and may be run again."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from reviewmill.errors import ReviewmillError
from reviewmill.schema import ledger
from reviewmill.worker.store import batches, loads, rejects, reviews
from reviewmill.worker.store.analyses import current_versions
from reviewmill.worker.store.database import Database
from reviewmill.worker.store.loads import Load

REVIEWS_PER_COMMIT = 5000

Condition = sa.ColumnElement[bool]


@dataclass
class Forgotten:
    reviews: int = 0
    rejects: int = 0
    restored: int = 0
    """Reviews that a forgotten load had changed, and that are again as they were before it."""
    unknown_ids: frozenset[str] = frozenset()


def forget_reviews(database: Database, source: str, review_ids: Collection[str]) -> Forgotten:
    """These stay forgotten, whatever later dumps hold."""

    def forget(connection: sa.Connection) -> Forgotten:
        loads.lock_source(connection, source)
        rejects.keep_forgotten(connection, source, review_ids)
        known = reviews.find(connection, source, review_ids)
        reviews.remove(connection, [each.review_key for each in known.values()])
        rejected = rejects.remove_naming(connection, source, review_ids)
        return Forgotten(len(known), rejected, unknown_ids=frozenset(review_ids) - known.keys())

    return database.write(forget)


def forget_older(database: Database, time: datetime, source: str | None) -> Forgotten:
    """A review with no date, and a rejected row, are as old as their load."""
    loaded_before = ledger.loads.c.started_at < time
    loaded_early = ledger.reviews.c.load_id.in_(sa.select(ledger.loads.c.id).where(loaded_before))
    old = (ledger.reviews.c.reviewed_at < time) | (ledger.reviews.c.reviewed_at.is_(None) & loaded_early)

    outcome = Forgotten()
    for name in [source] if source else sources(database):
        database.write(loads.mark_forgotten_before, name, time)
        outcome.reviews += _remove_all(database, name, old)
        outcome.rejects += database.write(rejects.remove, loaded_before & (ledger.loads.c.source == name))
    return outcome


def forget_source(database: Database, source: str) -> Forgotten:
    of_source = ledger.loads.c.source == source
    removed = _remove_all(database, source, sa.true())
    return Forgotten(
        removed, database.write(_remove_loads, source, of_source, ledger.reviews.c.source == source)
    )


def forget_load(database: Database, load_id: int, batch_size: int) -> Forgotten:
    """Reviews that the load brought are deleted, and those that it changed are put back."""
    load = database.read(loads.get, load_id)
    database.write(loads.mark_gaps_after, load)  # Later dumps may have repeated the reviews that go now.

    outcome = Forgotten()
    while (step := database.write(_undo_some, load, batch_size)) != Forgotten():
        outcome.reviews += step.reviews
        outcome.restored += step.restored

    this, brought = ledger.loads.c.id == load_id, ledger.reviews.c.load_id == load_id
    outcome.rejects = database.write(_remove_loads, str(load.source), this, brought)
    return outcome


def sources(database: Database) -> list[str]:
    return sorted({load.source for load in database.read(loads.find) if load.source})


def _remove_all(database: Database, source: str, condition: Condition) -> int:
    def remove_some(connection: sa.Connection, after: int) -> list[int]:
        loads.lock_source(connection, source)
        key = ledger.reviews.c.review_key
        query = sa.select(key).where(key > after, ledger.reviews.c.source == source, condition)
        keys = list(connection.scalars(query.order_by(key).limit(REVIEWS_PER_COMMIT)))
        reviews.remove(connection, keys)
        return keys

    removed = after = 0
    while keys := database.write(remove_some, after):
        removed, after = removed + len(keys), keys[-1]
    return removed


def _undo_some(connection: sa.Connection, load: Load, batch_size: int) -> Forgotten:
    loads.lock_source(connection, str(load.source))
    query = sa.select(ledger.reviews.c.review_key).where(ledger.reviews.c.load_id == load.id)
    keys = set(connection.scalars(query.limit(REVIEWS_PER_COMMIT)))

    earlier = reviews.earlier_revisions(connection, keys)
    reviews.remove(connection, keys - earlier.keys())
    reviews.restore(connection, reviews.present_revisions(connection, earlier), earlier)

    current = current_versions(connection)
    versions = {name: current[name] for name in load.analyzers}
    if pending := reviews.to_score(connection, earlier, versions):
        rescore = loads.begin(connection, versions)
        batches.add(connection, rescore.id, pending, batch_size)
        loads.mark_loaded(connection, rescore.id)
    return Forgotten(reviews=len(keys) - len(earlier), restored=len(earlier))


def _remove_loads(connection: sa.Connection, source: str, which: Condition, their_reviews: Condition) -> int:
    """Remove the loads' records, and count their rejected rows. A load that is still running then stops."""
    loads.lock_source(connection, source)
    if connection.scalar(sa.select(ledger.reviews.c.review_key).where(their_reviews).limit(1)):
        raise ReviewmillError("Reviews are still being loaded. Stop that command, then forget them again.")

    removed = rejects.remove(connection, which)
    load_ids = sa.select(ledger.loads.c.id).where(which)
    for table in (ledger.batches, ledger.revisions):
        connection.execute(table.delete().where(table.c.load_id.in_(load_ids)))
    connection.execute(ledger.loads.delete().where(which))
    return removed
