"""Loads a dump: stores its reviews, and queues in batches those that need scoring.

Each chunk of rows is one transaction. So a load that is cut short goes on from where it was, and two commands
that load the same dump share the work.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress

import orjson
import sqlalchemy as sa

from reviewmill.dumps import Dump, Layout
from reviewmill.dumps.columns import Columns
from reviewmill.errors import ReviewmillError
from reviewmill.schema import ledger
from reviewmill.settings.worker import WorkerSettings
from reviewmill.worker.load.chunks import Chunk, chunks, spooled
from reviewmill.worker.load.recognition import NO_FILE, Origin
from reviewmill.worker.load.storing import ChunkStore, Stored
from reviewmill.worker.load.vetting import Overlap
from reviewmill.worker.store import batches, files, loads
from reviewmill.worker.store.analyses import Versions, current_versions, make_current
from reviewmill.worker.store.database import Database
from reviewmill.worker.store.loads import Load
from reviewmill.worker.store.reviews import current, history

OnProgress = Callable[[Load, Sequence[int]], object]
"""Told of the load as it stands, and of the ids of batches that now wait."""


def load_dump(
    database: Database,
    dump: Dump,
    settings: WorkerSettings,
    versions: Versions,
    *,
    origin: Origin = NO_FILE,
    allow_edits: bool = False,
    alongside: frozenset[int] = frozenset(),
    on_progress: OnProgress = lambda load, batch_ids: None,
) -> Load:
    """Load the dump, or the rest of it, asking for these versions of the analyzers.

    `alongside` are the caller's other loads. Reviews that wait in those are not queued a second time.
    """
    source = settings.source
    own, others = database.read(_earlier_loads, source, dump, origin)
    is_trusted = allow_edits or _is_trusted(dump, origin, own)
    rivals = (ledger.loads.c.source == source) & (ledger.loads.c.fingerprint != dump.fingerprint)
    progress = database.read(loads.progress, rivals)
    sifted = _vet(database, dump, source) if others and not is_trusted and "id" in dump.mapping else ()

    load = database.write(_begin_or_resume, dump, origin, source, versions, allow_edits)
    on_progress(load, database.read(batches.waiting, [load.id]))
    readings = [each for each in own if (each.digest, each.rows_read) == (dump.digest, dump.total)]
    is_read_anew = any(each.fingerprint != dump.fingerprint for each in readings)
    store = ChunkStore(
        load_id=load.id,
        source=source,
        batch_size=settings.batch_size,
        versions=versions,
        overrides=allow_edits,
        own_loads=[*(each for each in own if each.id < load.id), load],
        readings=[each.id for each in readings] if is_read_anew else [],
        former_ids=database.read(_former_ids, source, dump),
        repeats_are_new=dump.repeats == "new",
        vetted=None if is_trusted else frozenset([*filter(others.get, others), *(each.id for each in own)]),
        alongside=alongside - {load.id},
    )

    def store_sifted(connection: sa.Connection, chunk: Chunk) -> Stored | None:
        """Unless another load has moved since the vetting, as its repeats may then be none."""
        loads.lock_source(connection, source)
        return store.store(connection, chunk) if loads.progress(connection, rivals) == progress else None

    try:
        for chunk in sifted:
            if not (stored := database.write(store_sifted, chunk)):
                break
            on_progress(*stored)
        if (position := database.read(loads.get, load.id).rows_read) < dump.total:
            for chunk in chunks(dump, position):
                on_progress(*database.write(store.store, chunk))
    except ReviewmillError as error:
        with suppress(ReviewmillError), database.transaction() as connection:
            loads.update(connection, load.id, {"error": str(error)})
        raise

    load, batch_ids = database.write(_conclude, store, dump, origin)
    on_progress(load, batch_ids)
    return load


def vet_dump(database: Database, dump: Dump, source: str, origin: Origin) -> None:
    """Refuse the dump if `load_dump` would take it for another feed."""
    own, others = database.read(_earlier_loads, source, dump, origin)
    if others and not _is_trusted(dump, origin, own) and "id" in dump.mapping:
        _vet(database, dump, source)


def take_up(
    connection: sa.Connection, load_ids: Collection[int], versions: Versions, batch_size: int
) -> list[Load]:
    """Have finished dumps scored with these versions, without reading them. Give the loads with work left."""
    these = ledger.loads.c.id.in_(load_ids)
    is_current = versions.items() <= current_versions(connection).items()
    if behind := [
        load.id for load in loads.find(connection, these) if not is_current or load.analyzers != versions
    ]:
        make_current(connection, versions)
        connection.execute(ledger.batches.delete().where(ledger.batches.c.load_id.in_(behind)))
        for load_id in behind:
            loads.update(connection, load_id, {"analyzers": orjson.dumps(versions).decode()})
        stale = current.to_score(connection, history.keys_in(connection, behind), versions)
        batches.add(connection, behind[-1], sorted(stale), batch_size)

    return loads.find(connection, these, loads.HAS_WORK_LEFT)


def _earlier_loads(
    connection: sa.Connection, source: str, dump: Dump, origin: Origin
) -> tuple[list[Load], dict[int, bool]]:
    """The source's loads of this dump or of a beginning of it, and whether each of its others is whole."""
    load, of_source = ledger.loads.c, ledger.loads.c.source == source
    related = (
        (load.digest == dump.digest) | (load.fingerprint == dump.fingerprint) | load.id.in_(origin.beginnings)
    )
    own = [
        each
        for each in loads.find(connection, of_source, related)
        if each.id in origin.beginnings or _is_same_dump(each, dump)
    ]
    others = sa.select(load.id, load.loaded_at.is_not(None)).where(
        of_source, load.id.not_in([each.id for each in own])
    )
    return own, dict(connection.execute(others).all())


def _former_ids(connection: sa.Connection, source: str, dump: Dump) -> list[Columns]:
    earlier = (
        Layout.model_validate_json(each).columns
        for each in loads.layouts(loads.of_source(connection, source))
    )
    unused = set(dump.layout.signature) - {dump.layout.columns.id}
    return list({columns.id: columns for columns in earlier if columns.id in unused}.values())


def _is_trusted(dump: Dump, origin: Origin, own: Sequence[Load]) -> bool:
    return origin.continues or any(load.loaded_at and _is_same_dump(load, dump) for load in own)


def _vet(database: Database, dump: Dump, source: str) -> Iterable[Chunk]:
    """Compare the whole dump with the stored reviews, and give its chunks as they were sifted."""
    overlap = Overlap()
    sifted = spooled(
        Chunk(position, database.read(overlap.sift, source, items)) for position, items in chunks(dump)
    )
    overlap.refuse_another_feed(dump.name, source)
    return sifted


def _begin_or_resume(
    connection: sa.Connection, dump: Dump, origin: Origin, source: str, versions: Versions, allow_edits: bool
) -> Load:
    """A file that is named after another was loaded begins anew, since all of it is then the last word."""
    loads.lock_source(connection, source)
    its_own = [ledger.loads.c.file == dump.name] if origin.is_listed else []
    load = loads.last(connection, ledger.loads.c.source == source, *its_own)
    is_same = load and (load.file, load.analyzers) == (dump.name, versions) and _is_read_alike(load, dump)
    # With --allow-edits, rows that were read once may now mean something else.
    is_scoring = load and not allow_edits and batches.count_reviews(connection, [load.id]).waiting
    if load and is_same and (origin.is_listed or load.loaded_at is None or is_scoring):
        make_current(connection, versions)
        loads.update(connection, load.id, {"error": None})
    else:
        details = {"digest": dump.digest, "size": origin.size, "fingerprint": dump.fingerprint}
        details["cursor"] = origin.cursor
        layout = dump.layout.model_dump_json()
        load = loads.begin(connection, versions, source=source, file=dump.name, layout=layout, **details)

    files.note_loaded(connection, source, dump.name, dump.digest, load.id, origin.turn)
    return load


def _conclude(connection: sa.Connection, store: ChunkStore, dump: Dump, origin: Origin) -> Stored:
    """Mark the load as whole. It takes the place of earlier loads of its dump, or of a beginning of it."""
    loads.lock_source(connection, store.source)
    load = loads.get(connection, store.load_id)
    if load.loaded_at:
        return load, []

    earlier = store.own_loads[:-1]
    replaced = [each for each in earlier if not each.replaced_by]
    for each in replaced:
        loads.update(connection, each.id, {"replaced_by": load.id})
        if each.loaded_at is None:
            loads.update(connection, each.id, {"error": f"Load {load.id} took its place."})
    twins = {each.id for each in earlier if _is_read_alike(each, dump)}
    batches.drop_unfinished(connection, twins - store.alongside)

    batch_ids = []
    misread = {each.id for each in earlier if each.digest == dump.digest} - twins
    if any(each.id in misread | origin.cut for each in replaced):
        revised = history.replace(connection, store.source, load.id, misread, origin.cut)
        batch_ids = batches.add(connection, load.id, sorted(revised.stale), store.batch_size)
        won = min(revised.changed, load.outdated)  # These rows had lost to the dump's own earlier reading.
        counts = {
            "changed": load.changed + won,
            "unchanged": load.unchanged - won,
            "outdated": load.outdated - won,
        }
        loads.update(connection, load.id, counts)

    loads.mark_loaded(connection, load.id)
    return loads.get(connection, load.id), batch_ids


def _is_same_dump(load: Load, dump: Dump) -> bool:
    """Another sheet of a workbook is another dump."""
    is_same_part = load.digest == dump.digest and _has_same_option(load, dump, "records")
    return is_same_part or load.fingerprint == dump.fingerprint


def _is_read_alike(load: Load, dump: Dump) -> bool:
    return load.fingerprint == dump.fingerprint and _has_same_option(load, dump, "repeats")


def _has_same_option(load: Load, dump: Dump, name: str) -> bool:
    return Layout.model_validate_json(load.layout or "{}").options.get(name) == dump.layout.options.get(name)
