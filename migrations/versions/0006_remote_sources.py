"""A source remembers the remote objects that it has fetched, and a load of a query keeps its cursor."""

import sqlalchemy as sa
from alembic import op

from reviewmill.schema.base import NAME

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("mill_loads", sa.Column("cursor", sa.Text))
    op.create_table(
        "mill_objects",
        sa.Column("source", NAME, primary_key=True),
        sa.Column("path", NAME, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("stamp", "options", "members")),
    )
