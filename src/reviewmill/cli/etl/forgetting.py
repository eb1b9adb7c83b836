"""The `forget` command."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from reviewmill.cli.options import with_settings
from reviewmill.cli.session import session
from reviewmill.cli.terminal import say, warn
from reviewmill.errors import ReviewmillError
from reviewmill.settings import Settings
from reviewmill.wording import counted


@with_settings("db")
def forget(
    settings: Settings,
    review: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A review's id. No later dump brings it back.")
    ] = None,
    load: Annotated[
        int | None, typer.Option(min=1, max=2**31 - 1, help="A mistaken load's number, as `status` shows it.")
    ] = None,
    before: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Reviews dated before this day.")
    ] = None,
    older_than: Annotated[
        int | None, typer.Option(min=1, max=100_000, metavar="DAYS", help="Reviews over so many days old.")
    ] = None,
    lift_cutoff: Annotated[
        bool, typer.Option("--lift-cutoff", help="Let later dumps bring back what was forgotten for its age.")
    ] = False,
    erase: Annotated[
        bool, typer.Option("--erase", help="Only overwrite deleted text that an open query had kept on disk.")
    ] = False,
    source: Annotated[
        str | None, typer.Option(help="Alone, a whole source. Otherwise, the source to look in.")
    ] = None,
) -> None:
    """Delete reviews, or a mistaken load. All that came from them goes too."""
    chosen = [option for option in (review, load, before, older_than, lift_cutoff, erase) if option]
    if len(chosen) > 1 or not (chosen or source) or (load and source) or source == "":
        raise typer.BadParameter(
            "Give one of --review, --load, --before, --older-than, --lift-cutoff, --erase, or --source alone."
        )
    if not (source or load) and "source" in settings.model_fields_set:
        source = settings.source

    from reviewmill.worker import forgetting
    from reviewmill.worker.store.database import open_database
    from reviewmill.worker.themes.updating import tidy_themes

    with session(), open_database(settings.db, create=False) as database:
        sources = forgetting.sources(database)
        if source and source not in sources:
            raise ReviewmillError(
                f"There is no source {source}. The sources are: {', '.join(sources) or 'none'}."
            )

        if lift_cutoff:
            lifted = forgetting.lift_cutoffs(database, source)
            say(f"Lifted the cut-off of {', '.join(lifted)}." if lifted else "There is no cut-off to lift.")
            return
        if erase:
            if not database.erase_deleted():
                raise ReviewmillError(_still_on_disk(database.name))
            say("No deleted text is left in the database's files.")
            return
        if review:
            source = source or _only(forgetting.loaded_sources(database) or sources, settings)
            outcome = forgetting.forget_reviews(database, source, review)
        elif load:
            outcome = forgetting.forget_load(database, load, settings.batch_size)
        elif before:
            outcome = forgetting.forget_older(database, before.replace(tzinfo=UTC), source)
        elif older_than:
            outcome = forgetting.forget_older(
                database, datetime.now(UTC) - timedelta(days=older_than), source
            )
        else:
            outcome = forgetting.forget_source(database, str(source))
        tidy_themes(database, settings)
        is_erased = database.erase_deleted()

    say(f"Forgot {counted(outcome.reviews, 'review')} and {counted(outcome.rejects, 'rejected row')}.")
    if outcome.restored:
        say(
            f"Put back {counted(outcome.restored, 'review')} that the load had changed. "
            "Workers, or `reviewmill rescore`, will score what needs it."
        )
    if before or older_than:
        say("Later dumps do not bring them back, until `reviewmill forget --lift-cutoff`.")
    if unknown := ", ".join(sorted(outcome.unknown_ids)):
        warn(f"Found no review with the id {unknown}. Any that a later dump brings will be left out.")
    if not is_erased:
        warn(_still_on_disk(database.name))


def _still_on_disk(name: str) -> str:
    return (
        f"The deleted text is still on disk, because a query has {name} open. "
        "Close it, then run `reviewmill forget --erase` to overwrite the text."
    )


def _only(sources: list[str], settings: Settings) -> str:
    """With several sources, an id means nothing unless one is named."""
    if len(sources) > 1:
        raise ReviewmillError(
            f"Ids are unique only within a source. Add --source, with one of: {', '.join(sources)}."
        )
    return sources[0] if sources else settings.source
