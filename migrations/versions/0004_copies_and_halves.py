"""A review records its author, the spans of its pros and cons, and the review that it is a copy of."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for name in ("pros_start", "pros_end", "cons_start", "cons_end"):
        op.add_column("mill_texts", sa.Column(name, sa.Integer))
    op.add_column("mill_texts", sa.Column("author", sa.Text))
    op.add_column("mill_reviews", sa.Column("statement_version", sa.Text))

    for index, name in (("mill_reviews_by_copy", "copy_digest"), ("mill_reviews_copies", "duplicate_of")):
        op.add_column("mill_reviews", sa.Column(name, sa.BigInteger))
        is_set = sa.text(f"{name} IS NOT NULL")
        op.create_index(index, "mill_reviews", [name], sqlite_where=is_set, postgresql_where=is_set)
