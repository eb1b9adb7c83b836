"""What each source last found under each file's name: the load that took it, or why none did."""

from fnmatch import fnmatchcase
from glob import has_magic
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa
from xxhash import xxh3_64_hexdigest

from reviewmill.dumps.cleaning import storable
from reviewmill.schema.ledger import cutoffs, files, loads
from reviewmill.worker.store.loads import lock_source

KEPT_ENDS = 250


class SeenFile(NamedTuple):
    source: str
    path: str
    digest: str | None
    load_id: int | None
    refusal: str | None
    turn: int | None


def path_of(name: str) -> str:
    """A file's name, the same from any working folder, and short enough for an index."""
    path = name if "://" in name else storable(str(Path(name).absolute()))
    if len(path) <= 2 * KEPT_ENDS:
        return path
    return f"{path[:KEPT_ENDS]}~{xxh3_64_hexdigest(path.encode())}~{path[-KEPT_ENDS:]}"


def sources(connection: sa.Connection) -> list[str]:
    """Every source of which anything is remembered."""
    names = sa.union(*(sa.select(table.c.source) for table in (loads, files, cutoffs)))
    return sorted(filter(None, connection.scalars(names)))


def find(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[SeenFile]:
    """In the order in which they were loaded."""
    query = (
        sa.select(*files.c[SeenFile._fields])
        .where(*conditions)
        .order_by(files.c.load_id, files.c.turn, files.c.path)
    )
    return list(map(SeenFile._make, connection.execute(query)))


def note_loaded(
    connection: sa.Connection, source: str, name: str, digest: str, load_id: int, turn: int | None = None
) -> None:
    _note(connection, source, name, digest=digest, load_id=load_id, refusal=None, turn=turn)


def note_refused(connection: sa.Connection, source: str, name: str, refusal: str | None, turn: int) -> None:
    """There is no refusal for a file that holds no reviews, though it may yet."""
    _note(connection, source, name, refusal=refusal, turn=turn)


def settle_folder(connection: sa.Connection, source: str, folder: str) -> None:
    """Drop the refusals and turns of a folder or a glob, as its files may have been mended or removed."""
    lock_source(connection, source)
    top = path_of(folder).rstrip("/")
    globs = [top.replace("**/", "*") + ending for ending in ("", "/*") if has_magic(top)]
    unsettled = (files.c.source == source) & files.c.turn.is_not(None)
    for path in connection.scalars(sa.select(files.c.path).where(unsettled)).all():
        if path.startswith(top + "/") or any(fnmatchcase(path, glob) for glob in globs):
            connection.execute(
                files.update().where(unsettled, files.c.path == path).values(refusal=None, turn=None)
            )


def _note(connection: sa.Connection, source: str, name: str, **values: Any) -> None:
    lock_source(connection, source)
    path = path_of(name)
    this = (files.c.source == source) & (files.c.path == path)
    if not connection.execute(files.update().where(this).values(values)).rowcount:
        connection.execute(files.insert().values(source=source, path=path, **values))
