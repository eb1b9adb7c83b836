"""What a source keeps out: the ids of forgotten reviews, and whatever is dated before its cut-off."""

from collections.abc import Collection, Mapping
from datetime import datetime

import sqlalchemy as sa

from reviewmill.schema.ledger import cutoffs, forgotten
from reviewmill.worker.store.bulk import among, in_slices, insert_rows


def among_ids(connection: sa.Connection, source: str, review_ids: Collection[str]) -> dict[str, bool]:
    """Those that are kept out, each with whether it is for its age."""
    query = sa.select(forgotten.c.review_id, forgotten.c.by_age).where(forgotten.c.source == source)
    if not has_any(connection, source):
        return {}
    return {
        review_id: by_age
        for some in in_slices(review_ids)
        for review_id, by_age in connection.execute(
            query.where(among(connection, forgotten.c.review_id, some))
        )
    }


def all_ids(source: str) -> sa.Select[str]:
    return sa.select(forgotten.c.review_id).where(forgotten.c.source == source)


def asked_for(connection: sa.Connection, source: str) -> set[str]:
    """The ids that were forgotten by name."""
    return set(connection.scalars(all_ids(source).where(~forgotten.c.by_age)))


def keep_out(connection: sa.Connection, source: str, review_ids: Collection[str], *, by_age: bool) -> None:
    known = among_ids(connection, source, review_ids)
    for some in in_slices([each for each, aged in known.items() if aged and not by_age]):
        these = (forgotten.c.source == source) & among(connection, forgotten.c.review_id, some)
        connection.execute(forgotten.update().where(these).values(by_age=False))
    rows = [{"source": source, "review_id": each, "by_age": by_age} for each in {*review_ids} - {*known}]
    insert_rows(connection, forgotten, rows)


def has_any(connection: sa.Connection, source: str) -> bool:
    return connection.scalar(all_ids(source).limit(1)) is not None


def carry_over(connection: sa.Connection, source: str, new_ids: Mapping[str, str]) -> None:
    """Keep out under its new id each of these reviews that is kept out under its old one."""
    known = among_ids(connection, source, new_ids)
    for by_age in (True, False):
        keep_out(connection, source, [new_ids[old] for old in known if known[old] == by_age], by_age=by_age)


def all_cutoffs(connection: sa.Connection) -> dict[str, datetime]:
    return dict(connection.execute(sa.select(cutoffs.c.source, cutoffs.c.cutoff)).all())


def raise_cutoff(connection: sa.Connection, source: str, time: datetime) -> None:
    earlier = all_cutoffs(connection).get(source, time)
    connection.execute(cutoffs.delete().where(cutoffs.c.source == source))
    connection.execute(cutoffs.insert().values(source=source, cutoff=max(earlier, time)))


def lift_cutoff(connection: sa.Connection, source: str) -> bool:
    """Let in again what was forgotten for its age. Say whether there was a cut-off."""
    connection.execute(forgotten.delete().where(forgotten.c.source == source, forgotten.c.by_age))
    return bool(connection.execute(cutoffs.delete().where(cutoffs.c.source == source)).rowcount)
