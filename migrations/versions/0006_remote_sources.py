"""A source remembers its remote objects, its queries' cursors, and options given with no load."""

import sqlalchemy as sa
from alembic import op

from reviewmill.schema.base import NAME

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for name in ("cursor", "next_layout"):
        op.add_column("mill_loads", sa.Column(name, sa.Text))
    op.create_table(
        "mill_objects",
        sa.Column("source", NAME, primary_key=True),
        sa.Column("path", NAME, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("stamp", "options", "members")),
    )
