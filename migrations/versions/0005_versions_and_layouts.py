"""Reviews keep their versions, loads keep their layouts, and sources keep their files and cut-offs."""

import re
from datetime import UTC, datetime

import orjson
import sqlalchemy as sa
from alembic import op

from reviewmill.dumps.columns import names
from reviewmill.dumps.identity import clean_id
from reviewmill.schema.base import KEY, NAME
from reviewmill.schema.ledger import cutoffs, rejects, reviews, texts
from reviewmill.worker.store.bulk import update_rows
from reviewmill.worker.store.reviews import copies, current

revision = "0005"
down_revision = "0004"

REVIEWS_AT_ONCE = 10_000

# Where an id most often stands in a row that could not be read: under its key, or else first.
_ID = re.compile(r'(?:\{.*?"(?:review_?)?id" ?: ?|(?!\{))"?([^",;|\t}]{1,255})', re.IGNORECASE)


def upgrade() -> None:
    _keep_files()
    _keep_cutoffs()
    _keep_versions()
    _note_ids_of_rejects(op.get_bind())
    _digest_reviews(op.get_bind())


def _keep_files() -> None:
    op.add_column("mill_loads", sa.Column("digest", sa.Text))
    op.add_column("mill_loads", sa.Column("size", sa.BigInteger))
    op.add_column("mill_loads", sa.Column("layout", sa.Text))
    op.add_column("mill_loads", sa.Column("replaced_by", sa.Integer))
    op.execute("""UPDATE mill_loads SET layout = '{"date_order": "' || date_order || '"}'""")
    for name in ("content", "date_order", "has_gaps"):
        op.drop_column("mill_loads", name)

    op.create_table(
        "mill_files",
        sa.Column("source", NAME, primary_key=True),
        sa.Column("path", NAME, primary_key=True),
        sa.Column("digest", sa.Text),
        sa.Column("load_id", sa.Integer),
        sa.Column("refusal", sa.Text),
        sa.Column("turn", sa.Integer),
    )


def _keep_cutoffs() -> None:
    op.add_column(
        "mill_forgotten", sa.Column("by_age", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.create_table(
        "mill_cutoffs",
        sa.Column("source", NAME, primary_key=True),
        sa.Column("cutoff", sa.DateTime, nullable=False),
    )
    op.execute("""
        INSERT INTO mill_cutoffs
        SELECT source, max(forgotten_before) FROM mill_loads
        WHERE forgotten_before IS NOT NULL GROUP BY source
    """)
    now = datetime.now(UTC)
    op.execute(cutoffs.update().where(cutoffs.c.cutoff > now).values(cutoff=now))
    op.drop_column("mill_loads", "forgotten_before")


def _keep_versions() -> None:
    op.create_table(
        "mill_versions",
        sa.Column("review_key", KEY, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("load_id", sa.Integer, nullable=False),
        sa.Column("overrides", sa.Boolean, nullable=False),
        sa.Column("replaced_by", sa.Integer),
        sa.Column("review_id", NAME, nullable=False),
        sa.Column("product_id", NAME),
        sa.Column("reviewed_at", sa.DateTime),
        sa.Column("given_stars", sa.Double),
        sa.Column("title", sa.Text),
        sa.Column("text", sa.Text),
        sa.Column("extra", sa.Text, nullable=False),
        sa.Column("author", sa.Text),
        sa.Column("updated_at", sa.DateTime),
        *(sa.Column(name, sa.Integer) for name in ("pros_start", "pros_end", "cons_start", "cons_end")),
    )
    op.create_index("mill_versions_by_load", "mill_versions", ["load_id"])
    op.create_table(
        "mill_repeats",
        sa.Column("load_id", sa.Integer, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("versions", sa.LargeBinary, nullable=False),
    )

    op.add_column("mill_texts", sa.Column("updated_at", sa.DateTime))
    op.execute("ALTER TABLE mill_reviews RENAME COLUMN text_digest TO input_digest")
    op.add_column("mill_reviews", sa.Column("version", sa.Integer, nullable=False, server_default="0"))
    op.add_column(
        "mill_reviews", sa.Column("version_digest", sa.BigInteger, nullable=False, server_default="0")
    )
    for name in ("title_digest", "extra_digest"):
        op.drop_column("mill_reviews", name)

    # Each state becomes a version, the present one last. Each won in its day, so it overrides.
    insert = """
        INSERT INTO mill_versions (review_key, number, load_id, overrides, review_id,
                                   product_id, reviewed_at, given_stars, title, text, extra)
    """
    op.execute(f"""{insert}
        SELECT v.review_key, row_number() OVER (PARTITION BY v.review_key ORDER BY v.load_id) - 1, v.load_id,
               true, r.review_id, v.product_id, v.reviewed_at, v.given_stars, v.title, v.text, v.extra
        FROM mill_revisions AS v JOIN mill_reviews AS r ON r.review_key = v.review_key
    """)
    op.execute("""
        UPDATE mill_reviews
        SET version = (SELECT count(*) FROM mill_revisions AS v WHERE v.review_key = mill_reviews.review_key)
        WHERE review_key IN (SELECT review_key FROM mill_revisions)
    """)
    op.execute(f"""{insert}
        SELECT r.review_key, r.version, r.load_id,
               true, r.review_id, r.product_id, r.reviewed_at, r.given_stars, t.title, NULL, t.extra
        FROM mill_reviews AS r JOIN mill_texts AS t ON t.review_key = r.review_key
        WHERE r.version > 0
    """)
    op.drop_table("mill_revisions")


def _note_ids_of_rejects(connection: sa.Connection) -> None:
    op.add_column("mill_rejects", sa.Column("review_id", NAME))
    rows = connection.execute(sa.select(*rejects.c["load_id", "position", "raw"]))
    found = [
        {"load": row.load_id, "place": row.position, "id": match[1]}
        for row in rows
        if (match := _ID.match(row.raw))
    ]
    if found:
        this = (rejects.c.load_id == sa.bindparam("load")) & (rejects.c.position == sa.bindparam("place"))
        connection.execute(rejects.update().where(this).values(review_id=sa.bindparam("id")), found)


def _digest_reviews(connection: sa.Connection) -> None:
    """So that the next dump's rows are known as repeats, and copies as copies."""
    query = (
        sa.select(reviews.c.review_key, reviews.c.source)
        .order_by(reviews.c.review_key)
        .limit(REVIEWS_AT_ONCE)
    )
    after = 0
    while sources := dict(connection.execute(query.where(reviews.c.review_key > after)).all()):
        stored = current.read(connection, sources)
        signed = {key: each._replace(author=_author(each.extra)) for key, each in stored.items()}
        digests = {
            key: {"version_digest": each.digest, "copy_digest": copies.copy_digest(sources[key], each)}
            for key, each in signed.items()
        }
        update_rows(
            connection, texts, {key: {"author": each.author} for key, each in signed.items() if each.author}
        )
        update_rows(connection, reviews, digests)
        copies.link(connection, [each["copy_digest"] for each in digests.values()], only_added=True)
        after = max(sources)


def _author(extra: str) -> str | None:
    """Earlier releases kept the author only among the other columns."""
    cells = orjson.loads(extra)
    ranks = {name: rank for name in cells if (rank := names.rank_of(name, "author")) is not None}
    return clean_id(cells[min(ranks, key=ranks.__getitem__)]) or None if ranks else None
