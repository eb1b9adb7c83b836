"""Which Celery workers are alive, and which analyzers each has."""

from datetime import timedelta

import orjson
import sqlalchemy as sa

from reviewmill.schema.ledger import workers
from reviewmill.worker.store.analyses import Versions
from reviewmill.worker.store.dialects import dialect_of


def register(connection: sa.Connection, name: str, versions: Versions, seconds: float) -> None:
    now = dialect_of(connection).now(connection)
    gone = sa.select(workers.c.name).where((workers.c.name == name) | (workers.c.alive_until < now))
    connection.execute(workers.delete().where(workers.c.name.in_(gone.with_for_update(skip_locked=True))))

    until = now + timedelta(seconds=seconds)
    row = {"name": name, "versions": orjson.dumps(versions).decode(), "alive_until": until}
    if connection.scalar(sa.select(workers.c.name).where(workers.c.name == name)) is None:
        connection.execute(workers.insert().values(row))


def unregister(connection: sa.Connection, name: str) -> None:
    connection.execute(workers.delete().where(workers.c.name == name))


def alive(connection: sa.Connection) -> dict[str, Versions]:
    now = dialect_of(connection).now(connection)
    query = workers.select().where(workers.c.alive_until >= now).order_by(workers.c.name)
    return {row.name: orjson.loads(row.versions) for row in connection.execute(query)}
