"""The record of each load: what it asked for, and how far it has got."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

import orjson
import sqlalchemy as sa

from reviewmill.errors import ReviewmillError
from reviewmill.schema.ledger import batches, loads
from reviewmill.versions import describe_version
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
    digest: str | None
    size: int | None
    fingerprint: str | None
    layout: str | None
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
    replaced_by: int | None
    cursor: str | None
    next_layout: str | None

    @property
    def rows_read(self) -> int:
        return self.new + self.changed + self.unchanged + self.rejected

    @property
    def is_rescore(self) -> bool:
        return self.file is None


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


def begin(connection: sa.Connection, versions: Versions, /, **dump: str | int | None) -> Load:
    """Record a new load. With no `dump`, it is a rescore."""
    make_current(connection, versions)
    now = dialect_of(connection).now(connection)
    insert = loads.insert().values(analyzers=orjson.dumps(versions).decode(), started_at=now, **dump)
    return get(connection, connection.execute(insert.returning(loads.c.id)).scalar_one())


def update(connection: sa.Connection, load_id: int, values: Mapping[str, Any]) -> None:
    connection.execute(loads.update().where(loads.c.id == load_id).values(dict(values)))


def mark_loaded(connection: sa.Connection, load_id: int) -> None:
    update(connection, load_id, {"loaded_at": dialect_of(connection).now(connection), "error": None})


def lock_source(connection: sa.Connection, source: str) -> None:
    """Whatever adds, changes or removes a source's reviews takes this lock first."""
    dialect_of(connection).lock(connection, f"source {source}")


def of_source(connection: sa.Connection, source: str) -> list[Load]:
    return find(connection, loads.c.source == source)


def last(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> Load | None:
    newest = sa.select(sa.func.max(loads.c.id)).where(*conditions).correlate(None).scalar_subquery()
    return next(iter(find(connection, loads.c.id == newest)), None)


def progress(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> tuple[object, ...]:
    """A value that changes whenever one of these loads stores something, ends or is forgotten."""
    rows_read = loads.c.new + loads.c.changed + loads.c.unchanged + loads.c.rejected
    totals = sa.func.sum(loads.c.id), sa.func.sum(rows_read), sa.func.count(loads.c.loaded_at)
    return tuple(connection.execute(sa.select(*totals).where(*conditions)).one())


def layouts(source_loads: Iterable[Load]) -> list[str]:
    """How a source's dumps have been read, the latest last. To read an old one again teaches nothing."""
    lessons = dict.fromkeys(
        lesson
        for load in source_loads
        for lesson in ((load.digest or load.id, load.layout), (load.id, load.next_layout))
    )
    return [*dict.fromkeys(layout for _, layout in reversed(lessons) if layout)][::-1]


def lacking(load: Load, current: Versions, offered: Versions) -> dict[str, str]:
    """What a worker with the `offered` versions would need for this load, and does not have."""
    return {name: current[name] for name in load.analyzers if offered.get(name) != current[name]}


def with_work_left(connection: sa.Connection, offered: Versions) -> list[tuple[Load, dict[str, str]]]:
    """Each load that has unfinished batches, with what is lacking to score them."""
    unfinished = find(connection, HAS_WORK_LEFT)
    current = current_versions(connection)
    return [(load, lacking(load, current, offered)) for load in unfinished]


def describe_versions(versions: Versions) -> str:
    return ", ".join(f"{name} (version {describe_version(version)})" for name, version in versions.items())
