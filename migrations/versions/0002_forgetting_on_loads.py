"""A load records what was forgotten after it, which decides how its dump is read again."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("mill_loads", sa.Column("forgotten_before", sa.DateTime))
    op.add_column("mill_loads", sa.Column("has_gaps", sa.Boolean, nullable=False, server_default=sa.false()))

    # What was forgotten earlier is not known, so each dump is read once more before it is passed over.
    op.execute(sa.table("mill_loads", sa.column("has_gaps")).update().values(has_gaps=sa.true()))
