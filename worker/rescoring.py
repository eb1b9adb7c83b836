"""Finds the results that are stale or failed, and queues their reviews."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from reviewmill.worker.store import batches, loads, schema
from reviewmill.worker.store.analyses import Versions, current_versions, has_current_result, needs_scoring
from reviewmill.worker.store.database import Database
from reviewmill.worker.store.schema import analyses, reviews

BATCHES_PER_COMMIT = 20


@dataclass(frozen=True)
class Staleness:
    reviews: int
    by_analyzer: dict[str, int]


def measure(connection: sa.Connection, versions: Versions) -> Staleness:
    """What a rescore would do."""
    count = sa.select(sa.func.count()).select_from(reviews)
    stale = connection.execute(count.where(needs_scoring(versions, retry_failed=True))).scalar_one()
    with_text = connection.execute(count.where(reviews.c.status != "empty")).scalar_one()

    in_hand = sa.select(analyses.c.analyzer, sa.func.count()).group_by(analyses.c.analyzer)
    current = dict(connection.execute(in_hand.where(has_current_result(versions, retry_failed=True))).all())
    return Staleness(stale, {name: with_text - current.get(name, 0) for name in versions})


def left_alone(connection: sa.Connection, versions: Versions) -> list[str]:
    """Analyzers that were asked for earlier, and that a rescore with these versions will not touch."""
    return sorted(current_versions(connection).keys() - versions.keys())


def queue_rescore(
    database: Database, versions: Versions, batch_size: int, on_queued: Callable[[int, Sequence[int]], object]
) -> None:
    """Queue what is stale, and take up the loads that were left unfinished.

    `on_queued` is told a load's id and those of its batches that wait.
    """
    rescore = database.write(loads.begin, versions)
    unfinished = [load for load, lacking in database.read(loads.with_work_left, versions) if not lacking]
    alike = [load.id for load in unfinished if load.analyzers.keys() == versions.keys()]
    already_queued = database.read(batches.unfinished_keys, alike)
    for load in unfinished:
        on_queued(load.id, database.read(batches.waiting, [load.id]))

    after, found_any = 0, False
    while stale := database.read(_next_stale, versions, after, BATCHES_PER_COMMIT * batch_size):
        after = stale[-1]
        if keys := [key for key in stale if key not in already_queued]:
            on_queued(rescore.id, database.write(batches.add, rescore.id, keys, batch_size))
            found_any = True

    database.write(_conclude, rescore.id, found_any=found_any)


def _next_stale(connection: sa.Connection, versions: Versions, after: int, limit: int) -> list[int]:
    stale = needs_scoring(versions, retry_failed=True)
    query = sa.select(reviews.c.review_key).where(reviews.c.review_key > after, stale)
    return list(connection.scalars(query.order_by(reviews.c.review_key).limit(limit)))


def _conclude(connection: sa.Connection, load_id: int, *, found_any: bool) -> None:
    if found_any:
        loads.mark_loaded(connection, load_id)
    else:
        connection.execute(schema.loads.delete().where(schema.loads.c.id == load_id))
