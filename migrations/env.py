"""Runs the migrations on the caller's connection, which already holds the lock and the transaction."""

from alembic import context

from reviewmill.migrations import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
