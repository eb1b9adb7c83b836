"""The tables of the first release."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "mill_analyses",
        sa.Column("review_key", KEY, nullable=False),
        sa.Column("analyzer", NAME, nullable=False),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("findings", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("review_key", "analyzer"),
    )
    op.create_index(
        "mill_analyses_failed",
        "mill_analyses",
        ["review_key"],
        sqlite_where=sa.text("status = 'failed'"),
        postgresql_where=sa.text("status = 'failed'"),
    )
    op.create_table(
        "mill_analyzers",
        sa.Column("name", NAME, nullable=False),
        sa.Column("version", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "mill_batches",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("load_id", sa.Integer, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("review_keys", sa.Text, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("lease", sa.Text),
        sa.Column("holder", sa.Text),
        sa.Column("leased_at", sa.DateTime),
        sa.Column("leased_until", sa.DateTime),
        sa.Column("finished_at", sa.DateTime),
        sa.Column("scored", sa.Integer, nullable=False),
        sa.Column("skipped", sa.Integer, nullable=False),
        sa.Column("failed", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("mill_batches_by_load", "mill_batches", ["load_id", "position"])
    op.create_index(
        "mill_batches_unfinished",
        "mill_batches",
        ["position", "id"],
        sqlite_where=sa.text("finished_at IS NULL"),
        postgresql_where=sa.text("finished_at IS NULL"),
    )
    op.create_table(
        "mill_forgotten",
        sa.Column("source", NAME, nullable=False),
        sa.Column("review_id", NAME, nullable=False),
        sa.PrimaryKeyConstraint("source", "review_id"),
    )
    op.create_table(
        "mill_loads",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("source", NAME),
        sa.Column("file", sa.Text),
        sa.Column("fingerprint", sa.Text),
        sa.Column("content", sa.BigInteger),
        sa.Column("date_order", sa.Text),
        sa.Column("analyzers", sa.Text, nullable=False),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("loaded_at", sa.DateTime),
        sa.Column("error", sa.Text),
        sa.Column("new", sa.Integer, nullable=False),
        sa.Column("changed", sa.Integer, nullable=False),
        sa.Column("unchanged", sa.Integer, nullable=False),
        sa.Column("rejected", sa.Integer, nullable=False),
        sa.Column("outdated", sa.Integer, nullable=False),
        sa.Column("forgotten", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "mill_mentions",
        sa.Column("review_key", KEY, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("term", sa.Text, nullable=False),
        sa.Column("aspect", NAME, nullable=False),
        sa.Column("topic", NAME),
        sa.Column("polarity", NAME),
        sa.Column("score", sa.Double),
        sa.Column("confidence", sa.Double),
        sa.Column("opinion", sa.Text),
        sa.Column("start_char", sa.Integer, nullable=False),
        sa.Column("end_char", sa.Integer, nullable=False),
        sa.Column("sentence_start", sa.Integer),
        sa.Column("sentence_end", sa.Integer),
        sa.PrimaryKeyConstraint("review_key", "position"),
        sqlite_with_rowid=False,
    )
    op.create_index("mill_mentions_by_aspect", "mill_mentions", ["polarity", "aspect", "review_key"])
    op.create_index("mill_mentions_by_topic", "mill_mentions", ["polarity", "topic", "review_key"])
    op.create_table(
        "mill_rejects",
        sa.Column("load_id", sa.Integer, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("line", sa.Integer, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("raw", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("load_id", "position"),
    )
    op.create_table(
        "mill_reviews",
        sa.Column("review_key", KEY, autoincrement=False, nullable=False),
        sa.Column("source", NAME, nullable=False),
        sa.Column("review_id", NAME, nullable=False),
        sa.Column("load_id", sa.Integer, nullable=False),
        sa.Column("product_id", NAME),
        sa.Column("reviewed_at", sa.DateTime),
        sa.Column("given_stars", sa.Double),
        sa.Column("text_digest", sa.BigInteger, nullable=False),
        sa.Column("title_digest", sa.BigInteger, nullable=False),
        sa.Column("extra_digest", sa.BigInteger, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("language", sa.Text),
        sa.Column("predicted_stars", sa.Integer),
        sa.Column("expected_stars", sa.Double),
        sa.Column("sentiment", sa.Text),
        sa.Column("confidence", sa.Double),
        sa.Column("model_version", sa.Text),
        sa.Column("aspect_version", sa.Text),
        sa.Column("topic_version", sa.Text),
        sa.Column("scored_at", sa.DateTime),
        sa.PrimaryKeyConstraint("review_key"),
        sa.UniqueConstraint("review_id", "source", name="mill_reviews_identity"),
    )
    op.create_index("mill_reviews_by_date", "mill_reviews", ["reviewed_at"])
    op.create_index("mill_reviews_by_load", "mill_reviews", ["load_id", "status"])
    op.create_index("mill_reviews_by_product", "mill_reviews", ["product_id"])
    op.create_table(
        "mill_revisions",
        sa.Column("review_key", KEY, nullable=False),
        sa.Column("load_id", sa.Integer, nullable=False),
        sa.Column("product_id", NAME),
        sa.Column("reviewed_at", sa.DateTime),
        sa.Column("given_stars", sa.Double),
        sa.Column("title", sa.Text),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("extra", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("review_key", "load_id"),
    )
    op.create_table(
        "mill_texts",
        sa.Column("review_key", KEY, autoincrement=False, nullable=False),
        sa.Column("title", sa.Text),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("extra", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("review_key"),
    )
    op.create_table(
        "mill_views", sa.Column("digest", sa.Text, nullable=False), sa.PrimaryKeyConstraint("digest")
    )
    op.create_table(
        "mill_workers",
        sa.Column("name", NAME, nullable=False),
        sa.Column("versions", sa.Text, nullable=False),
        sa.Column("alive_until", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
