"""The commands that load and score: `run`, `enqueue`, `worker` and `rescore`."""

from pathlib import Path
from typing import Annotated

import typer

from reviewmill.cli.etl import forgetting, status, upgrade
from reviewmill.cli.options import ANALYZER_OPTIONS, with_settings
from reviewmill.cli.session import log_with_times, session
from reviewmill.settings import Settings
from reviewmill.settings.dumps import DUMP_OPTIONS, QUERY_OPTIONS
from reviewmill.settings.worker import is_database_url

LOAD_OPTIONS = ("db", "source", *QUERY_OPTIONS, *DUMP_OPTIONS, "batch_size")
SCORING_OPTIONS = ("processes", "lease_seconds", "analyzer_timeout", "analyzer_memory_mb")

Dumps = Annotated[
    list[str] | None, typer.Argument(metavar="DUMP", help="Files, folders, globs or URLs, or - for stdin.")
]
AllowEdits = Annotated[
    bool, typer.Option("--allow-edits", help="Let the dump change stored reviews, however many or recent.")
]
Preview = Annotated[
    bool, typer.Option("--dry-run", help="Show how the dump would be read, and write nothing.")
]
Wait = Annotated[bool, typer.Option("--wait", help="Return only when the workers have scored everything.")]
Timeout = Annotated[
    float | None, typer.Option(min=0, max=1e9, help="Wait, but stop after so many seconds in all.")
]

commands = typer.Typer()


@commands.command()
@with_settings(*LOAD_OPTIONS, *ANALYZER_OPTIONS, *SCORING_OPTIONS)
def run(
    settings: Settings, dumps: Dumps = None, allow_edits: AllowEdits = False, dry_run: Preview = False
) -> None:
    """Load dumps and score them on this machine. Run it again to resume."""
    paths = _paths(settings, dumps)
    if dry_run:
        return _preview(settings, paths, allow_edits)

    from reviewmill.worker.score.pool import ScoringPool

    with session(), ScoringPool(settings) as pool:
        # A new database is sure to bring work, so the models can load while this process does its imports.
        if not is_database_url(settings.db) and not Path(settings.db).expanduser().exists():
            pool.warm(1)

        from reviewmill.cli.etl.jobs import load_and_score
        from reviewmill.worker.queue.local import LocalDispatcher

        return load_and_score(LocalDispatcher(settings, pool), settings, paths, allow_edits=allow_edits)


@commands.command()
@with_settings(*LOAD_OPTIONS, "broker", *ANALYZER_OPTIONS)
def enqueue(
    settings: Settings,
    dumps: Dumps = None,
    wait: Wait = False,
    timeout: Timeout = None,
    allow_edits: AllowEdits = False,
    dry_run: Preview = False,
) -> None:
    """Load dumps, and have workers score them."""
    paths = _paths(settings, dumps)
    if dry_run:
        return _preview(settings, paths, allow_edits)

    with session():
        from reviewmill.cli.etl.jobs import deadline, load_and_score
        from reviewmill.worker.queue.remote import RemoteDispatcher

        dispatcher = RemoteDispatcher(settings, wait=wait, timeout=timeout)
        with deadline(timeout):
            return load_and_score(dispatcher, settings, paths, allow_edits=allow_edits)


@commands.command()
@with_settings("db", "broker", *ANALYZER_OPTIONS, *SCORING_OPTIONS)
def worker(settings: Settings) -> None:
    """Score what is enqueued, until stopped."""
    from reviewmill.worker.score.pool import ScoringPool

    with session(), ScoringPool(settings) as pool:
        pool.warm(pool.size)  # The models load while this process does its imports.

        from reviewmill.worker.queue.service import Service

        log_with_times()
        Service(settings, pool).run()


@commands.command()
@with_settings("db", "broker", "batch_size", *ANALYZER_OPTIONS, *SCORING_OPTIONS)
def rescore(
    settings: Settings,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say how much would be redone.")] = False,
    on_workers: Annotated[
        bool, typer.Option("--enqueue", help="Have workers do it, not this machine.")
    ] = False,
    wait: Wait = False,
    timeout: Timeout = None,
) -> None:
    """Redo just the results that are stale, missing or failed."""
    with session():
        from reviewmill.cli.etl import jobs

        if dry_run:
            jobs.preview_rescore(settings)
        elif on_workers:
            from reviewmill.worker.queue.remote import RemoteDispatcher

            dispatcher = RemoteDispatcher(settings, wait=wait, timeout=timeout)
            with jobs.deadline(timeout):
                jobs.rescore(dispatcher, settings)
        else:
            from reviewmill.worker.queue.local import LocalDispatcher
            from reviewmill.worker.score.pool import ScoringPool

            jobs.rescore(LocalDispatcher(settings, ScoringPool(settings)), settings)


def _paths(settings: Settings, dumps: list[str] | None) -> list[str]:
    """There are none if the reviews come from a query."""
    if dumps and settings.select:
        raise typer.BadParameter('give dumps or --select, not both. To switch off the setting: --select ""')
    if not dumps and not (settings.from_sql and settings.select):
        raise typer.BadParameter("give a DUMP, or both --from-sql URL and --select SQL.")
    return dumps or []


def _preview(settings: Settings, paths: list[str], allow_edits: bool) -> None:
    from reviewmill.cli.etl.jobs import preview_dumps

    preview_dumps(settings, paths, allow_edits=allow_edits)


commands.command()(status.status)
commands.command()(forgetting.forget)
commands.command()(upgrade.upgrade)
