"""Gives statements the theme that fits each, a part of the table at a time."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import sqlalchemy as sa

from reviewmill.inference.engines.devices import core_count
from reviewmill.inference.text.windows import Integers
from reviewmill.schema.themes import statements, theme_state
from reviewmill.worker.store.database import Database
from reviewmill.worker.themes.store import KINDS, Condition, State, of_kind
from reviewmill.worker.themes.vectors import NO_THEME, Centres, as_array

STATEMENTS_PER_PART = 5000
PARTS_PER_STEP = 16
MOST_THREADS = 8
"""Each has a connection, and most of the work is the database's."""


def next_parts(
    connection: sa.Connection, after: int, *conditions: Condition
) -> tuple[list[Condition], int | None]:
    """Parts of these statements, from the reviews after a key. With them, the last key if more may follow."""
    key = statements.c.review_key
    parts: list[Condition] = []
    for _ in range(PARTS_PER_STEP):
        rest = sa.and_(*conditions, key > after)
        last = connection.scalar(
            sa.select(key).where(rest).order_by(key).offset(STATEMENTS_PER_PART).limit(1)
        )
        if last is None:
            return [*parts, rest], None
        parts.append(rest & (key <= last))
        after = last
    return parts, after


def place(database: Database, state: State, parts: Sequence[Condition]) -> None:
    """Each part is written by itself, unless the state has changed. To place one twice does no harm."""

    def place_part(part: Condition) -> None:
        if len(moves := database.read(_moves, state, part)):
            database.write(_move, state, moves)

    threads = ThreadPoolExecutor(min(core_count(), MOST_THREADS))
    try:
        list(threads.map(place_part, parts))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)  # They may be waiting out an outage.


def _moves(connection: sa.Connection, state: State, part: Condition) -> Integers:
    """A row for each statement that waits or has the wrong theme, as `_move` takes them."""
    query = sa.select(
        *statements.c["review_key", "position"],
        sa.func.coalesce(statements.c.waits_for, 0),
        sa.func.coalesce(statements.c.theme_id, NO_THEME),
        statements.c.space,
        of_kind("praise"),
        statements.c.vector,
    )
    rows = connection.execute(query.where(part, statements.c.vector.is_not(None))).all()
    if not rows:
        return np.empty((0, 4), dtype=np.int64)

    *numbers, vectors = zip(*rows, strict=True)
    keys, positions, awaited, stored, spaces, is_praise = np.array(numbers, dtype=np.int64)
    theme_ids = stored.copy()
    for kind in KINDS:
        own = np.flatnonzero((spaces == state.space) & (is_praise == (kind == "praise")))
        if len(own):
            array = as_array([vectors[row] for row in own.tolist()])
            theme_ids[own] = Centres.of(state.themes, kind, array.shape[1]).place(array)

    is_moved = (awaited != 0) | (theme_ids != stored)
    return np.column_stack([keys, positions, awaited, theme_ids]).compress(is_moved, axis=0)


def _move(connection: sa.Connection, state: State, moves: Integers) -> None:
    """Each row is a review's key, a position, the load that was waited for, and the new theme.

    A statement that has been replaced since it was read waits for another load, and is left alone.
    """
    # With this lock, the revision cannot change before the transaction ends.
    unchanged = theme_state.select().where(theme_state.c.revision == state.revision)
    if connection.execute(unchanged.with_for_update(read=True)).first() is None:
        return

    # Integers written into one statement are several times quicker than parameters, on both databases.
    rows = ",".join(["(%d,%d,%d,%d)"] * len(moves)) % tuple(moves.ravel().tolist())
    connection.exec_driver_sql(f"""
        UPDATE {statements.name} SET theme_id = nullif(column4, {NO_THEME}), waits_for = NULL
        FROM (VALUES {rows}) AS moves
        WHERE review_key = column1 AND position = column2 AND coalesce(waits_for, 0) = column3
    """)
