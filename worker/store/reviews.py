"""Adds, changes and removes reviews."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from xxhash import xxh3_64_intdigest

from reviewmill.dumps import Row
from reviewmill.schema.ledger import analyses, mentions, reviews, revisions, texts
from reviewmill.worker.store.analyses import Versions, needs_scoring, review_columns
from reviewmill.worker.store.bulk import among, delete_rows, insert_rows, update_rows


class KnownReview(NamedTuple):
    """Enough of a stored review to tell how a row differs from it."""

    review_key: int
    review_id: str
    load_id: int
    product_id: str | None
    reviewed_at: datetime | None
    given_stars: float | None
    text_digest: int
    title_digest: int
    extra_digest: int


class Revision(NamedTuple):
    """A review as one load left it."""

    load_id: int
    product_id: str | None
    reviewed_at: datetime | None
    given_stars: float | None
    title: str | None
    text: str
    extra: str


def digest(text: str | None) -> int:
    return xxh3_64_intdigest(text.encode()) >> 1 if text else 0


def key_for(load_id: int, position: int) -> int:
    """A review's key is its place in the dump that first brought it, so no counter has to be shared."""
    return load_id << 32 | position


def find(connection: sa.Connection, source: str, review_ids: Collection[str]) -> dict[str, KnownReview]:
    query = sa.select(*reviews.c[KnownReview._fields]).where(
        among(connection, reviews.c.review_id, review_ids), reviews.c.source == source
    )
    return {row[1]: KnownReview(*row) for row in connection.execute(query).all()}


def to_score(
    connection: sa.Connection, keys: Collection[int], versions: Versions, alongside: Collection[int] = ()
) -> list[int]:
    """Those of the reviews that need scoring, unless they already wait in one of the loads `alongside`."""
    if not keys:
        return []
    waiting = (reviews.c.status == "pending") & reviews.c.load_id.in_(alongside)
    query = sa.select(reviews.c.review_key).where(among(connection, reviews.c.review_key, keys), ~waiting)
    return list(connection.scalars(query.where(needs_scoring(versions, retry_failed=False))))


def add(connection: sa.Connection, source: str, load_id: int, rows: Mapping[int, Row]) -> None:
    identified = [
        {
            "review_key": key,
            "source": source,
            "review_id": row.review_id,
            "load_id": load_id,
            "status": _first_status(row),
            **_details(row),
        }
        for key, row in rows.items()
    ]
    insert_rows(connection, reviews, identified)
    insert_rows(connection, texts, [{"review_key": key, **_words(row)} for key, row in rows.items()])


def present_revisions(connection: sa.Connection, keys: Collection[int]) -> dict[int, Revision]:
    """The reviews as they are now, locked so that no batch writes to them before this transaction ends."""
    if not keys:
        return {}
    columns = [texts.c[name] if name in texts.c else reviews.c[name] for name in Revision._fields]
    query = (
        sa.select(reviews.c.review_key, *columns)
        .join_from(reviews, texts, texts.c.review_key == reviews.c.review_key)
        .where(among(connection, reviews.c.review_key, keys))
        .order_by(reviews.c.review_key)
        .with_for_update(of=reviews)
    )
    return {key: Revision(*rest) for key, *rest in connection.execute(query)}


def earlier_revisions(connection: sa.Connection, keys: Collection[int]) -> dict[int, Revision]:
    """Each review as it was before its last change, if it has had one."""
    query = sa.select(revisions.c.review_key, *revisions.c[Revision._fields]).order_by(revisions.c.load_id)
    rows = connection.execute(query.where(among(connection, revisions.c.review_key, keys)))
    return {key: Revision(*rest) for key, *rest in rows}


def remember(connection: sa.Connection, old: Mapping[int, Revision]) -> None:
    _drop_revisions(connection, old)
    insert_rows(connection, revisions, [{"review_key": key, **each._asdict()} for key, each in old.items()])


def restore(
    connection: sa.Connection, present: Mapping[int, Revision], earlier: Mapping[int, Revision]
) -> None:
    rewrite(connection, present, earlier)
    _drop_revisions(connection, earlier)


def rewrite(connection: sa.Connection, old: Mapping[int, Revision], new: Mapping[int, Revision]) -> None:
    """Change reviews. Those whose text changes lose all that was found in the old one."""
    update_rows(
        connection, reviews, {key: _details(each) | {"load_id": each.load_id} for key, each in new.items()}
    )
    update_rows(connection, texts, {key: _words(each) for key, each in new.items()})

    unscored = {"scored_at": None, **review_columns({})}
    edited = {key: each for key, each in new.items() if each.text != old[key].text}
    update_rows(
        connection,
        reviews,
        {key: {"status": _first_status(each), **unscored} for key, each in edited.items()},
    )
    for table in (analyses, mentions):
        delete_rows(connection, table, edited)


def refresh_extras(connection: sa.Connection, extras: Mapping[int, str]) -> None:
    update_rows(connection, reviews, {key: {"extra_digest": digest(extra)} for key, extra in extras.items()})
    update_rows(connection, texts, {key: {"extra": extra} for key, extra in extras.items()})


def remove(connection: sa.Connection, keys: Collection[int]) -> None:
    # The review goes first: that waits for a batch that is writing to it, whose rows then go too.
    for table in (reviews, texts, revisions, analyses, mentions):
        delete_rows(connection, table, keys)


def _drop_revisions(connection: sa.Connection, unwanted: Mapping[int, Revision]) -> None:
    if unwanted:
        same = (revisions.c.review_key == sa.bindparam("key")) & (revisions.c.load_id == sa.bindparam("load"))
        rows = [{"key": key, "load": each.load_id} for key, each in unwanted.items()]
        connection.execute(revisions.delete().where(same), rows)


def _first_status(review: Row | Revision) -> str:
    return "pending" if review.text else "empty"


def _details(review: Row | Revision) -> dict[str, Any]:
    return {
        "product_id": review.product_id,
        "reviewed_at": review.reviewed_at,
        "given_stars": review.given_stars,
        "text_digest": digest(review.text),
        "title_digest": digest(review.title),
        "extra_digest": digest(review.extra),
    }


def _words(review: Row | Revision) -> dict[str, Any]:
    return {"title": review.title, "text": review.text, "extra": review.extra}
