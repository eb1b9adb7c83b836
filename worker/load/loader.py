"""Loads a dump: stores its reviews, and queues in batches those that need scoring.

Each chunk of rows is one transaction, which also advances the load's counts. So a load that is cut short
goes on from where it was, and two commands that load the same dump share the work.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from reviewmill.dumps import Dump, Reject, Row
from reviewmill.errors import ReviewmillError
from reviewmill.schema import ledger
from reviewmill.settings.worker import WorkerSettings
from reviewmill.worker.load.chunks import Item, chunks
from reviewmill.worker.load.identity import (
    Overlap,
    Precedence,
    RowAction,
    add_to_content,
    choose_action,
    revise,
)
from reviewmill.worker.store import batches, loads, rejects, reviews
from reviewmill.worker.store.analyses import Versions, current_versions, make_current
from reviewmill.worker.store.database import Database
from reviewmill.worker.store.loads import Load

OnProgress = Callable[[Load, Sequence[int]], object]
"""Told of the load as it stands, and of the ids of batches that now wait."""


def load_dump(
    database: Database,
    dump: Dump,
    settings: WorkerSettings,
    versions: Versions,
    *,
    allow_edits: bool = False,
    alongside: frozenset[int] = frozenset(),
    on_progress: OnProgress = lambda load, batch_ids: None,
) -> Load:
    """Load the dump, or the rest of it, asking for these versions of the analyzers.

    `alongside` are the caller's other loads. Reviews that wait in those are not queued a second time.
    """
    history = _consult_history(database, dump, settings.source, allow_edits)
    load = database.write(_begin_or_resume, dump, settings.source, versions, allow_edits)
    on_progress(load, database.read(batches.waiting, [load.id]))

    first_load_id = min((history.first_load or load).id, load.id)
    precedence = Precedence(first_load_id, history.is_same_file, overrides=allow_edits)
    loader = _Loader(
        load.id,
        settings.source,
        settings.batch_size,
        versions,
        precedence,
        history,
        alongside - {load.id},
    )
    try:
        if load.loaded_at is None:
            for start, chunk in chunks(dump, load.rows_read):
                on_progress(*database.write(loader.store, start, chunk))
    except ReviewmillError as error:
        with suppress(ReviewmillError), database.transaction() as connection:
            loads.update(connection, load.id, {"error": str(error)})
        raise
    return database.write(_conclude, load)


def is_done_with(connection: sa.Connection, dump: Dump, source: str, versions: Versions) -> bool:
    """Whether this very file was loaded and scored with these versions, and all that it brought stands."""
    earlier = loads.find(connection, _of_file(source, dump.fingerprint))
    if not earlier or not (last := earlier[-1]).loaded_at or last.has_gaps:
        return False
    is_current = last.analyzers == versions and versions.items() <= current_versions(connection).items()
    return is_current and not batches.count_reviews(connection, [last.id]).waiting


@dataclass(frozen=True)
class _History:
    settled: frozenset[int]
    """The source's loads whose reviews were all there to be compared with the dump."""
    first_load: Load | None
    """The first to hold just these reviews."""
    is_same_file: bool


def _consult_history(database: Database, dump: Dump, source: str, allow_edits: bool) -> _History:
    """Find out whether these reviews were loaded before, and refuse them if they are another feed's."""
    earlier = database.read(loads.find, ledger.loads.c.source == source)
    complete = [load for load in earlier if load.loaded_at]
    same_file = next((load for load in complete if load.fingerprint == dump.fingerprint), None)

    content, overlap = 0, Overlap()
    if same_file:
        content = same_file.content
    elif any(load.fingerprint != dump.fingerprint for load in earlier):
        for _, chunk in chunks(dump):
            rows = [item for item in chunk if isinstance(item, Row)]
            content = add_to_content(content, rows)
            overlap.count(rows, database.read(reviews.find, source, [row.review_id for row in rows]))

    first_load = next((load for load in complete if load.content == content), None)
    if first_load is None and not allow_edits:
        overlap.refuse_another_feed(dump.name, source)
    return _History(frozenset(load.id for load in complete), first_load, same_file is not None)


def _begin_or_resume(
    connection: sa.Connection, dump: Dump, source: str, versions: Versions, allow_edits: bool
) -> Load:
    loads.lock_source(connection, source)
    unfinished: sa.ColumnElement[bool] = ledger.loads.c.loaded_at.is_(None)
    if not allow_edits:  # With it, rows that were read once may now mean something else.
        unfinished = unfinished | loads.HAS_WORK_LEFT
    for load in loads.find(connection, _of_file(source, dump.fingerprint), unfinished):
        if load.analyzers == versions:
            make_current(connection, versions)
            loads.update(connection, load.id, {"error": None})
            return load

    details = {"file": dump.name, "fingerprint": dump.fingerprint, "date_order": dump.date_order}
    return loads.begin(connection, versions, source=source, **details)


def _conclude(connection: sa.Connection, load: Load) -> Load:
    """Mark the load as whole. It takes the place of earlier loads of the same file."""
    assert load.source is not None
    loads.lock_source(connection, load.source)
    if loads.get(connection, load.id).loaded_at is None:
        loads.mark_loaded(connection, load.id)

    earlier = _of_file(load.source, load.fingerprint) & (ledger.loads.c.id < load.id)
    rejects.remove(connection, earlier)
    for twin in loads.find(connection, earlier, ledger.loads.c.loaded_at.is_(None)):
        loads.update(connection, twin.id, {"error": f"Load {load.id} took its place."})
    batches.drop_unfinished(connection, [twin.id for twin in loads.find(connection, earlier)])
    return loads.get(connection, load.id)


def _of_file(source: str, fingerprint: str | None) -> sa.ColumnElement[bool]:
    return (ledger.loads.c.source == source) & (ledger.loads.c.fingerprint == fingerprint)


@dataclass(frozen=True)
class _Loader:
    load_id: int
    source: str
    batch_size: int
    versions: Versions
    precedence: Precedence
    history: _History
    alongside: frozenset[int]

    def store(self, connection: sa.Connection, start: int, chunk: Sequence[Item]) -> tuple[Load, list[int]]:
        loads.lock_source(connection, self.source)
        load = loads.get(connection, self.load_id)
        items = {position: item for position, item in enumerate(chunk, start) if position >= load.rows_read}
        rows = {position: item for position, item in items.items() if isinstance(item, Row)}
        bad = {position: item for position, item in items.items() if isinstance(item, Reject)}

        if self._is_forgotten_by_age(None):
            bad = {position: reject._replace(raw="") for position, reject in bad.items()}
        rejects.add(connection, self.source, load.id, bad)
        counts, keys = self._store_rows(connection, load, rows)
        counts["rejected"] = len(bad)
        counts["unchanged"] = len(items) - len(bad) - counts["new"] - counts["changed"]

        totals = {name: getattr(load, name) + count for name, count in counts.items()}
        loads.update(connection, load.id, totals | {"content": add_to_content(load.content, rows.values())})
        return loads.get(connection, load.id), batches.add(connection, load.id, keys, self.batch_size)

    def _store_rows(
        self, connection: sa.Connection, load: Load, rows: dict[int, Row]
    ) -> tuple[Counter[str], list[int]]:
        """Give the counts, and the keys of the reviews that need scoring."""
        review_ids = [row.review_id for row in rows.values()]
        # Ids are unique within a dump, so a source's only load need not look them up.
        known = (
            reviews.find(connection, self.source, review_ids) if loads.has_others(connection, load) else {}
        )
        forgotten = rejects.forgotten_among(connection, self.source, review_ids)
        self._refuse_concurrent_feed(load, list(rows.values()), known)

        new: dict[int, Row] = {}
        by_action: dict[RowAction, dict[int, Row]] = {action: {} for action in RowAction}
        for position, row in rows.items():
            if stored := known.get(row.review_id):
                by_action[choose_action(row, stored, self.precedence)][stored.review_key] = row
            elif self._is_forgotten_by_age(row.reviewed_at):
                forgotten.add(row.review_id)
            elif row.review_id not in forgotten:
                new[reviews.key_for(load.id, position)] = row

        reviews.add(connection, self.source, load.id, new)
        self._change(connection, by_action[RowAction.CHANGE])
        reviews.refresh_extras(
            connection, {key: row.extra for key, row in by_action[RowAction.REFRESH].items()}
        )

        counts = Counter(
            new=len(new),
            changed=len(by_action[RowAction.CHANGE]),
            outdated=len(by_action[RowAction.OUTDATED]),
            forgotten=len(forgotten),
        )
        keys = [stored.review_key for stored in known.values()]
        stale = reviews.to_score(connection, keys, self.versions, self.alongside)
        return counts, sorted([*stale, *(key for key, row in new.items() if row.text)])

    def _is_forgotten_by_age(self, reviewed_at: datetime | None) -> bool:
        """An old dump must not bring such a review back, perhaps as it was before an edit."""
        first = self.history.first_load
        return bool(first and first.has_forgotten(reviewed_at) and not self.precedence.overrides)

    def _refuse_concurrent_feed(
        self, load: Load, rows: Sequence[Row], known: dict[str, reviews.KnownReview]
    ) -> None:
        """Two feeds that are loaded at the same moment are not seen by each other's first check."""
        if self.precedence.overrides or self.precedence.first_load_id != load.id:
            return
        overlap, settled = Overlap(), self.history.settled
        overlap.count(rows, {key: each for key, each in known.items() if each.load_id not in settled})
        overlap.refuse_another_feed(str(load.file), self.source)

    def _change(self, connection: sa.Connection, rows: dict[int, Row]) -> None:
        old = reviews.present_revisions(connection, rows)
        reviews.remember(connection, old)
        reviews.rewrite(
            connection, old, {key: revise(old[key], row, self.load_id) for key, row in rows.items()}
        )
