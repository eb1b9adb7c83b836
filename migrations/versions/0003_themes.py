"""Statements, and the themes that group them."""

import sqlalchemy as sa
from alembic import op

from reviewmill.errors import ReviewmillError

revision = "0003"
down_revision = "0002"

KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
NEW_VIEWS = {"review_statements", "themes", "product_themes", "weekly_themes"}


def upgrade() -> None:
    inspector = sa.inspect(op.get_bind())
    if taken := NEW_VIEWS & {*inspector.get_table_names(), *inspector.get_view_names()}:
        raise ReviewmillError(
            f"The database has its own {', '.join(sorted(taken))}, and this release needs the name for a "
            "view. Rename it. The database has not been changed."
        )

    op.create_table(
        "mill_statements",
        sa.Column("review_key", KEY, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("theme_id", sa.Integer),
        sa.Column("kind", NAME, nullable=False),
        sa.Column("field", sa.Text, nullable=False),
        sa.Column("start_char", sa.Integer, nullable=False),
        sa.Column("end_char", sa.Integer, nullable=False),
        sa.Column("confidence", sa.Double),
        sa.Column("waits_for", sa.Integer),
        sa.Column("space", sa.BigInteger),
        sa.Column("vector", sa.LargeBinary),
        sqlite_with_rowid=False,
    )
    op.create_index("mill_statements_by_theme", "mill_statements", ["theme_id", "review_key", "kind"])
    waiting = sa.text("waits_for IS NOT NULL")
    op.create_index(
        "mill_statements_waiting",
        "mill_statements",
        ["waits_for", "review_key"],
        sqlite_where=waiting,
        postgresql_where=waiting,
    )
    op.create_table(
        "mill_themes",
        sa.Column("theme_id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("kind", NAME, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("ignored", sa.Boolean, nullable=False),
        sa.Column("edited", sa.Boolean, nullable=False),
        sa.Column("quoted_review", KEY),
        sa.Column("examples", sa.Text, nullable=False),
        sa.Column("centres", sa.Text, nullable=False),
    )
    state = op.create_table(
        "mill_theme_state",
        sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("last_theme_id", sa.Integer, nullable=False),
        sa.Column("space", sa.BigInteger),
        sa.Column("clustered", sa.Integer, nullable=False),
        sa.Column("seen_loads", sa.Text, nullable=False),
        sa.Column("swept_to", KEY),
        sa.Column("untidy", sa.Boolean, nullable=False),
    )
    op.execute(state.insert().values(revision=0, last_theme_id=0, clustered=0, seen_loads="[]", untidy=False))
