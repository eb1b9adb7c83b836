"""Alembic's migrations. `reviewmill.worker.store.upgrade` runs them, and then makes the views."""

VERSION_TABLE = "mill_schema"
HEAD = "0006"
