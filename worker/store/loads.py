"""The record of each load: what it asked for, and how far it has got."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

import orjson
import sqlalchemy as sa

from reviewmill.errors import ReviewmillError
from reviewmill.schema.ledger import batches, loads
from reviewmill.settings.dumps import DateOrder
from reviewmill.worker.store.analyses import Versions, current_versions, make_current
from reviewmill.worker.store.batches import UNFINISHED
from reviewmill.worker.store.dialects import dialect_of

HAS_WORK_LEFT = loads.c.id.in_(sa.select(batches.c.load_id).where(UNFINISHED))


@dataclass(frozen=True)
class Load:
    """A row of `ledger.loads`."""

    id: int
    source: str | None
    file: str | None
    fingerprint: str | None
    content: int
    analyzers: dict[str, str]
    started_at: datetime
    loaded_at: datetime | None
    error: str | None
    new: int
    changed: int
    unchanged: int
    rejected: int
    outdated: int
    forgotten: int
    forgotten_before: datetime | None
    has_gaps: bool

    @property
    def rows_read(self) -> int:
        return self.new + self.changed + self.unchanged + self.rejected

    @property
    def is_rescore(self) -> bool:
        return self.file is None

    def has_forgotten(self, reviewed_at: datetime | None) -> bool:
        """Whether its review of that date has been forgotten for its age. With none, it is the load's."""
        return bool(self.forgotten_before and (reviewed_at or self.started_at) < self.forgotten_before)


def find(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Load]:
    """The loads that meet the conditions, oldest first."""
    query = (
        sa.select(*(loads.c[field.name] for field in fields(Load))).where(*conditions).order_by(loads.c.id)
    )
    rows = connection.execute(query).mappings()
    return [Load(**{**row, "analyzers": orjson.loads(row["analyzers"])}) for row in rows]


def get(connection: sa.Connection, load_id: int) -> Load:
    for load in find(connection, loads.c.id == load_id):
        return load
    raise ReviewmillError(f"There is no load {load_id}, or it was forgotten. `reviewmill status` lists them.")


def has_others(connection: sa.Connection, load: Load) -> bool:
    others = sa.select(loads.c.id).where(loads.c.source == load.source, loads.c.id != load.id)
    return connection.scalar(others.limit(1)) is not None


def begin(connection: sa.Connection, versions: Versions, /, **dump: str | None) -> Load:
    """Record a new load. With no `dump`, it is a rescore."""
    make_current(connection, versions)
    now = dialect_of(connection).now(connection)
    insert = loads.insert().values(analyzers=orjson.dumps(versions).decode(), started_at=now, **dump)
    return get(connection, connection.execute(insert.returning(loads.c.id)).scalar_one())


def update(connection: sa.Connection, load_id: int, values: Mapping[str, Any]) -> None:
    connection.execute(loads.update().where(loads.c.id == load_id).values(dict(values)))


def mark_loaded(connection: sa.Connection, load_id: int) -> None:
    update(connection, load_id, {"loaded_at": dialect_of(connection).now(connection), "error": None})


def mark_forgotten_before(connection: sa.Connection, source: str, time: datetime) -> None:
    later = loads.c.forgotten_before.is_(None) | (loads.c.forgotten_before < time)
    connection.execute(loads.update().where(loads.c.source == source, later).values(forgotten_before=time))


def mark_gaps_after(connection: sa.Connection, load: Load) -> None:
    later = (loads.c.source == load.source) & (loads.c.id > load.id)
    connection.execute(loads.update().where(later).values(has_gaps=True))


def lock_source(connection: sa.Connection, source: str) -> None:
    """Whatever adds, changes or removes a source's reviews takes this lock first."""
    dialect_of(connection).lock(connection, f"source {source}")


def remembered_order(connection: sa.Connection, source: str) -> DateOrder | None:
    settled = sa.select(loads.c.date_order).where(loads.c.source == source, loads.c.date_order.is_not(None))
    order: DateOrder | None = connection.scalar(settled.order_by(loads.c.id.desc()).limit(1))
    return order


def lacking(load: Load, current: Versions, offered: Versions) -> dict[str, str]:
    """What a worker with the `offered` versions would need for this load, and does not have."""
    return {name: current[name] for name in load.analyzers if offered.get(name) != current[name]}


def with_work_left(connection: sa.Connection, offered: Versions) -> list[tuple[Load, dict[str, str]]]:
    """Each load that has unfinished batches, with what is lacking to score them."""
    unfinished = find(connection, HAS_WORK_LEFT)
    current = current_versions(connection)
    return [(load, lacking(load, current, offered)) for load in unfinished]


def describe_versions(versions: Versions) -> str:
    return ", ".join(f"{name} (version {version})" for name, version in versions.items())
