"""Finds the results that are stale or failed, and queues their reviews."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from reviewmill.worker.store import batches, loads, schema
from reviewmill.worker.store.analyses import Versions, current_versions, has_current_result, needs_scoring
from reviewmill.worker.store.database import Database
from reviewmill.worker.store.loads import Load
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
    rows = connection.execute(in_hand.where(has_current_result(versions, failures_count=False)))
    current = {analyzer: count for analyzer, count in rows}  # noqa: C416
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
    rescore, unfinished = database.write(_begin, versions)
    for load in unfinished:
        on_queued(load.id, database.read(batches.waiting, [load.id]))

    # Their pending reviews are already in batches that ask for the same.
    alike = [load.id for load in unfinished if load.analyzers.keys() == versions.keys()]
    queued = (reviews.c.status == "pending") & reviews.c.load_id.in_(alike)
    stale = needs_scoring(versions, retry_failed=True) & ~queued

    after = 0
    while keys := database.read(_next_keys, stale, after, BATCHES_PER_COMMIT * batch_size):
        on_queued(rescore.id, database.write(batches.add, rescore.id, keys, batch_size))
        after = keys[-1]

    database.write(_conclude, rescore.id, found_any=after > 0)


def _begin(connection: sa.Connection, versions: Versions) -> tuple[Load, list[Load]]:
    """Give the new rescore, and the unfinished loads that its analyzers can finish."""
    rescore = loads.begin(connection, versions)
    able = [load for load, lacking in loads.with_work_left(connection, versions) if not lacking]
    batches.drop_unfinished(connection, [load.id for load in able if load.is_rescore])
    return rescore, [load for load in able if not load.is_rescore]


def _next_keys(connection: sa.Connection, stale: sa.ColumnElement[bool], after: int, limit: int) -> list[int]:
    query = sa.select(reviews.c.review_key).where(reviews.c.review_key > after, stale)
    return list(connection.scalars(query.order_by(reviews.c.review_key).limit(limit)))


def _conclude(connection: sa.Connection, load_id: int, *, found_any: bool) -> None:
    if found_any:
        loads.mark_loaded(connection, load_id)
    else:
        connection.execute(schema.loads.delete().where(schema.loads.c.id == load_id))
