"""The `upgrade` command."""

from reviewmill.cli.options import with_settings
from reviewmill.cli.session import session
from reviewmill.cli.terminal import say
from reviewmill.settings import Settings


@with_settings("db")
def upgrade(settings: Settings) -> None:
    """Bring the database's tables and views up to this release. Stop older workers first."""
    from reviewmill.worker.store.database import Database

    with session(), Database(settings.db) as database:
        database.require_existing()
        if database.prepare():
            say(f"Upgraded the database {database.name}. Run `reviewmill rescore` to redo any stale results.")
        else:
            say(f"The database {database.name} is already up to date.")
