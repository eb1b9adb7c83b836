"""Brings a database's tables and views up to this release's."""

from hashlib import sha256

import sqlalchemy as sa

from reviewmill.errors import ReviewmillError
from reviewmill.migrations import HEAD, VERSION_TABLE
from reviewmill.schema import metadata
from reviewmill.schema.ledger import installed_views
from reviewmill.schema.themes import theme_state
from reviewmill.worker.store.dialects import Dialect, dialect_of
from reviewmill.worker.store.summaries import summary_views
from reviewmill.worker.store.views import main_views


def is_ours(connection: sa.Connection) -> bool:
    """Only the current schema counts, whatever else is on PostgreSQL's search path."""
    schema = connection.dialect.default_schema_name
    return schema is not None and sa.inspect(connection).has_table(VERSION_TABLE, schema)


def is_current(connection: sa.Connection) -> bool:
    """A check that is quick enough for every command, as it does not import Alembic."""
    revision = _revision(connection)
    if revision != HEAD:
        _refuse_newer(revision)
        return False
    installed: str | None = connection.scalar(sa.select(installed_views.c.digest))
    return installed == _digest(_views(dialect_of(connection)))


def upgrade(connection: sa.Connection) -> None:
    """Upgrade within the caller's transaction, so that a kill leaves the database as it was."""
    dialect = dialect_of(connection)
    dialect.lock(connection, "upgrade")
    views = _views(dialect)

    if not is_ours(connection):
        _refuse_taken_names(connection, set(views))
        _create(connection)
    elif (revision := _revision(connection)) != HEAD:
        _refuse_newer(revision)
        _migrate(connection)

    for name, query in views.items():
        dialect.replace_view(connection, name, query)
    connection.execute(installed_views.delete())
    connection.execute(installed_views.insert().values(digest=_digest(views)))


def _refuse_taken_names(connection: sa.Connection, names: set[str]) -> None:
    inspector = sa.inspect(connection)
    if taken := names & {*inspector.get_table_names(), *inspector.get_view_names()}:
        raise ReviewmillError(
            f"The database already has its own {', '.join(sorted(taken))}, and reviewmill needs the name "
            "for a view. Rename it, or choose another database with --db."
        )


def _refuse_newer(revision: str | None) -> None:
    if revision is not None and revision > HEAD:  # Revisions are numbered, with four digits.
        raise ReviewmillError(
            f"The database was written by a newer release of reviewmill (its schema is {revision}, and this "
            f"release knows up to {HEAD}). Upgrade reviewmill. The database has not been changed."
        )


def _create(connection: sa.Connection) -> None:
    """The tables that the migrations would give, in less time than it takes to import Alembic."""
    metadata.create_all(connection, checkfirst=False)
    connection.execute(
        theme_state.insert().values(revision=0, last_theme_id=0, clustered=0, seen_loads="[]", untidy=False)
    )

    revisions = sa.Table(
        VERSION_TABLE,
        sa.MetaData(),
        sa.Column("version_num", sa.String(32)),
        sa.PrimaryKeyConstraint("version_num", name=f"{VERSION_TABLE}_pkc"),
    )
    revisions.create(connection)
    connection.execute(revisions.insert().values(version_num=HEAD))


def _migrate(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "reviewmill.migrations:.")
    command.upgrade(config, HEAD)


def _revision(connection: sa.Connection) -> str | None:
    if not is_ours(connection):
        return None
    revision: str | None = connection.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))
    return revision


def _views(dialect: Dialect) -> dict[str, str]:
    return main_views(dialect) | summary_views(dialect)


def _digest(views: dict[str, str]) -> str:
    return sha256(repr(views).encode()).hexdigest()
