"""Rows that could not be read, and the ids that must not be stored again even in those."""

import re
from collections.abc import Callable, Collection, Mapping

import sqlalchemy as sa

from reviewmill.dumps import Reject
from reviewmill.schema.ledger import forgotten, loads, rejects
from reviewmill.worker.store.bulk import among, insert_rows


def add(connection: sa.Connection, source: str, load_id: int, rows: Mapping[int, Reject]) -> None:
    if not rows:
        return
    review_ids = connection.scalars(
        sa.select(forgotten.c.review_id).where(forgotten.c.source == source)
    ).all()
    is_forgotten = _naming_any(review_ids)
    kept = [
        {
            "load_id": load_id,
            "position": position,
            "line": row.line,
            "reason": row.reason,
            "raw": "" if is_forgotten(row.raw) else row.raw,
        }
        for position, row in rows.items()
    ]
    insert_rows(connection, rejects, kept)


def remove(connection: sa.Connection, which_loads: sa.ColumnElement[bool]) -> int:
    of_loads = rejects.c.load_id.in_(sa.select(loads.c.id).where(which_loads))
    return connection.execute(rejects.delete().where(of_loads)).rowcount


def remove_naming(connection: sa.Connection, source: str, review_ids: Collection[str]) -> int:
    """Remove the rejected rows in which any of the ids stands as a word."""
    is_named = _naming_any(review_ids)
    query = sa.select(*rejects.c["load_id", "position", "raw"]).where(
        rejects.c.load_id.in_(sa.select(loads.c.id).where(loads.c.source == source))
    )
    named = [(row.load_id, row.position) for row in connection.execute(query) if is_named(row.raw)]
    for load_id, position in named:
        connection.execute(
            rejects.delete().where(rejects.c.load_id == load_id, rejects.c.position == position)
        )
    return len(named)


def forgotten_among(connection: sa.Connection, source: str, review_ids: Collection[str]) -> set[str]:
    query = sa.select(forgotten.c.review_id).where(forgotten.c.source == source)
    if connection.scalar(query.limit(1)) is None:
        return set()
    return set(connection.scalars(query.where(among(connection, forgotten.c.review_id, review_ids))))


def keep_forgotten(connection: sa.Connection, source: str, review_ids: Collection[str]) -> None:
    fresh = set(review_ids) - forgotten_among(connection, source, review_ids)
    insert_rows(connection, forgotten, [{"source": source, "review_id": review_id} for review_id in fresh])


def _naming_any(review_ids: Collection[str]) -> Callable[[str], bool]:
    pattern = re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, review_ids))})(?![\w-])")
    return lambda raw: bool(review_ids and pattern.search(raw))
