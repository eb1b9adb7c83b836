"""The commands that answer questions: `complaints`, `changes` and `report`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from reviewmill.cli import query
from reviewmill.cli.options import AsJson, with_settings
from reviewmill.cli.terminal import printable, warn
from reviewmill.errors import ReviewmillError
from reviewmill.settings import Settings

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from reviewmill.insights.scope import Scope

commands = typer.Typer()
commands.add_typer(query.commands)

DAY = ["%Y-%m-%d"]

Source = Annotated[str | None, typer.Option(help="Only reviews from this source. Default: all.")]
Product = Annotated[str | None, typer.Option(help="Only reviews of this product.")]
Since = Annotated[datetime | None, typer.Option(formats=DAY, metavar="YYYY-MM-DD", help="The first day.")]
Until = Annotated[datetime | None, typer.Option(formats=DAY, metavar="YYYY-MM-DD", help="The last day.")]
By = Annotated[Literal["aspect", "topic"], typer.Option(help="What to group the terms by.")]
Limit = Annotated[int, typer.Option(min=1, help="How many to show.")]
Days = Annotated[int, typer.Option(min=1, help="The length of the latest period.")]
BaselineDays = Annotated[int, typer.Option(min=1, help="How many earlier days to compare it with.")]


@commands.command()
@with_settings("db")
def complaints(
    settings: Settings,
    praise: Annotated[bool, typer.Option("--praise", help="Rank what is praised instead.")] = False,
    by: By = "aspect",
    source: Source = None,
    product: Product = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = 10,
    as_json: AsJson = False,
) -> None:
    """Rank what customers complain about, with quotes."""
    from reviewmill.cli.answer_formats import entry_json, show_ranking
    from reviewmill.insights.counts import Selection
    from reviewmill.insights.rankings import rank

    scope = _scope(source, product, since, until)
    with _snapshot(settings, scope) as connection:
        ranking = rank(connection, Selection(scope, by, "positive" if praise else "negative"), limit)

    if not as_json:
        show_ranking(ranking)
        return
    if not ranking.entries:
        warn(ranking.why_empty)
    _print_json([entry_json(entry, ranking) for entry in ranking.entries])


@commands.command()
@with_settings("db")
def changes(
    settings: Settings,
    by: By = "aspect",
    source: Source = None,
    product: Product = None,
    until: Until = None,
    days: Days = 7,
    baseline_days: BaselineDays = 28,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """Show which complaints rose or fell. The latest period ends with the newest review."""
    from reviewmill.cli.answer_formats import change_json, show_comparison
    from reviewmill.insights.changes import NoComparison, compare
    from reviewmill.insights.counts import Selection

    scope = _scope(source, product, None, until)
    with _snapshot(settings, scope) as connection:
        outcome = compare(connection, Selection(scope, by), days, baseline_days, limit)

    if not as_json:
        show_comparison(outcome)
    elif isinstance(outcome, NoComparison):
        warn(outcome.reason)
        _print_json([])
    else:
        for note in outcome.notes:
            warn(note)
        _print_json([change_json(change, outcome) for change in outcome.changes])


@commands.command()
@with_settings("db")
def report(
    settings: Settings,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")] = Path("report.html"),
    by: By = "aspect",
    source: Source = None,
    product: Product = None,
    since: Since = None,
    until: Until = None,
    days: Days = 7,
    baseline_days: BaselineDays = 28,
) -> None:
    """Write the answers as one self-contained HTML page."""
    from reviewmill.insights.counts import Selection
    from reviewmill.insights.report import render_report

    if out.is_file() and out.stat().st_size and out.suffix.lower() not in (".html", ".htm"):
        raise ReviewmillError(f"{out} exists and is not an .html file. Give --out another name.")

    scope = _scope(source, product, since, until)
    with _snapshot(settings, scope) as connection:
        page = render_report(connection, Selection(scope, by), days, baseline_days)

    try:
        out.write_text(printable(page), encoding="utf-8")
    except OSError as error:
        raise ReviewmillError(f"Cannot write {out}: {error.strerror}. Give --out another path.") from None
    warn(f"Wrote {out}")


def _scope(
    source: str | None, product: str | None, since: datetime | None, until: datetime | None
) -> "Scope":
    from reviewmill.insights.scope import Scope

    return Scope(source, product, since.date() if since else None, until.date() if until else None)


@contextmanager
def _snapshot(settings: Settings, scope: "Scope") -> Iterator["Connection"]:
    from sqlalchemy.exc import DBAPIError

    from reviewmill.insights.scope import check_scope
    from reviewmill.worker.store.database import read_only
    from reviewmill.worker.store.dialects import dialect_of

    try:
        with read_only(settings.db) as connection:
            dialect_of(connection).begin_snapshot(connection)
            check_scope(connection, scope)
            yield connection
    except DBAPIError as error:
        cause = str(error.orig).partition("\n")[0].rstrip(".")
        raise ReviewmillError(f"The database could not answer: {cause}. Check --db, and retry.") from None


def _print_json(items: list[dict[str, object]]) -> None:
    print(json.dumps(items, indent=2, default=str))
