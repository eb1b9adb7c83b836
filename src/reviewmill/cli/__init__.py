"""The `reviewmill` command. Each command imports what it needs when it runs, to keep start-up short."""

import gc
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from reviewmill.cli import analysis, answers, plugins, themes, training
from reviewmill.cli.etl import operation
from reviewmill.cli.terminal import escape_what_stdout_lacks, printable
from reviewmill.errors import ExitStatus, ReviewmillError

app = typer.Typer(
    help="Turn dumps of customer reviews into themes, stars and per-aspect sentiment in SQL.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 110},
)
for group in (operation, answers, themes, analysis, plugins, training):
    app.add_typer(group.commands)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"reviewmill {version('reviewmill')}")
        raise typer.Exit


@app.callback()
def _common_options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the release.")] = False,
) -> None:
    pass


def main() -> None:
    escape_what_stdout_lacks()
    try:
        app()
    except ReviewmillError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(ExitStatus.REFUSED)
    finally:
        gc.freeze()  # Or the interpreter spends a third of a second taking its modules apart.
