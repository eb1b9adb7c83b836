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
    source: Annotated[
        str | None, typer.Option(help="Alone, a whole source. Otherwise, the source to look in.")
    ] = None,
) -> None:
    """Delete reviews, or a mistaken load. All that came from them goes too."""
    chosen = [option for option in (review, load, before, older_than) if option]
    if len(chosen) > 1 or not (chosen or source) or (load and source) or source == "":
        raise typer.BadParameter("Give one of --review, --load, --before, --older-than, or --source alone.")

    from reviewmill.worker import forgetting
    from reviewmill.worker.store.database import open_database

    with session(), open_database(settings.db, create=False) as database:
        sources = forgetting.sources(database)
        if source and source not in sources:
            raise ReviewmillError(
                f"There is no source {source}. The sources are: {', '.join(sources) or 'none'}."
            )

        if review:
            only_source = sources[0] if len(sources) == 1 else None
            outcome = forgetting.forget_reviews(
                database, source or only_source or _named(settings, sources), review
            )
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
        database.erase_deleted()

    say(f"Forgot {counted(outcome.reviews, 'review')} and {counted(outcome.rejects, 'rejected row')}.")
    if outcome.restored:
        say(
            f"Put back {counted(outcome.restored, 'review')} that the load had changed. "
            "Workers, or `reviewmill rescore`, will score what needs it."
        )
    if unknown := ", ".join(sorted(outcome.unknown_ids)):
        warn(f"Found no review with the id {unknown}. Any that a later dump brings will be left out.")


def _named(settings: Settings, sources: list[str]) -> str:
    """With several sources, an id means nothing unless the settings name one."""
    if sources and "source" not in settings.model_fields_set:
        raise ReviewmillError(
            f"Ids are unique only within a source. Add --source, with one of: {', '.join(sources)}."
        )
    return settings.source
