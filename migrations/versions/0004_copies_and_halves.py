"""A review records its author, the spans of its pros and cons, and the review that it is a copy of."""

from types import SimpleNamespace

import orjson
import sqlalchemy as sa
from alembic import op

from reviewmill.dumps import names
from reviewmill.dumps.identity import clean_id
from reviewmill.schema.ledger import reviews, texts
from reviewmill.worker.store import copies
from reviewmill.worker.store.bulk import update_rows

revision = "0004"
down_revision = "0003"

REVIEWS_AT_ONCE = 10_000


def upgrade() -> None:
    for name in ("pros_start", "pros_end", "cons_start", "cons_end"):
        op.add_column("mill_texts", sa.Column(name, sa.Integer))
    op.add_column("mill_texts", sa.Column("author", sa.Text))
    op.add_column("mill_reviews", sa.Column("statement_version", sa.Text))

    for index, name in (("mill_reviews_by_copy", "copy_digest"), ("mill_reviews_copies", "duplicate_of")):
        op.add_column("mill_reviews", sa.Column(name, sa.BigInteger))
        is_set = sa.text(f"{name} IS NOT NULL")
        op.create_index(index, "mill_reviews", [name], sqlite_where=is_set, postgresql_where=is_set)

    _find_copies(op.get_bind())


def _find_copies(connection: sa.Connection) -> None:
    query = (
        sa.select(*reviews.c["review_key", "source", "product_id", "reviewed_at", "given_stars"])
        .add_columns(*texts.c["title", "text", "extra"])
        .join_from(reviews, texts, texts.c.review_key == reviews.c.review_key)
        .order_by(reviews.c.review_key)
        .limit(REVIEWS_AT_ONCE)
    )
    after = 0
    while rows := connection.execute(query.where(reviews.c.review_key > after)).all():
        found = {row.review_key: SimpleNamespace(**row._asdict(), author=_author(row.extra)) for row in rows}
        digests = {key: copies.copy_digest(each.source, each) for key, each in found.items()}

        update_rows(
            connection, texts, {key: {"author": each.author} for key, each in found.items() if each.author}
        )
        update_rows(
            connection, reviews, {key: {"copy_digest": each} for key, each in digests.items() if each}
        )
        copies.link(connection, digests.values(), only_added=True)
        after = rows[-1].review_key


def _author(extra: str) -> str | None:
    """Earlier releases kept the author only among the other columns."""
    cells = orjson.loads(extra)
    ranks = {name: rank for name in cells if (rank := names.rank_of(name, "author")) is not None}
    return clean_id(cells[min(ranks, key=ranks.__getitem__)]) or None if ranks else None
