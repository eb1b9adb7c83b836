"""Adds, changes and removes the reviews that stand."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from reviewmill.dumps.cleaning import says_nothing
from reviewmill.schema.ledger import SPAN_COLUMNS, analyses, mentions, reviews, texts, versions
from reviewmill.worker.store import statements
from reviewmill.worker.store.analyses import Versions, needs_scoring
from reviewmill.worker.store.bulk import among, delete_rows, in_slices, insert_rows, update_rows
from reviewmill.worker.store.reviews import copies
from reviewmill.worker.store.reviews.versions import Version
from reviewmill.worker.store.rows import review_columns, spans

CONTENT_COLUMNS = (
    *("review_id", "text", "title", "product_id", "reviewed_at"),
    *SPAN_COLUMNS,
    *("given_stars", "author", "updated_at", "extra"),
)


class Known(NamedTuple):
    """Enough of a stored review to tell whether a row repeats its last version."""

    review_key: int
    version: int
    version_digest: int


class Change(NamedTuple):
    old: Version
    new: Version
    last: Version
    """The last version in the review's history."""


def key_for(load_id: int, position: int) -> int:
    """A review's key is its place in the dump that first brought it, so no counter has to be shared."""
    return load_id << 32 | position


def first_load_of(review_key: int) -> int:
    return review_key >> 32


def find(connection: sa.Connection, source: str, review_ids: Collection[str]) -> dict[str, Known]:
    query = sa.select(reviews.c.review_id, *reviews.c[Known._fields]).where(reviews.c.source == source)
    return {
        row[0]: Known._make(row[1:])
        for some in in_slices(review_ids)
        for row in connection.execute(query.where(among(connection, reviews.c.review_id, some))).all()
    }


def read(connection: sa.Connection, keys: Collection[int], *, lock: bool = True) -> dict[int, Version]:
    """The reviews as they stand, locked so that no batch writes to them before this transaction ends."""
    if not keys:
        return {}
    columns = [texts.c[name] if name in texts.c else reviews.c[name] for name in CONTENT_COLUMNS]
    query = (
        sa.select(reviews.c.review_key, *columns, sa.false(), sa.null(), *reviews.c["load_id", "version"])
        .join_from(reviews, texts, texts.c.review_key == reviews.c.review_key)
        .where(among(connection, reviews.c.review_key, keys))
        .order_by(reviews.c.review_key)
    )
    rows = connection.execute(query.with_for_update(of=reviews) if lock else query).all()
    return {row[0]: from_columns(row[1:]) for row in rows}


def from_columns(values: Sequence[Any]) -> Version:
    """From `CONTENT_COLUMNS` and the columns of its standing."""
    return Version._make((*values[:5], *spans(*values[5:9]), *values[9:]))


def to_score(
    connection: sa.Connection, keys: Collection[int], asked: Versions, alongside: Collection[int] = ()
) -> list[int]:
    """Those of the reviews that need scoring, unless they already wait in one of the loads `alongside`."""
    waiting = (reviews.c.status == "pending") & reviews.c.load_id.in_(alongside)
    query = sa.select(reviews.c.review_key).where(~waiting, needs_scoring(asked, retry_failed=False))
    return [
        key
        for some in in_slices(keys)
        for key in connection.scalars(query.where(among(connection, reviews.c.review_key, some)))
    ]


def add(connection: sa.Connection, source: str, new: Mapping[int, Version]) -> list[int]:
    """Store reviews, and give the keys of those that have something to score."""
    rows: list[dict[str, Any]] = [
        {
            "review_key": key,
            "source": source,
            **_inputs(review, digest := review.digest),
            **_details(source, review),
            "version_digest": digest,
        }
        for key, review in new.items()
    ]
    insert_rows(connection, reviews, rows)
    insert_rows(connection, texts, [{"review_key": key, **words(each)} for key, each in new.items()])
    copies.link(connection, [row["copy_digest"] for row in rows], only_added=True)
    return [row["review_key"] for row in rows if row["status"] == "pending"]


def rewrite(connection: sa.Connection, source: str, changes: Mapping[int, Change]) -> list[int]:
    """Change reviews. Those of which analyzers would see a difference lose their findings, and are given."""
    edited = {key: new for key, (old, new, _) in changes.items() if new.text != old.text}
    _keep_texts(connection, edited)
    lasts = {
        key: {"version": last.number, "version_digest": last.digest} for key, (_, _, last) in changes.items()
    }
    update_rows(connection, reviews, lasts)
    update_rows(
        connection,
        texts,
        {key: words(new) for key, (old, new, _) in changes.items() if new.content != old.content},
    )

    stale = {key: new for key, (old, new, _) in changes.items() if new.inputs != old.inputs}
    unscored = {"scored_at": None, **review_columns({}, {})}
    update_rows(connection, reviews, {key: _inputs(new, new.digest) | unscored for key, new in stale.items()})
    for table in (analyses, mentions):
        delete_rows(connection, table, stale)
    statements.remove(connection, stale)

    details = {
        key: (_details(source, old), _details(source, new))
        for key, (old, new, _) in changes.items()
        if (new.essentials, new.author, new.load_id) != (old.essentials, old.author, old.load_id)
    }
    update_rows(connection, reviews, {key: new | {"duplicate_of": None} for key, (_, new) in details.items()})
    for side in zip(*details.values(), strict=True):
        copies.link(connection, [columns["copy_digest"] for columns in side])
    return list(stale)


def remove(connection: sa.Connection, keys: Collection[int]) -> None:
    if not keys:
        return
    # The review goes first: that waits for a batch that is writing to it, whose rows then go too.
    deletion = reviews.delete().where(among(connection, reviews.c.review_key, keys))
    digests = connection.scalars(deletion.returning(reviews.c.copy_digest)).all()
    for table in (texts, versions, analyses, mentions):
        delete_rows(connection, table, keys)
    statements.forget(connection, keys)
    copies.link(connection, digests)


def words(review: Version) -> dict[str, Any]:
    """The columns of `texts`."""
    pros_start, pros_end = review.pros or (None, None)
    cons_start, cons_end = review.cons or (None, None)
    return {
        "title": review.title,
        "text": review.text,
        "extra": review.extra,
        "author": review.author,
        "updated_at": review.updated_at,
        "pros_start": pros_start,
        "pros_end": pros_end,
        "cons_start": cons_start,
        "cons_end": cons_end,
    }


def _keep_texts(connection: sa.Connection, keys: Collection[int]) -> None:
    """A version leaves out its text while that is the review's, which for these it will no longer be."""
    if keys:
        text = sa.select(texts.c.text).where(texts.c.review_key == versions.c.review_key).scalar_subquery()
        borrowing = among(connection, versions.c.review_key, keys) & versions.c.text.is_(None)
        connection.execute(versions.update().where(borrowing).values(text=text))


def _inputs(review: Version, digest: int) -> dict[str, Any]:
    return {
        "review_id": review.review_id,
        "product_id": review.product_id,
        "reviewed_at": review.reviewed_at,
        "input_digest": digest,
        "status": "empty" if says_nothing(review.text) else "pending",
    }


def _details(source: str, review: Version) -> dict[str, Any]:
    return {
        "load_id": review.load_id,
        "given_stars": review.given_stars,
        "copy_digest": copies.copy_digest(source, review),
    }
