"""Deletes reviews, and all that came from them. Each step is a transaction, and may be run again."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from reviewmill.errors import ReviewmillError
from reviewmill.schema import ledger
from reviewmill.worker.store import batches, files, loads
from reviewmill.worker.store.analyses import current_versions
from reviewmill.worker.store.bulk import in_slices
from reviewmill.worker.store.database import Database
from reviewmill.worker.store.reviews import current, forgotten, history, rejects

REVIEWS_PER_COMMIT = 5000

Condition = sa.ColumnElement[bool]


@dataclass
class Forgotten:
    reviews: int = 0
    rejects: int = 0
    restored: int = 0
    """Reviews that a forgotten load had changed, and that are now as they would be without it."""
    unknown_ids: frozenset[str] = frozenset()


def forget_reviews(database: Database, source: str, review_ids: Collection[str]) -> Forgotten:
    """These stay forgotten, whatever later dumps hold."""

    def forget(connection: sa.Connection) -> Forgotten:
        loads.lock_source(connection, source)
        known = current.find(connection, source, review_ids)
        keys = [each.review_key for each in known.values()]
        said = [
            version
            for some in in_slices(keys)
            for versions in history.read(connection, current.read(connection, some)).values()
            for version in versions
        ]
        all_ids = {*review_ids, *(version.review_id for version in said)}
        texts = {version.text or version.title or "" for version in said}

        forgotten.keep_out(connection, source, all_ids, by_age=False)
        current.remove(connection, keys)
        rejected = rejects.forget_traced(connection, source, rejects.Traces(all_ids, texts))
        return Forgotten(len(known), rejected, unknown_ids=frozenset(review_ids) - known.keys())

    return database.write(forget)


def forget_older(database: Database, time: datetime, source: str | None) -> Forgotten:
    """They stay out until the cut-off is lifted. An undated review or rejected row is as old as its load."""
    loaded_before = ledger.loads.c.started_at < time
    loaded_early = ledger.reviews.c.load_id.in_(sa.select(ledger.loads.c.id).where(loaded_before))
    old = (ledger.reviews.c.reviewed_at < time) | (ledger.reviews.c.reviewed_at.is_(None) & loaded_early)

    outcome = Forgotten()
    for name in [source] if source else sources(database):
        database.write(_raise_cutoff, name, min(time, datetime.now(UTC)))
        outcome.reviews += _remove_all(database, name, old, keep_out=True)
        outcome.rejects += database.write(rejects.forget_aged, name, loaded_before)
    return outcome


def lift_cutoffs(database: Database, source: str | None) -> list[str]:
    """Give the sources that had one."""
    return [
        name
        for name in ([source] if source else sources(database))
        if database.write(forgotten.lift_cutoff, name)
    ]


def forget_source(database: Database, source: str) -> Forgotten:
    def remove_the_rest(connection: sa.Connection) -> int:
        loads.lock_source(connection, source)
        if connection.scalar(
            sa.select(ledger.reviews.c.review_key).where(ledger.reviews.c.source == source).limit(1)
        ):
            raise ReviewmillError(
                "Reviews are still being loaded. Stop that command, then forget them again."
            )
        for table in (ledger.files, ledger.objects):
            connection.execute(table.delete().where(table.c.source == source))
        return _remove_loads(connection, ledger.loads.c.source == source)

    return Forgotten(
        _remove_all(database, source, sa.true(), keep_out=False), database.write(remove_the_rest)
    )


def forget_load(database: Database, load_id: int, batch_size: int) -> Forgotten:
    """Leave the reviews as if the load had never come. If it is still running, it stops."""
    source = database.read(loads.get, load_id).source or ""

    def forget(connection: sa.Connection) -> Forgotten:
        loads.lock_source(connection, source)
        if not (found := loads.find(connection, ledger.loads.c.id == load_id)):
            return Forgotten()
        [load] = found

        cutoff = forgotten.all_cutoffs(connection).get(source)
        revised = history.undo(connection, source, load, cutoff)
        if load.file and not load.digest:  # Its file can be told only by this.
            files.note_loaded(connection, source, load.file, str(load.fingerprint), load.id)

        # What waited in its batches and stays, since another load holds it too, still has to be scored.
        orphans = batches.unfinished_keys(connection, [load_id] if source else [])
        rejected = _remove_loads(connection, ledger.loads.c.id == load_id)
        replaced = ledger.loads.update().where(ledger.loads.c.replaced_by == load_id)
        connection.execute(replaced.values(replaced_by=load.replaced_by))
        _queue(connection, orphans | revised.stale, load.analyzers, batch_size)
        return Forgotten(revised.removed, rejected, revised.changed)

    return database.write(forget)


def sources(database: Database) -> list[str]:
    return database.read(files.sources)


def loaded_sources(database: Database) -> list[str]:
    return sorted({load.source for load in database.read(loads.find) if load.source})


def _raise_cutoff(connection: sa.Connection, source: str, time: datetime) -> None:
    loads.lock_source(connection, source)
    forgotten.raise_cutoff(connection, source, time)


def _remove_all(database: Database, source: str, condition: Condition, *, keep_out: bool) -> int:
    def remove_some(connection: sa.Connection, after: int) -> list[int]:
        loads.lock_source(connection, source)
        key = ledger.reviews.c.review_key
        query = sa.select(key, ledger.reviews.c.review_id).where(
            key > after, ledger.reviews.c.source == source
        )
        ids = dict(connection.execute(query.where(condition).order_by(key).limit(REVIEWS_PER_COMMIT)).all())
        if keep_out:
            forgotten.keep_out(connection, source, ids.values(), by_age=True)
        current.remove(connection, ids)
        return list(ids)

    removed = after = 0
    while keys := database.write(remove_some, after):
        removed, after = removed + len(keys), keys[-1]
    return removed


def _queue(
    connection: sa.Connection, keys: Collection[int], analyzers: Collection[str], batch_size: int
) -> None:
    versions = {name: version for name, version in current_versions(connection).items() if name in analyzers}
    if pending := current.to_score(connection, keys, versions):
        rescore = loads.begin(connection, versions)
        batches.add(connection, rescore.id, pending, batch_size)
        loads.mark_loaded(connection, rescore.id)


def _remove_loads(connection: sa.Connection, which: Condition) -> int:
    """Remove the loads' records, and count their rejected rows."""
    removed = rejects.remove(connection, which)
    for table in (ledger.batches, ledger.repeats):
        connection.execute(
            table.delete().where(table.c.load_id.in_(sa.select(ledger.loads.c.id).where(which)))
        )
    connection.execute(ledger.loads.delete().where(which))
    return removed
