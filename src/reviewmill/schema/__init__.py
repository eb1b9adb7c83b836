"""The store's tables, which `worker` writes and `insights` reads.

Each module declares its tables on `base.metadata` and is imported here, so that `metadata` holds them all.
A change to a table needs a migration.
"""

from reviewmill.schema import ledger, themes
from reviewmill.schema.base import metadata

__all__ = ["ledger", "metadata", "themes"]
