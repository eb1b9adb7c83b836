"""The `upgrade` command."""

from reviewmill.cli.options import with_settings
from reviewmill.cli.session import session
from reviewmill.cli.terminal import say
from reviewmill.settings import Settings


@with_settings("db")
def upgrade(settings: Settings) -> None:
    """Bring the database's tables and views up to this release. Stop older workers first."""
    from reviewmill.worker.store.database import open_database

    with session(), open_database(settings.db, create=False) as database:
        say(f"The database {database.name} is up to date.")
