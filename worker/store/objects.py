"""What each remote object held when a source last fetched it."""

from collections.abc import Sequence
from typing import NamedTuple

import orjson
import sqlalchemy as sa

from reviewmill.schema.ledger import objects
from reviewmill.worker.store.files import path_of
from reviewmill.worker.store.loads import lock_source


class Member(NamedTuple):
    """The object itself or, if it is an archive, a file in it."""

    name: str
    digest: str | None
    why_empty: str | None  # If it holds no reviews.


class Fetched(NamedTuple):
    stamp: str
    options: str
    members: Sequence[Member]


def find(connection: sa.Connection, source: str, name: str) -> Fetched | None:
    query = sa.select(*objects.c[Fetched._fields]).where(_is(source, name))
    for stamp, options, members in connection.execute(query).all():
        return Fetched(stamp, options, list(map(Member._make, orjson.loads(members))))
    return None


def note(connection: sa.Connection, source: str, name: str, fetched: Fetched) -> None:
    lock_source(connection, source)
    values = fetched._asdict() | {"members": orjson.dumps(list(map(tuple, fetched.members))).decode()}
    connection.execute(objects.delete().where(_is(source, name)))
    connection.execute(objects.insert().values(source=source, path=path_of(name), **values))


def _is(source: str, name: str) -> sa.ColumnElement[bool]:
    return (objects.c.source == source) & (objects.c.path == path_of(name))
