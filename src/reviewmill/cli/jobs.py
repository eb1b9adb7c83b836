"""Carries a load or a rescore through, showing its progress and closing with a summary."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import typer
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from reviewmill.cli.preview import show_mapping, show_preview, show_unreadable
from reviewmill.cli.terminal import progress, say, warn
from reviewmill.dumps import Dump, DumpFormat, Layout, open_dumps
from reviewmill.errors import ExitStatus, ReviewmillError
from reviewmill.pipeline import load_formats, load_pipeline
from reviewmill.settings import Settings
from reviewmill.wording import counted
from reviewmill.worker import status
from reviewmill.worker.load.loader import is_done_with, load_dump
from reviewmill.worker.queue.dispatcher import Dispatcher
from reviewmill.worker.score import rescoring
from reviewmill.worker.store import loads
from reviewmill.worker.store.batches import BatchCounts
from reviewmill.worker.store.database import Database, open_database
from reviewmill.worker.store.loads import Load

CAUSES_SHOWN = 5
REVIEWS_THAT_CHANGE_PLANS = 10_000


def load_and_score(
    dispatcher: Dispatcher, settings: Settings, paths: Sequence[str], *, allow_edits: bool
) -> None:
    """A dump that is refused does not hold up the others."""
    began = time.monotonic()
    formats = load_formats(settings)
    loaded: list[Load] = []
    refusals: list[str] = []
    passed_over = 0
    with dispatcher:
        for path in paths:
            try:
                for dump in _open(path, settings, formats, dispatcher.database):
                    if Path(path).is_dir() and not allow_edits and _is_done_with(dispatcher, dump, settings):
                        passed_over += 1
                    else:
                        loaded.append(_load(dispatcher, dump, settings, allow_edits))
            except ReviewmillError as error:
                refusals.append(str(error))

        refusal = ReviewmillError("\n".join(dict.fromkeys(refusals)))
        if passed_over:
            say(f"Passed over {counted(passed_over, 'dump')}, loaded and scored before.")
        elif not loaded:
            raise refusal
        counts = _score(dispatcher, began)
        _note_other_loads(dispatcher)

    if refusals:
        raise refusal
    if _ended_with_failures(counts) or any(load.rejected for load in loaded):
        raise typer.Exit(ExitStatus.DONE_WITH_PROBLEMS)


def preview_dumps(settings: Settings, paths: Sequence[str]) -> None:
    formats = load_formats(settings)
    with Database(settings.db, writable=False) as database:
        for path in paths:
            for dump in _open(path, settings, formats, database):
                show_preview(dump)


def rescore(dispatcher: Dispatcher, settings: Settings) -> None:
    began = time.monotonic()
    with dispatcher:
        dispatcher.database.require_existing()
        dispatcher.begin()
        _note_left_alone(dispatcher.database, dispatcher.pipeline.versions, settings)
        with progress.status("Looking for stale results"):
            rescoring.queue_rescore(
                dispatcher.database, dispatcher.pipeline.versions, settings, dispatcher.dispatch
            )
        counts = _score(dispatcher, began)
        _note_other_loads(dispatcher)

    if _ended_with_failures(counts):
        raise typer.Exit(ExitStatus.DONE_WITH_PROBLEMS)


def preview_rescore(settings: Settings) -> None:
    versions = load_pipeline(settings).versions
    with open_database(settings.db, writable=False) as database:
        _note_left_alone(database, versions, settings)
        stale = database.read(rescoring.measure, versions, settings.disable)

    say(f"{counted(stale.reviews, 'review')} would be rescored.")
    for name, count in stale.by_analyzer.items():
        if count:
            say(f"  {name} (version {versions[name]}): {count:,}")


def _open(path: str, settings: Settings, formats: Sequence[DumpFormat], database: Database) -> Iterator[Dump]:
    order = None
    if database.exists():
        database.prepare()
        order = database.read(loads.remembered_order, settings.source)
    return open_dumps([path], settings, formats, [Layout(date_order=order)])


def _is_done_with(dispatcher: Dispatcher, dump: Dump, settings: Settings) -> bool:
    database, versions = dispatcher.database, dispatcher.pipeline.versions
    return database.exists() and database.read(is_done_with, dump, settings.source, versions)


def _load(dispatcher: Dispatcher, dump: Dump, settings: Settings, allow_edits: bool) -> Load:
    show_mapping(dump)
    dispatcher.begin()
    with _bar("Loading") as move:

        def on_progress(load: Load, batch_ids: Sequence[int]) -> None:
            if load.rows_read and load.id not in dispatcher.load_ids:
                warn(f"Going on with load {load.id}, which was begun earlier. The counts are for all of it.")
            dispatcher.dispatch(load.id, batch_ids)
            move(load.rows_read, dump.total)

        load = load_dump(
            dispatcher.database,
            dump,
            settings,
            dispatcher.pipeline.versions,
            allow_edits=allow_edits,
            alongside=dispatcher.load_ids,
            on_progress=on_progress,
        )

    show_unreadable(dump)
    _summarise_load(dispatcher.database, load)
    return load


def _summarise_load(database: Database, load: Load) -> None:
    say(
        f"Load {load.id}, {load.file}: {counted(load.rows_read, 'row')} read; {load.new:,} new, "
        f"{load.changed:,} changed, {load.unchanged:,} unchanged, {load.rejected:,} rejected."
    )
    if load.outdated:
        say(f"  {load.outdated:,} older than the stored review, which stays. --allow-edits overrides that.")
    if load.forgotten:
        say(f"  {load.forgotten:,} forgotten earlier, and not stored again.")
    if load.rejected:
        for group in database.read(status.reject_causes, [load.id])[:CAUSES_SHOWN]:
            say(f"  {group.count:,} rejected, the first at {group.example}: {group.cause}")
        say("  The view rejected_rows holds them.")


def _score(dispatcher: Dispatcher, began: float) -> BatchCounts:
    with _bar("Scoring") as move:
        counts = dispatcher.finish(lambda counts: move(counts.queued - counts.waiting, counts.queued))

    if counts.waiting:
        say(f"{counted(counts.waiting, 'review')} queued. `reviewmill status` shows the progress.")
    elif not counts.queued:
        say("Nothing to score: every result is current.")
    else:
        outcomes = f"{counts.scored:,} scored, {counts.skipped:,} skipped, {counts.failed:,} failed"
        say(f"{outcomes}, in {time.monotonic() - began:.1f} s.")

    if counts.scored >= REVIEWS_THAT_CHANGE_PLANS:
        dispatcher.database.refresh_statistics()
    if _ended_with_failures(counts):
        say("  All failures in the database, by cause:")
        for group in dispatcher.database.read(status.failure_causes)[:CAUSES_SHOWN]:
            say(f"  {group.count:,}: {group.cause}")
        say("  `reviewmill status` says more, and `reviewmill rescore` with the same plugins tries again.")
    return counts


def _ended_with_failures(counts: BatchCounts) -> bool:
    """A command that leaves reviews to the workers does not speak for how they fare."""
    return bool(counts.failed) and not counts.waiting


def _note_other_loads(dispatcher: Dispatcher) -> None:
    for load, problem in dispatcher.database.read(status.stalled_loads):
        if load.id not in dispatcher.load_ids:
            warn(f"Load {load.id} is not finished. {problem}")


def _note_left_alone(database: Database, versions: dict[str, str], settings: Settings) -> None:
    if names := database.read(rescoring.left_alone, [*versions, *settings.disable]):
        warn(f"Not loaded now, so left as they are: {', '.join(names)}. Name a plugin with --plugin.")


@contextmanager
def _bar(title: str) -> Iterator[Callable[[int, int], None]]:
    counts = TextColumn("{task.completed:,} of {task.total:,}")
    columns = TextColumn(title), BarColumn(), counts, TimeRemainingColumn()
    with Progress(*columns, console=progress, transient=True, disable=not progress.is_terminal) as bar:
        task = bar.add_task(title, total=0, visible=False)
        yield lambda done, total: bar.update(task, completed=done, total=total, visible=True)
