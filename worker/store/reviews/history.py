"""Keeps each review's versions, and which loads said them, so that any load can be taken back.

A version belongs to the load that said it first. Later loads that say the same only note the repeat. A review
with one version has no rows here, as the review itself is that version.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate, pairwise

import orjson
import sqlalchemy as sa

from reviewmill.dumps.cleaning import says_nothing
from reviewmill.schema.ledger import loads, repeats, reviews, versions
from reviewmill.worker.store import statements
from reviewmill.worker.store.bulk import among, delete_rows, in_slices, insert_rows
from reviewmill.worker.store.loads import Load
from reviewmill.worker.store.reviews import current
from reviewmill.worker.store.reviews.current import CONTENT_COLUMNS, Change
from reviewmill.worker.store.reviews.versions import Version, replay

VersionId = tuple[int, int]
"""A review's key, and the number of one of its versions."""


@dataclass
class Revised:
    removed: int = 0
    changed: int = 0
    stale: set[int] = field(default_factory=set)
    """The reviews that now wait to be scored."""


def extend(
    connection: sa.Connection, stored: Mapping[int, Version], later: Mapping[int, Sequence[Version]]
) -> None:
    """Add numbered versions to reviews, before those are rewritten."""
    first = {key: [stored[key]] if stored[key].number == 0 else [] for key in later}
    _insert(connection, {key: [*first[key], *later[key]] for key in later}, stored)


def note_repeats(connection: sa.Connection, load_id: int, position: int, said: Collection[VersionId]) -> None:
    if said:
        keys, numbers = zip(*sorted(said), strict=True)
        steps = [later - earlier for earlier, later in pairwise((0, *keys))]  # Mostly 1, so they pack well.
        packed = zlib.compress(orjson.dumps([steps, numbers]), 1)
        connection.execute(repeats.insert().values(load_id=load_id, position=position, versions=packed))


def read(connection: sa.Connection, stored: Mapping[int, Version]) -> dict[int, list[Version]]:
    """Every version of these reviews, in order."""
    columns = versions.c["review_key", *CONTENT_COLUMNS, "overrides", "replaced_by", "load_id", "number"]
    query = sa.select(*columns).where(among(connection, versions.c.review_key, stored))
    found = defaultdict(list)
    for key, *values in connection.execute(query.order_by(versions.c.review_key, versions.c.number)):
        version = current.from_columns(values)
        found[key].append(version._replace(text=stored[key].text) if values[1] is None else version)
    return {key: found[key] or [review] for key, review in stored.items()}


def later_ids(
    connection: sa.Connection, source: str, former_ids: Collection[str], besides: Collection[int]
) -> dict[str, str]:
    """The id that another load has since given to each review that was stored under one of these."""
    given = versions.alias()
    query = sa.select(versions.c.review_id, reviews.c.review_id).where(
        reviews.c.review_key == versions.c.review_key,
        reviews.c.source == source,
        given.c.review_key == reviews.c.review_key,
        given.c.review_id == reviews.c.review_id,
        given.c.load_id.not_in(besides),
    )
    return {
        former: present
        for some in in_slices(former_ids)
        for former, present in connection.execute(query.where(among(connection, versions.c.review_id, some)))
    }


def keys_in(connection: sa.Connection, load_ids: Collection[int]) -> set[int]:
    """The reviews that these loads' dumps held."""
    keys = {key for key, _ in _first_said(connection, load_ids)}
    for _, said in _repeats(connection, loads.c.id.in_(load_ids)):
        keys.update(key for key, _ in said)
    return keys


def undo(connection: sa.Connection, source: str, load: Load, cutoff: datetime | None) -> Revised:
    """Make the reviews what they would be if the load had never come, but none older than the cut-off."""
    load_id = load.id
    said = _first_said(connection, [load_id])
    heirs = _repeaters(connection, source, said, besides=[load_id])

    def without_load(key: int, history: list[Version]) -> list[Version]:
        kept = []
        for version in history:
            owner = heirs.get((key, version.number)) if version.load_id == load_id else version.load_id
            replacer = load.replaced_by if version.replaced_by == load_id else version.replaced_by
            if owner:
                kept.append(version._replace(load_id=owner, replaced_by=replacer))
        review = replay(kept)
        return [] if review and cutoff and (review.reviewed_at or cutoff) < cutoff else kept

    replaced = connection.scalars(sa.select(versions.c.review_key).where(versions.c.replaced_by == load_id))
    keys = {*replaced, *(key for key, _ in said)}
    return _revise(connection, source, keys, without_load)


def replace(
    connection: sa.Connection, source: str, load_id: int, misread: Collection[int], cut: Collection[int]
) -> Revised:
    """Set aside what only these earlier loads of a dump said. A stub that only a cut load held is removed."""
    earlier = {*misread, *cut}
    is_replaced = (loads.c.source == source) & loads.c.replaced_by.is_not(None)
    replaced = {*earlier, *connection.scalars(sa.select(loads.c.id).where(is_replaced))}

    # A misreading that two dumps shared stood for the second one's sake, when the first was read anew.
    repeated = {each for _, some in _repeats(connection, loads.c.id.in_(misread)) for each in some}
    said = _first_said(connection, earlier)
    said |= repeated and repeated & _first_said(connection, replaced - earlier)
    wrong = said - _repeaters(connection, source, said, besides=replaced).keys()

    def set_aside(key: int, history: list[Version]) -> list[Version]:
        revised = [
            each._replace(replaced_by=each.replaced_by or load_id) if (key, each.number) in wrong else each
            for each in history
        ]
        return revised if replay(revised) or history[0].load_id in cut else history

    return _revise(connection, source, {key for key, _ in wrong}, set_aside)


def _revise(
    connection: sa.Connection,
    source: str,
    keys: Collection[int],
    edit: Callable[[int, list[Version]], list[Version]],
) -> Revised:
    """Edit the histories of reviews, and store what those then come to."""
    outcome = Revised()
    for some in in_slices(keys):
        stored = current.read(connection, some)
        before = read(connection, stored)
        histories = {key: edit(key, history) for key, history in before.items()}
        standing = {key: review for key, history in histories.items() if (review := replay(history))}
        _keep_taken_ids(connection, source, stored, standing)

        current.remove(connection, stored.keys() - standing.keys())
        delete_rows(connection, versions, standing)
        changes = {key: Change(stored[key], review, histories[key][-1]) for key, review in standing.items()}
        stale = current.rewrite(connection, source, changes)
        statements.unquote(connection, [key for key in standing if _lost_words(before[key], histories[key])])
        _insert(connection, {key: histories[key] for key in standing if histories[key][-1].number}, standing)

        outcome.removed += len(stored) - len(standing)
        outcome.changed += sum(new.content != old.content for old, new, _ in changes.values())
        outcome.stale.update(key for key in stale if not says_nothing(standing[key].text))
    return outcome


def _lost_words(before: Sequence[Version], after: Sequence[Version]) -> bool:
    return bool({(each.title, each.text) for each in before} - {(each.title, each.text) for each in after})


def _keep_taken_ids(
    connection: sa.Connection, source: str, stored: Mapping[int, Version], standing: dict[int, Version]
) -> None:
    """A review cannot go back to a former id that another has since been given."""
    renamed = {
        each.review_id: key for key, each in standing.items() if each.review_id != stored[key].review_id
    }
    for key in map(renamed.__getitem__, current.find(connection, source, renamed)):
        standing[key] = standing[key]._replace(review_id=stored[key].review_id)


def _insert(
    connection: sa.Connection, histories: Mapping[int, Sequence[Version]], stored: Mapping[int, Version]
) -> None:
    rows = [
        {
            "review_key": key,
            "number": version.number,
            "load_id": version.load_id,
            "overrides": version.overrides,
            "replaced_by": version.replaced_by,
            "review_id": version.review_id,
            "product_id": version.product_id,
            "reviewed_at": version.reviewed_at,
            "given_stars": version.given_stars,
            **current.words(version),
            "text": None if version.text == stored[key].text else version.text,
        }
        for key, history in histories.items()
        for version in history
    ]
    insert_rows(connection, versions, rows)


def _first_said(connection: sa.Connection, load_ids: Collection[int]) -> set[VersionId]:
    only = sa.select(*reviews.c["review_key", "version"]).where(reviews.c.version == 0)
    several = sa.select(*versions.c["review_key", "number"]).where(versions.c.load_id.in_(load_ids))
    rows = connection.execute(sa.union_all(only.where(reviews.c.load_id.in_(load_ids)), several))
    return {(key, number) for key, number in rows}


def _repeaters(
    connection: sa.Connection, source: str, said: set[VersionId], besides: Collection[int]
) -> dict[VersionId, int]:
    """The first other load to repeat each of these versions, where one did."""
    found: dict[VersionId, int] = {}
    left = set(said)
    for load_id, repeated in _repeats(connection, (loads.c.source == source) & loads.c.id.not_in(besides)):
        if not left:
            break
        shared = left.intersection(repeated)
        found.update(dict.fromkeys(shared, load_id))
        left -= shared
    return found


def _repeats(
    connection: sa.Connection, which_loads: sa.ColumnElement[bool]
) -> Iterator[tuple[int, Iterator[VersionId]]]:
    for load_id in connection.scalars(sa.select(loads.c.id).where(which_loads).order_by(loads.c.id)).all():
        query = sa.select(repeats.c.versions).where(repeats.c.load_id == load_id)
        for packed in connection.scalars(query).all():
            steps, numbers = orjson.loads(zlib.decompress(packed))
            yield load_id, zip(accumulate(steps), numbers, strict=True)
