"""The `themes` command: lists themes, and takes the user's changes to them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from reviewmill.cli.options import ANALYZER_OPTIONS, AsJson, with_settings
from reviewmill.cli.session import session
from reviewmill.cli.terminal import say, show_table
from reviewmill.errors import ReviewmillError
from reviewmill.settings import Settings
from reviewmill.wording import counted

if TYPE_CHECKING:
    from reviewmill.worker.store.database import Database
    from reviewmill.worker.themes.store import Theme

Which = Annotated[str, typer.Argument(metavar="THEME", help="Its id or its name.")]
Several = Annotated[list[str], typer.Argument(metavar="THEME...", help="Ids or names.")]
Name = Annotated[str, typer.Argument(metavar="NAME")]

themes = typer.Typer(rich_markup_mode=None)
commands = typer.Typer()
commands.add_typer(themes, name="themes")


@themes.callback(invoke_without_command=True)
@with_settings("db")
def list_themes(settings: Settings, context: typer.Context, as_json: AsJson = False) -> None:
    """List the themes of complaint and praise, or change them."""
    if context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"db": settings.db}}  # --db may come first.
        return

    from reviewmill.worker.store.database import read_only
    from reviewmill.worker.themes.store import listing

    with read_only(settings.db) as connection:
        rows = listing(connection)

    if as_json:
        print(json.dumps(rows, indent=2, default=str))
    elif not rows:
        say(
            "There are no themes yet. One is formed, at the end of a load, when two reviews say the same "
            "thing. For reviews that were stored without statements, run `reviewmill rescore`."
        )
    else:
        show_table(
            ["id", "kind", "theme", "reviews", "first seen", "last seen", ""],
            [
                [
                    *(row[column] for column in ("theme_id", "kind", "name")),
                    f"{row['reviews']:,}",
                    *(row[column] and row[column].date() for column in ("first_seen", "last_seen")),
                    ["yours"] * (row["origin"] == "user") + ["ignored"] * row["ignored"],
                ]
                for row in rows
            ],
        )


@themes.command()
@with_settings("db")
def rename(settings: Settings, theme: Which, name: Name) -> None:
    """Give a theme another name."""
    from reviewmill.worker.themes import editing

    with _opened(settings) as database:
        renamed = database.write(editing.rename, theme, name)
    say(f'Theme {renamed.theme_id} is now "{renamed.name}".')


@themes.command()
@with_settings("db")
def merge(settings: Settings, which: Several) -> None:
    """Make several themes one. The last takes in the others, and keeps its id and name."""
    from reviewmill.worker.themes import editing

    with _opened(settings) as database:
        *others, kept = database.write(editing.merge, which)
        say(f"Merged {', '.join(map(_titled, others))} into {_titled(kept)}, {_size(database, kept)}.")


@themes.command()
@with_settings("db")
def ignore(
    settings: Settings,
    which: Several,
    undo: Annotated[bool, typer.Option("--undo", help="Bring them back.")] = False,
) -> None:
    """Leave themes out of rankings, alerts and reports."""
    from reviewmill.worker.themes import editing

    with _opened(settings) as database:
        changed = database.write(editing.ignore, which, ignored=not undo)
    say(f"Answers now {'include' if undo else 'leave out'} {', '.join(map(_titled, changed))}.")


@themes.command()
@with_settings("db", *ANALYZER_OPTIONS)
def add(
    settings: Settings,
    name: Name,
    like: Annotated[list[str], typer.Option(metavar="SENTENCE...", help="What a customer might write.")],
    more: Annotated[list[str] | None, typer.Argument(metavar="SENTENCE", help="Further examples.")] = None,
    praise: Annotated[bool, typer.Option("--praise", help="It is a theme of praise.")] = False,
) -> None:
    """Add a theme of your own, or give a theme more examples."""
    from reviewmill.pipeline import load_pipeline
    from reviewmill.worker.themes import editing
    from reviewmill.worker.themes.updating import ThemeUpdater

    sentences = [sentence.strip() for sentence in (*like, *(more or ()))]
    if not all(any(map(str.isalpha, sentence)) and sentence.isprintable() for sentence in sentences):
        raise ReviewmillError('Each example must be a line of words, as in --like "I was charged twice".')

    with _opened(settings) as database:
        updater = ThemeUpdater(database, load_pipeline(settings))
        if not (vectors := updater.model.embed(sentences)):
            raise ReviewmillError(
                "Examples are read by the analyzer `statements`, which is switched off or has no `embed`. "
                "Use the built-in one."
            )

        updater.update()
        examples = dict(zip(sentences, vectors, strict=True))
        theme = database.write(
            editing.add, name, "praise" if praise else "complaint", examples, updater.model.space
        )
        updater.update()
        say(f"Saved {_titled(theme)}, {_size(database, theme)}.")


@themes.command()
@with_settings("db", *ANALYZER_OPTIONS)
def remove(settings: Settings, theme: Which) -> None:
    """Delete a theme that you added. Its statements go back to the others."""
    from reviewmill.pipeline import load_pipeline
    from reviewmill.worker.themes import editing
    from reviewmill.worker.themes.updating import ThemeUpdater

    with _opened(settings) as database:
        updater = ThemeUpdater(database, load_pipeline(settings))
        removed = database.write(editing.remove, theme)
        updater.regroup()
    say(f"Removed {_titled(removed)}.")


@contextmanager
def _opened(settings: Settings) -> Iterator["Database"]:
    from reviewmill.worker.store.database import open_database

    with session(), open_database(settings.db, create=False) as database:
        yield database


def _titled(theme: "Theme") -> str:
    return f'"{theme.name}" ({theme.theme_id})'


def _size(database: "Database", theme: "Theme") -> str:
    from reviewmill.worker.themes.store import count_reviews

    return f"which has {counted(database.read(count_reviews, theme.theme_id), 'review')}"
