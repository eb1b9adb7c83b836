"""Reads and writes themes, and reads the statements that they are made from."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, NamedTuple

import orjson
import sqlalchemy as sa

from reviewmill.schema.base import UtcTime
from reviewmill.schema.ledger import reviews, texts
from reviewmill.schema.themes import statements, theme_state, themes
from reviewmill.worker.store.bulk import among

Kind = Literal["complaint", "praise"]
KINDS: tuple[Kind, ...] = ("complaint", "praise")

Condition = sa.ColumnElement[bool]

WAITING = statements.c.waits_for.is_not(None)

# Not NOT IN, which PostgreSQL answers in quadratic time once it expects more copies than it can hash.
_COPIES = sa.select(reviews.c.review_key).where(reviews.c.duplicate_of.is_not(None))
NOT_A_COPY = ~_COPIES.where(reviews.c.review_key == statements.c.review_key).exists()

# Scatters reviews evenly below its modulus, in the same way on both databases.
_SCATTER_MODULUS = 1_000_003
_SCATTER = statements.c.review_key % _SCATTER_MODULUS * 618_035 % _SCATTER_MODULUS


@dataclass(frozen=True)
class Theme:
    """A row of `themes`."""

    theme_id: int
    name: str
    kind: Kind
    origin: Literal["found", "user"] = "found"
    ignored: bool = False
    edited: bool = False
    quoted_review: int | None = None
    examples: tuple[str, ...] = ()
    centres: tuple[bytes, ...] = ()
    """Those of the examples come first."""


@dataclass(frozen=True)
class State:
    """The row of `theme_state`, with all the themes."""

    revision: int
    last_theme_id: int
    space: int | None
    clustered: int
    seen_loads: tuple[int, ...]
    swept_to: int | None
    untidy: bool
    themes: tuple[Theme, ...]

    def with_themes(self, themes: Iterable[Theme]) -> "State":
        """If any centre changes, a sweep begins."""
        new = tuple(sorted(themes, key=lambda theme: theme.theme_id))
        moved = [each.centres for each in new] != [each.centres for each in self.themes]
        last_id = max([self.last_theme_id, *(theme.theme_id for theme in new)])
        return replace(self, themes=new, last_theme_id=last_id, swept_to=0 if moved else self.swept_to)


class Statement(NamedTuple):
    review_key: int
    position: int
    kind: str
    field: str
    start_char: int
    end_char: int
    confidence: float | None
    theme_id: int | None
    waits_for: int | None
    space: int | None
    vector: bytes


def read_state(connection: sa.Connection) -> State:
    """The revision is read first, so a state that changed while it was read can never be written."""
    state = connection.execute(theme_state.select()).mappings().one()
    stored = tuple(
        Theme(
            **{
                **row,
                "examples": tuple(orjson.loads(row["examples"])),
                "centres": tuple(map(bytes.fromhex, orjson.loads(row["centres"]))),
            }
        )
        for row in connection.execute(themes.select().order_by(themes.c.theme_id)).mappings()
    )
    return State(**{**state, "seen_loads": tuple(orjson.loads(state["seen_loads"]))}, themes=stored)


def lock_state(connection: sa.Connection) -> State:
    connection.execute(theme_state.select().with_for_update())
    return read_state(connection)


def write_state(connection: sa.Connection, old: State, new: State) -> bool:
    """Write nothing, and say so, unless the stored state is still the old one."""
    values = {name: getattr(new, name) for name in theme_state.c.keys()}  # noqa: SIM118
    values |= {"revision": old.revision + 1, "seen_loads": _json(new.seen_loads)}
    if not connection.execute(
        theme_state.update().where(theme_state.c.revision == old.revision), values
    ).rowcount:
        return False

    if gone := [theme.theme_id for theme in set(old.themes) - set(new.themes)]:
        connection.execute(themes.delete().where(themes.c.theme_id.in_(gone)))
    rows = [
        asdict(theme)
        | {"examples": _json(theme.examples), "centres": _json([each.hex() for each in theme.centres])}
        for theme in set(new.themes) - set(old.themes)
    ]
    if rows:
        connection.execute(themes.insert(), rows)
    return True


def awaited_loads(connection: sa.Connection) -> list[int]:
    """The loads that statements wait for."""
    # One look into the index for each load: its statements can be millions.
    awaited: list[int] = []
    following = sa.select(sa.func.min(statements.c.waits_for)).where(
        statements.c.waits_for > sa.bindparam("after")
    )
    while (load_id := connection.scalar(following, {"after": max(awaited, default=-1)})) is not None:
        awaited.append(load_id)
    return awaited


def are_due(connection: sa.Connection, load_ids: Collection[int]) -> bool:
    """Whether the themes have yet to take in any of these loads."""
    awaited = awaited_loads(connection)
    seen = orjson.loads(connection.execute(sa.select(theme_state.c.seen_loads)).scalar_one())
    return not {*awaited, *seen}.isdisjoint(load_ids)


def listing(connection: sa.Connection) -> list[dict[str, Any]]:
    """The view `themes`: complaints first, and the largest first."""
    query = sa.text("SELECT * FROM themes ORDER BY kind, reviews DESC, theme_id")
    typed = query.columns(first_seen=UtcTime, last_seen=UtcTime, ignored=sa.Boolean)
    return [dict(row) for row in connection.execute(typed).mappings()]


def count_reviews(connection: sa.Connection, theme_id: int) -> int:
    counted = sa.select(sa.func.count(statements.c.review_key.distinct()))
    return connection.execute(counted.where(statements.c.theme_id == theme_id, NOT_A_COPY)).scalar_one()


def of_kind(kind: Kind) -> Condition:
    return statements.c.kind == "praise" if kind == "praise" else statements.c.kind != "praise"


def count(connection: sa.Connection, *conditions: Condition) -> int:
    return connection.execute(
        sa.select(sa.func.count()).select_from(statements).where(*conditions)
    ).scalar_one()


def sample(connection: sa.Connection, size: int, *conditions: Condition) -> list[Statement]:
    """About so many of these statements, from reviews that are no copies. The same ones every time."""
    copied = count(connection, *conditions, statements.c.review_key.in_(_COPIES))
    share = min(size / max(count(connection, *conditions) - copied, 1), 1)
    query = _select(*conditions, round(share * _SCATTER_MODULUS) > _SCATTER, NOT_A_COPY)
    return sorted(_fetch(connection, query))


def latest(connection: sa.Connection, size: int, *conditions: Condition) -> list[Statement]:
    """The last so many of these statements to be loaded, from reviews that are no copies."""
    order = statements.c.review_key.desc(), statements.c.position.desc()
    return _fetch(connection, _select(*conditions, NOT_A_COPY).order_by(*order).limit(size))


class Words(NamedTuple):
    text: str
    language: str | None


def quotes(connection: sa.Connection, wanted: Collection[Statement]) -> dict[tuple[int, int], Words]:
    """The words of those that still exist, by review and position."""
    keys = {each.review_key for each in wanted}
    query = (
        sa.select(*texts.c["review_key", "title", "text"], reviews.c.language)
        .join_from(texts, reviews, texts.c.review_key == reviews.c.review_key)
        .where(among(connection, texts.c.review_key, keys), among(connection, reviews.c.review_key, keys))
    )
    rows = {row["review_key"]: row for row in connection.execute(query).mappings()}
    return {
        (each.review_key, each.position): Words(
            (row[each.field] or "")[each.start_char : each.end_char], row["language"]
        )
        for each in wanted
        if (row := rows.get(each.review_key))
    }


def empty_themes(connection: sa.Connection) -> set[int]:
    stated = sa.exists().where(statements.c.theme_id == themes.c.theme_id)
    return set(connection.scalars(sa.select(themes.c.theme_id).where(~stated)))


def _select(*conditions: Condition) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(*statements.c[Statement._fields]).where(statements.c.vector.is_not(None), *conditions)


def _fetch(connection: sa.Connection, query: sa.Select[*tuple[Any, ...]]) -> list[Statement]:
    return list(map(Statement._make, connection.execute(query).all()))


def _json(values: Sequence[object]) -> str:
    return orjson.dumps(values).decode()
