"""The stored columns that the questions read.

They come from the tables behind the views: with a million reviews, counting from the index of mentions
alone is many times quicker than going through a view's join.
"""

from datetime import date

import sqlalchemy as sa

reviews = sa.table(
    "mill_reviews",
    *map(sa.column, ("review_key", "source", "review_id", "product_id", "reviewed_at", "status")),
    *map(sa.column, ("given_stars", "predicted_stars", "sentiment")),
    *map(sa.column, ("model_version", "aspect_version", "topic_version")),
)

mentions = sa.table(
    "mill_mentions",
    *map(sa.column, ("review_key", "aspect", "topic", "polarity", "confidence", "opinion")),
    *map(sa.column, ("start_char", "end_char", "sentence_start", "sentence_end")),
)

texts = sa.table("mill_texts", sa.column("review_key"), sa.column("text"))

load_progress = sa.table(
    "load_progress",
    *map(sa.column, ("load_id", "source", "file", "state", "error", "rows_read", "new", "changed")),
    *map(sa.column, ("unchanged", "rejected", "pending", "skipped", "failed")),
    sa.column("started_at", sa.DateTime),
)


def day_of(time: sa.ColumnElement[object]) -> sa.ColumnElement[date]:
    return sa.func.date(time, type_=sa.Date)


def hold_still(connection: sa.Connection) -> None:
    """Make a new connection see one moment, so that counts agree with each other while a load goes on."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN")
    else:
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        connection.exec_driver_sql("SET LOCAL work_mem = '64MB'; SET LOCAL jit = off")
