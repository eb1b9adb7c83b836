"""The `reviewmill` command. Each command imports what it needs when it runs, to keep start-up short."""

import sys

import typer

from reviewmill.cli import analysis, answers, operation, plugins, training
from reviewmill.cli.terminal import printable
from reviewmill.errors import ExitStatus, ReviewmillError

app = typer.Typer(
    help="Turn dumps of customer reviews into stars and per-aspect sentiment in SQL.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (operation, answers, analysis, plugins, training):
    app.add_typer(group.commands)


def main() -> None:
    try:
        app()
    except ReviewmillError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(ExitStatus.REFUSED)
