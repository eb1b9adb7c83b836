"""The queue of batches, and the leases under which they are scored."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import uuid4

import orjson
import sqlalchemy as sa

from reviewmill.schema.ledger import batches
from reviewmill.worker.store.dialects import dialect_of

# A batch whose holder vanishes this often is split, in case one of its reviews takes down whole workers.
SPLIT_AFTER_ATTEMPTS = 2

UNFINISHED = batches.c.finished_at.is_(None)
_FREE = {"lease": None, "holder": None, "leased_until": None}


@dataclass(frozen=True)
class Lease:
    token: str
    batch_id: int
    load_id: int
    review_keys: list[int]
    lost_attempts: int
    """How many earlier holders vanished with these reviews."""


@dataclass(frozen=True)
class BatchCounts:
    """The reviews in some batches."""

    queued: int = 0
    waiting: int = 0
    scored: int = 0
    skipped: int = 0
    failed: int = 0


def add(connection: sa.Connection, load_id: int, keys: Sequence[int], size: int) -> list[int]:
    """Queue the reviews at the end of their load, and give the new batches' ids."""
    if not keys:
        return []

    last = connection.scalar(sa.select(sa.func.max(batches.c.position)).where(batches.c.load_id == load_id))
    rows = [
        {"load_id": load_id, "position": position, **_contents(keys[start : start + size])}
        for position, start in enumerate(range(0, len(keys), size), start=(last or 0) + 1)
    ]
    return list(connection.scalars(batches.insert().returning(batches.c.id), rows))


def waiting(connection: sa.Connection, load_ids: Collection[int], limit: int | None = None) -> list[int]:
    """The batches of these loads that nobody holds."""
    now = dialect_of(connection).now(connection)
    return list(connection.scalars(_claimable(load_ids, now).with_only_columns(batches.c.id).limit(limit)))


def unfinished_keys(connection: sa.Connection, load_ids: Collection[int]) -> set[int]:
    query = sa.select(batches.c.review_keys).where(UNFINISHED, batches.c.load_id.in_(load_ids))
    return {key for keys in connection.scalars(query) for key in orjson.loads(keys)}


def claim(
    connection: sa.Connection, load_ids: Collection[int], holder: str, seconds: float, held: Collection[Lease]
) -> Lease | None:
    """Lease the batch that is earliest in its load, so that a small dump never waits for a large one."""
    now = dialect_of(connection).now(connection)
    query = _claimable(load_ids, now).where(batches.c.id.not_in([lease.batch_id for lease in held]))
    if any(lease.lost_attempts for lease in held):
        query = query.where(batches.c.attempts == 0)  # One suspect at a time, or the innocent are blamed too.

    batch = connection.execute(query.limit(1).with_for_update(skip_locked=True)).first()
    if batch is None:
        return None

    keys, attempts = orjson.loads(batch.review_keys), batch.attempts
    if attempts >= SPLIT_AFTER_ATTEMPTS and len(keys) > 1:
        keys, rest, attempts = keys[: len(keys) // 2], keys[len(keys) // 2 :], SPLIT_AFTER_ATTEMPTS - 1
        twin = {"load_id": batch.load_id, "position": batch.position, "attempts": attempts}
        connection.execute(batches.insert().values(**twin, **_contents(rest)))

    lease = Lease(uuid4().hex, batch.id, batch.load_id, keys, attempts)
    terms = {"lease": lease.token, "holder": holder, "leased_until": now + timedelta(seconds=seconds)}
    connection.execute(
        batches.update()
        .where(batches.c.id == batch.id)
        .values(attempts=attempts + 1, leased_at=now, **terms, **_contents(keys))
    )
    return lease


def renew(connection: sa.Connection, leases: Collection[Lease], seconds: float) -> None:
    until = dialect_of(connection).now(connection) + timedelta(seconds=seconds)
    for lease in leases:
        if connection.scalar(_held(lease).with_for_update(skip_locked=True)):
            connection.execute(
                batches.update().where(batches.c.id == lease.batch_id).values(leased_until=until)
            )


def still_holds(connection: sa.Connection, lease: Lease) -> bool:
    """If so, it holds the lease to the end of the transaction."""
    return connection.scalar(_held(lease).with_for_update()) is not None


def finish(connection: sa.Connection, lease: Lease, statuses: Counter[str]) -> None:
    counts = {status: statuses[status] for status in ("scored", "skipped", "failed")}
    now = dialect_of(connection).now(connection)
    connection.execute(
        batches.update()
        .where(batches.c.id == lease.batch_id)
        .values(finished_at=now, review_keys="[]", **counts, **_FREE)
    )


def release(connection: sa.Connection, lease: Lease) -> None:
    """Hand the batch back, or admit that it was taken over. As the holder lives, this was no attempt."""
    this = batches.update().where(batches.c.id == lease.batch_id, UNFINISHED)
    connection.execute(this.where(batches.c.lease == lease.token).values(_FREE))
    connection.execute(this.where(batches.c.attempts > 0).values(attempts=batches.c.attempts - 1))


def holders(connection: sa.Connection) -> list[str]:
    query = sa.select(batches.c.holder).where(UNFINISHED, batches.c.holder.is_not(None)).distinct()
    return list(connection.scalars(query))


def end_leases(connection: sa.Connection, holder: str) -> None:
    connection.execute(batches.update().where(UNFINISHED, batches.c.holder == holder).values(_FREE))


def drop_unfinished(connection: sa.Connection, load_ids: Collection[int]) -> None:
    connection.execute(batches.delete().where(UNFINISHED, batches.c.load_id.in_(load_ids)))


def count_reviews(connection: sa.Connection, load_ids: Collection[int]) -> BatchCounts:
    total = sa.func.sum
    outcomes = map(total, batches.c["scored", "skipped", "failed"])
    query = sa.select(total(batches.c.size), total(batches.c.size).filter(UNFINISHED), *outcomes)
    return BatchCounts(
        *(count or 0 for count in connection.execute(query.where(batches.c.load_id.in_(load_ids))).one())
    )


def _claimable(load_ids: Collection[int], now: datetime) -> sa.Select[*tuple[Any, ...]]:
    free = batches.c.leased_until.is_(None) | (batches.c.leased_until < now)
    # Adding 0 keeps the planner on the index of unfinished batches, which is already in order.
    wanted = (batches.c.load_id + 0).in_(load_ids)
    return batches.select().where(UNFINISHED, wanted, free).order_by(batches.c.position, batches.c.id)


def _held(lease: Lease) -> sa.Select[int]:
    return sa.select(batches.c.id).where(batches.c.id == lease.batch_id, batches.c.lease == lease.token)


def _contents(keys: Sequence[int]) -> dict[str, object]:
    return {"review_keys": orjson.dumps(keys).decode(), "size": len(keys)}
