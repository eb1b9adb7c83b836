"""Carries a load or a rescore through, showing its progress and closing with a summary."""

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import typer
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from reviewmill.cli.etl.preview import show_mapping, show_preview, show_unreadable
from reviewmill.cli.terminal import progress, say, warn
from reviewmill.dumps import Dump
from reviewmill.errors import ExitStatus, ReviewmillError
from reviewmill.pipeline import load_formats, load_pipeline
from reviewmill.settings import Settings
from reviewmill.versions import describe_version
from reviewmill.wording import counted
from reviewmill.worker import status
from reviewmill.worker.load.intake import Intake
from reviewmill.worker.load.loader import load_dump, take_up, vet_dump
from reviewmill.worker.load.recognition import Origin
from reviewmill.worker.queue.dispatcher import Dispatcher
from reviewmill.worker.score import rescoring
from reviewmill.worker.store import batches
from reviewmill.worker.store.batches import BatchCounts
from reviewmill.worker.store.database import Database, open_database
from reviewmill.worker.store.loads import Load
from reviewmill.worker.store.reviews import forgotten

CAUSES_SHOWN = 5
GRACE_SECONDS = 3
REVIEWS_THAT_CHANGE_PLANS = 10_000


def load_and_score(
    dispatcher: Dispatcher, settings: Settings, paths: Sequence[str], *, allow_edits: bool
) -> None:
    """A dump that is refused does not hold up the others."""
    began = time.monotonic()
    load = partial(_load, dispatcher, settings, allow_edits)
    intake = Intake(dispatcher.database, settings, load_formats(settings), load, allow_edits=allow_edits)
    with dispatcher:
        _take(intake, paths)
        if not intake.loaded and not intake.finished and not intake.forgotten:
            if intake.refusals:
                raise _refusal(intake)
            return
        taken_up = _take_up(dispatcher, intake.finished, settings) if intake.finished else []
        counts = _score(dispatcher, began)
        _note_other_loads(dispatcher)

    if intake.refusals:
        raise _refusal(intake)
    if _ended_with_failures(counts) or any(load.rejected for load in [*intake.loaded, *taken_up]):
        raise typer.Exit(ExitStatus.DONE_WITH_PROBLEMS)


def preview_dumps(settings: Settings, paths: Sequence[str], *, allow_edits: bool) -> None:
    def preview(dump: Dump, origin: Origin) -> None:
        show_preview(dump)
        if not allow_edits and database.exists():
            vet_dump(database, dump, settings.source, origin)

    with Database(settings.db, writable=False) as database:
        intake = Intake(
            database, settings, load_formats(settings), preview, dry_run=True, allow_edits=allow_edits
        )
        _take(intake, paths)

    if intake.refusals:
        raise _refusal(intake)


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
            say(f"  {name} (version {describe_version(versions[name])}): {count:,}")


@contextmanager
def deadline(seconds: float | None) -> Iterator[None]:
    """Stop whatever is still going on just after the timeout: a long load, or a call to a frozen server."""

    class Overdue(BaseException):
        """No `Exception`, so that nothing takes it for a dump's fault, and connections are dropped."""

    def interrupt(number: int, frame: object) -> None:
        raise Overdue

    if seconds is None:
        yield
        return

    earlier = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds + GRACE_SECONDS, GRACE_SECONDS)  # Cleaning up can hang too.
    try:
        yield
    except Overdue:
        raise ReviewmillError(
            f"Timed out after {seconds:g} seconds, while loading or waiting for the database. "
            "Nothing is lost: run the same command again to go on."
        ) from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)


def _refusal(intake: Intake) -> ReviewmillError:
    return ReviewmillError("\n".join(dict.fromkeys(intake.refusals.values())))


def _take(intake: Intake, paths: Sequence[str]) -> None:
    if not paths:
        intake.take_query()
        if intake.has_no_new_rows:
            say("The query gives no new rows.")
        return

    for path in paths:
        intake.take(path)
    if count := len(intake.finished) - len(intake.unchanged):
        say(f"Passed over {counted(count, 'dump')}, loaded before. To load one again, name it.")
    for name in intake.unchanged:
        say(f"Passed over {name}, which has not changed. To load it again, add --allow-edits.")
    for name in intake.forgotten:
        say(f"Passed over {name}, whose load was forgotten. To load it again, name it.")


def _take_up(dispatcher: Dispatcher, load_ids: Sequence[int], settings: Settings) -> list[Load]:
    dispatcher.begin()
    database = dispatcher.database
    unfinished = database.write(take_up, load_ids, dispatcher.pipeline.versions, settings.batch_size)
    for load in unfinished:
        dispatcher.dispatch(load.id, database.read(batches.waiting, [load.id]))
    return unfinished


def _load(dispatcher: Dispatcher, settings: Settings, allow_edits: bool, dump: Dump, origin: Origin) -> Load:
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
            origin=origin,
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
        if cutoff := database.read(forgotten.all_cutoffs).get(str(load.source)):
            say(f"  Reviews from before {cutoff:%Y-%m-%d} stay out until `reviewmill forget --lift-cutoff`.")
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
