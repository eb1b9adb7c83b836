"""What the operator wants to know: each load's counts and speed, what holds it up, and what went wrong."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from reviewmill.worker.causes import Cause, of_failures, of_rejects
from reviewmill.worker.store import batches, loads, schema, workers
from reviewmill.worker.store.analyses import current_versions
from reviewmill.worker.store.dialects import dialect_of
from reviewmill.worker.store.loads import Load

RECENT_LOADS = 20
RATE_WINDOW = timedelta(minutes=5)
REVIEW_STATUSES = ("pending", "scored", "empty", "skipped", "failed")


@dataclass(frozen=True)
class LoadStatus:
    load_id: int
    source: str | None
    file: str | None
    state: str
    started_at: datetime
    rows_read: int
    new: int
    changed: int
    unchanged: int
    rejected: int
    queued: int
    waiting: int
    reviews_per_second: float | None
    seconds_left: float | None
    problem: str | None


@dataclass(frozen=True)
class Status:
    reviews: dict[str, int]
    loads: list[LoadStatus]
    workers: list[str]
    failures: list[Cause]
    rejects: list[Cause]


def read_status(connection: sa.Connection) -> Status:
    """It covers the recent loads, and any older one that is not done."""
    recent = sa.select(schema.loads.c.id).order_by(schema.loads.c.id.desc()).limit(RECENT_LOADS)
    shown = loads.find(connection, schema.loads.c.id.in_(recent) | loads.HAS_WORK_LEFT)
    return Status(
        reviews=_count_reviews(connection),
        loads=[_load_status(connection, load) for load in shown],
        workers=list(workers.alive(connection)),
        failures=of_failures(connection),
        rejects=of_rejects(connection, [load.id for load in shown]),
    )


def held_up_loads(connection: sa.Connection) -> list[tuple[Load, str]]:
    unfinished = loads.find(connection, loads.HAS_WORK_LEFT)
    return [(load, problem) for load in unfinished if (problem := _hold_up(connection, load))]


def _hold_up(connection: sa.Connection, load: Load) -> str | None:
    """Why the load's waiting batches are not being scored, if they are not."""
    alive = workers.alive(connection)
    current = current_versions(connection)
    lacks = [loads.lacking(load, current, versions) for versions in alive.values()]
    if not all(lacks) or _is_being_scored(connection, load):
        return None
    if not alive:
        return (
            f"No worker is listening to {dialect_of(connection).name}. "
            "Start `reviewmill worker`, or score here with `reviewmill rescore`."
        )
    return (
        f"No worker has {loads.describe_versions(min(lacks, key=len))}. "
        "Start one with the plugins, checkpoints and settings that the load was given."
    )


def _count_reviews(connection: sa.Connection) -> dict[str, int]:
    # By load too, because that is the order of the index.
    stored = schema.reviews.c
    query = sa.select(stored.status, sa.func.count()).group_by(stored.load_id, stored.status)
    counts = dict.fromkeys(REVIEW_STATUSES, 0)
    for status, count in connection.execute(query):
        counts[status] += count
    return counts


def _load_status(connection: sa.Connection, load: Load) -> LoadStatus:
    tally = batches.tally(connection, [load.id])
    rate = _rate(connection, load)
    held_up = _hold_up(connection, load) if tally.waiting else None
    return LoadStatus(
        load_id=load.id,
        source=load.source,
        file=load.file,
        state=_state(load, tally),
        started_at=load.started_at,
        rows_read=load.rows_read,
        new=load.new,
        changed=load.changed,
        unchanged=load.unchanged,
        rejected=load.rejected,
        queued=tally.queued,
        waiting=tally.waiting,
        reviews_per_second=rate and round(rate, 1),
        seconds_left=round(tally.waiting / rate) if rate and not held_up else None,
        problem=load.error or held_up,
    )


def _state(load: Load, tally: batches.Tally) -> str:
    if load.error:
        return "stopped"
    if not load.loaded_at:
        return "loading"
    return "scoring" if tally.waiting else "done"


def _rate(connection: sa.Connection, load: Load) -> float | None:
    """Over the last few minutes in which the load made progress."""
    batch = schema.batches.c
    last = connection.scalar(sa.select(sa.func.max(batch.finished_at)).where(batch.load_id == load.id))
    if last is None:
        return None

    query = sa.select(sa.func.sum(batch.size), sa.func.min(batch.leased_at))
    size, first = connection.execute(
        query.where(batch.load_id == load.id, batch.finished_at > last - RATE_WINDOW)
    ).one()
    return float(size / (last - first).total_seconds()) if last > first else None


def _is_being_scored(connection: sa.Connection, load: Load) -> bool:
    batch = schema.batches.c
    leased = sa.select(batch.id).where(
        batch.load_id == load.id, batch.leased_until > dialect_of(connection).now(connection)
    )
    return connection.scalar(leased.limit(1)) is not None
