"""Finds the results that are stale or failed, and queues their reviews."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from reviewmill.schema import ledger
from reviewmill.schema.ledger import analyses, reviews
from reviewmill.settings import Settings
from reviewmill.worker.store import batches, loads
from reviewmill.worker.store.analyses import Versions, current_versions, has_current_result, needs_scoring
from reviewmill.worker.store.database import Database

BATCHES_PER_COMMIT = 20


@dataclass(frozen=True)
class Staleness:
    reviews: int
    by_analyzer: dict[str, int]


def measure(connection: sa.Connection, versions: Versions, disabled: Collection[str]) -> Staleness:
    """What a rescore would do."""
    count = sa.select(sa.func.count()).select_from(reviews)
    stale = connection.execute(count.where(_is_stale(versions, disabled))).scalar_one()
    with_text = connection.execute(count.where(reviews.c.status != "empty")).scalar_one()

    up_to_date = sa.select(analyses.c.analyzer, sa.func.count()).group_by(analyses.c.analyzer)
    up_to_date = up_to_date.where(analyses.c.review_key == reviews.c.review_key)
    current = dict(
        connection.execute(up_to_date.where(has_current_result(versions, retry_failed=True))).all()
    )
    return Staleness(stale, {name: with_text - current.get(name, 0) for name in versions})


def left_alone(connection: sa.Connection, named: Collection[str]) -> list[str]:
    """Analyzers that were asked for earlier, and that are now neither loaded nor switched off."""
    return sorted(current_versions(connection).keys() - named)


def queue_rescore(
    database: Database,
    versions: Versions,
    settings: Settings,
    on_queued: Callable[[int, Sequence[int]], object],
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

    is_stale, batch_size = _is_stale(versions, settings.disable), settings.batch_size
    after, found_any = 0, False
    while stale := database.read(_next_stale, is_stale, after, BATCHES_PER_COMMIT * batch_size):
        after = stale[-1]
        if keys := [key for key in stale if key not in already_queued]:
            on_queued(rescore.id, database.write(batches.add, rescore.id, keys, batch_size))
            found_any = True

    database.write(_conclude, rescore.id, found_any=found_any)


def _is_stale(versions: Versions, disabled: Collection[str]) -> sa.ColumnElement[bool]:
    """A failure is given up when its analyzer is switched off, but not when that is merely absent."""
    failures = sa.select(analyses.c.review_key).where(analyses.c.status == "failed")
    given_up = reviews.c.review_key.in_(failures.where(analyses.c.analyzer.in_(disabled)))
    return needs_scoring(versions, retry_failed=True) | ((reviews.c.status == "failed") & given_up)


def _next_stale(
    connection: sa.Connection, stale: sa.ColumnElement[bool], after: int, limit: int
) -> list[int]:
    query = sa.select(reviews.c.review_key).where(reviews.c.review_key > after, stale)
    return list(connection.scalars(query.order_by(reviews.c.review_key).limit(limit)))


def _conclude(connection: sa.Connection, load_id: int, *, found_any: bool) -> None:
    if found_any:
        loads.mark_loaded(connection, load_id)
    else:
        connection.execute(ledger.loads.delete().where(ledger.loads.c.id == load_id))
