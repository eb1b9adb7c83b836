"""What the operator wants to know: each load's counts and speed, what holds it up, and what went wrong."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from reviewmill.dumps import Layout
from reviewmill.schema import ledger
from reviewmill.worker.store import batches, files, loads, workers
from reviewmill.worker.store.analyses import current_versions
from reviewmill.worker.store.dialects import dialect_of
from reviewmill.worker.store.loads import Load
from reviewmill.worker.store.reviews import forgotten
from reviewmill.worker.store.views import LOAD_STATE

RECENT_LOADS = 20
RATE_WINDOW = timedelta(minutes=5)
REVIEW_STATUSES = ("pending", "scored", "empty", "skipped", "failed")

_RAISED = re.compile(r"(\S+ failed\. \w+): .*?( \([^()]+, line \d+\))?\.", re.DOTALL)
_PARTICULARS = re.compile(
    r"""(?<=It gave ).*(?= in place of| for a review)|(?<!\w)(['"]).*\1(?!\w)|\(\d+, \d+\)"""
)


@dataclass
class Cause:
    """Failed reviews or rejected rows that have one cause."""

    cause: str
    """It quotes no review, and so may go in a log."""
    count: int
    example: str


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
class SourceStatus:
    """What a source remembers."""

    source: str
    layouts: list[str]
    cutoff: datetime | None
    refused: dict[str, str]
    """Why each file was refused, of those that have not been loaded since."""


@dataclass(frozen=True)
class Status:
    reviews: dict[str, int]
    languages: dict[str, dict[str, int]]
    """How many reviews were `scored`, and how many `skipped`, in each."""
    loads: list[LoadStatus]
    workers: list[str]
    failures: list[Cause]
    rejects: list[Cause]
    sources: list[SourceStatus]


def read_status(connection: sa.Connection) -> Status:
    """It covers the recent loads, and any older one that is not done."""
    recent = sa.select(ledger.loads.c.id).order_by(ledger.loads.c.id.desc()).limit(RECENT_LOADS)
    wanted = sa.select(ledger.loads.c.id).where(ledger.loads.c.id.in_(recent) | loads.HAS_WORK_LEFT)

    # States are read first, so that the counts of a load that is called done are final.
    aliased = ledger.loads.alias("l")
    query = sa.select(aliased.c.id, sa.literal_column(LOAD_STATE, sa.Text)).where(aliased.c.id.in_(wanted))
    states = dict(connection.execute(query).all())
    shown = loads.find(connection, ledger.loads.c.id.in_(states))
    return Status(
        reviews=_count_reviews(connection),
        languages=_count_languages(connection),
        loads=[_load_status(connection, load, states[load.id]) for load in shown],
        workers=list(workers.alive(connection)),
        failures=failure_causes(connection),
        rejects=reject_causes(connection, [load.id for load in shown]),
        sources=[_source_status(connection, source) for source in files.sources(connection)],
    )


def _source_status(connection: sa.Connection, source: str) -> SourceStatus:
    layouts = map(Layout.model_validate_json, loads.layouts(loads.of_source(connection, source)))
    seen = files.find(connection, ledger.files.c.source == source, ledger.files.c.refusal.is_not(None))
    return SourceStatus(
        source=source,
        layouts=list(dict.fromkeys(layout.describe() for layout in layouts if layout.signature)),
        cutoff=forgotten.all_cutoffs(connection).get(source),
        refused={file.path: str(file.refusal) for file in seen},
    )


def stalled_loads(connection: sa.Connection) -> list[tuple[Load, str]]:
    unfinished = loads.find(connection, loads.HAS_WORK_LEFT)
    return [(load, problem) for load in unfinished if (problem := _why_stalled(connection, load))]


def _why_stalled(connection: sa.Connection, load: Load) -> str | None:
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
    stored = ledger.reviews.c
    query = sa.select(stored.status, sa.func.count()).group_by(stored.load_id, stored.status)
    counts = dict.fromkeys(REVIEW_STATUSES, 0)
    for status, count in connection.execute(query):
        counts[status] += count
    return counts


def _count_languages(connection: sa.Connection) -> dict[str, dict[str, int]]:
    counts: dict[str, dict[str, int]] = {"scored": {}, "skipped": {}}
    stored = ledger.reviews.c
    query = sa.select(stored.language, stored.status, sa.func.count()).group_by(
        stored.language, stored.status
    )
    for language, status, count in connection.execute(query):
        if language and status in counts:
            counts[status][language] = count
    return counts


def _load_status(connection: sa.Connection, load: Load, state: str) -> LoadStatus:
    counts = batches.count_reviews(connection, [load.id])
    rate = _rate(connection, load)
    stalled = _why_stalled(connection, load) if counts.waiting else None
    return LoadStatus(
        load_id=load.id,
        source=load.source,
        file=load.file,
        state=state,
        started_at=load.started_at,
        rows_read=load.rows_read,
        new=load.new,
        changed=load.changed,
        unchanged=load.unchanged,
        rejected=load.rejected,
        queued=counts.queued,
        waiting=counts.waiting,
        reviews_per_second=rate and round(rate, 1),
        seconds_left=round(counts.waiting / rate) if rate and not stalled else None,
        problem=load.error or stalled,
    )


def _rate(connection: sa.Connection, load: Load) -> float | None:
    """Over the last few minutes in which the load made progress."""
    batch = ledger.batches.c
    last = connection.scalar(sa.select(sa.func.max(batch.finished_at)).where(batch.load_id == load.id))
    if last is None:
        return None

    query = sa.select(sa.func.sum(batch.size), sa.func.min(batch.leased_at))
    size, first = connection.execute(
        query.where(batch.load_id == load.id, batch.finished_at > last - RATE_WINDOW)
    ).one()
    return float(size / (last - first).total_seconds()) if last > first else None


def _is_being_scored(connection: sa.Connection, load: Load) -> bool:
    batch = ledger.batches.c
    leased = sa.select(batch.id).where(
        batch.load_id == load.id, batch.leased_until > dialect_of(connection).now(connection)
    )
    return connection.scalar(leased.limit(1)) is not None


def failure_causes(connection: sa.Connection) -> list[Cause]:
    query = """
        SELECT error, count(DISTINCT review_key), min(review_id) FROM failed_analyses GROUP BY error
    """
    rows = connection.execute(sa.text(query))
    return _by_cause(
        Cause(_cause(error), count, f"review {review_id}: {error}") for error, count, review_id in rows
    )


def reject_causes(connection: sa.Connection, load_ids: Collection[int]) -> list[Cause]:
    rejected = ledger.rejects.c
    query = (
        sa.select(rejected.reason, sa.func.count(), ledger.loads.c.file, sa.func.min(rejected.line))
        .join_from(ledger.rejects, ledger.loads, ledger.loads.c.id == rejected.load_id)
        .where(rejected.load_id.in_(load_ids))
        .group_by(rejected.reason, ledger.loads.c.file)
    )
    rows = connection.execute(query)
    return _by_cause(
        Cause(_cause(reason), count, f"{file}, line {line}") for reason, count, file, line in rows
    )


def _cause(error: str) -> str:
    """The error without what varies from one review to the next."""
    if raised := _RAISED.fullmatch(error):
        return f"{raised[1]}{raised[2] or ''}."
    return _PARTICULARS.sub("…", error)


def _by_cause(groups: Iterable[Cause]) -> list[Cause]:
    merged: dict[str, Cause] = {}
    for group in groups:
        merged.setdefault(group.cause, Cause(group.cause, 0, group.example)).count += group.count
    return sorted(merged.values(), key=lambda group: (-group.count, group.cause))
