"""The commands that answer questions: `complaints`, `changes` and `report`."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from reviewmill.cli import query
from reviewmill.cli.options import AsJson, with_settings
from reviewmill.cli.terminal import printable, warn
from reviewmill.errors import ExitStatus, ReviewmillError
from reviewmill.settings import Settings

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from reviewmill.cli.answer_formats import Line
    from reviewmill.insights.scope import Scope

commands = typer.Typer()
commands.add_typer(query.commands)

DAY = ["%Y-%m-%d"]

Source = Annotated[str | None, typer.Option(help="Only reviews from this source. Default: all.")]
Product = Annotated[str | None, typer.Option(help="Only reviews of this product.")]
Since = Annotated[datetime | None, typer.Option(formats=DAY, metavar="YYYY-MM-DD", help="The first day.")]
Until = Annotated[datetime | None, typer.Option(formats=DAY, metavar="YYYY-MM-DD", help="The last day.")]
By = Annotated[str, typer.Option(metavar="theme|aspect|topic|ANALYZER", help="What to group the reviews by.")]
Limit = Annotated[int, typer.Option(min=1, help="How many to show.")]
Days = Annotated[
    int | None,
    typer.Option(min=1, help="The length of the latest period. Default: 7, or more if it is sparse."),
]
BaselineDays = Annotated[
    int | None, typer.Option(min=1, help="How many earlier days to compare it with. Default: 28, or more.")
]
Markdown = Annotated[bool, typer.Option("--markdown", help="Print Markdown, for mail or chat.")]
Unmasked = Annotated[bool, typer.Option("--unmasked", help="Show email addresses and phone numbers.")]


@commands.command()
@with_settings("db")
def complaints(
    settings: Settings,
    praise: Annotated[bool, typer.Option("--praise", help="Rank what is praised instead.")] = False,
    requests: Annotated[bool, typer.Option("--requests", help="Rank requests alone.")] = False,
    by: By = "theme",
    sort: Annotated[
        Literal["cost", "reviews"] | None,
        typer.Option(
            help="Rank by the stars lost, or by reviews. Default: cost, but reviews for aspects and topics."
        ),
    ] = None,
    source: Source = None,
    product: Product = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = 10,
    as_json: AsJson = False,
    markdown: Markdown = False,
    unmasked: Unmasked = False,
) -> None:
    """Rank what customers complain about, with what to fix first at the top."""
    from reviewmill.cli.answer_formats import entry_json, ranking_lines
    from reviewmill.insights.groupings import Wanted, select
    from reviewmill.insights.rankings import rank

    _at_most_one(praise=praise, requests=requests)
    _at_most_one(json=as_json, markdown=markdown)
    wanted: Wanted = "praise" if praise else "requests" if requests else "complaints"
    scope = _scope(source, product, since, until)
    with _snapshot(settings, scope) as connection:
        selection = select(connection, scope, by, wanted, masked=not unmasked)
        ranking = rank(selection, limit, sort)

    items = [entry_json(entry, selection) for entry in ranking.entries] if as_json else None
    _print(ranking_lines(ranking), items, markdown=markdown)


@commands.command()
@with_settings("db")
def changes(
    settings: Settings,
    by: By = "theme",
    source: Source = None,
    product: Product = None,
    until: Until = None,
    days: Days = None,
    baseline_days: BaselineDays = None,
    limit: Limit = 20,
    alert: Annotated[
        bool,
        typer.Option(
            "--alert", help="Exit with 4 if something got worse, and with 1 if nothing can be compared."
        ),
    ] = False,
    as_json: AsJson = False,
    markdown: Markdown = False,
    unmasked: Unmasked = False,
) -> None:
    """Show which complaints rose or fell. The latest period ends with the newest review."""
    from reviewmill.cli.answer_formats import change_json, comparison_lines
    from reviewmill.insights.changes import compare
    from reviewmill.insights.groupings import select

    _at_most_one(json=as_json, markdown=markdown)
    scope = _scope(source, product, None, until)
    with _snapshot(settings, scope) as connection:
        selection = select(connection, scope, by, masked=not unmasked)
        comparison = compare(selection, days, baseline_days, limit)

    items = [change_json(change, comparison, selection) for change in comparison.changes] if as_json else None
    _print(comparison_lines(comparison, selection), items, markdown=markdown)
    if alert and (comparison.worse or comparison.obstacle):
        raise typer.Exit(ExitStatus.GOT_WORSE if comparison.worse else ExitStatus.REFUSED)


@commands.command()
@with_settings("db")
def report(
    settings: Settings,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")] = Path("report.html"),
    by: By = "theme",
    source: Source = None,
    product: Product = None,
    since: Since = None,
    until: Until = None,
    days: Days = None,
    baseline_days: BaselineDays = None,
    unmasked: Unmasked = False,
) -> None:
    """Write the answers as one self-contained HTML page."""
    from reviewmill.insights.groupings import select
    from reviewmill.insights.report import render_report

    if out.is_file() and out.stat().st_size and out.suffix.lower() not in (".html", ".htm"):
        raise ReviewmillError(f"{out} exists and is not an .html file. Give --out another name.")

    scope = _scope(source, product, since, until)
    with _snapshot(settings, scope) as connection:
        page = render_report(select(connection, scope, by, masked=not unmasked), days, baseline_days)

    try:
        out.write_text(printable(page), encoding="utf-8")
    except OSError as error:
        raise ReviewmillError(f"Cannot write {out}: {error.strerror}. Give --out another path.") from None
    warn(f"Wrote {out}")


def _at_most_one(**flags: bool) -> None:
    if all(flags.values()):
        raise typer.BadParameter(f"give {' or '.join(f'--{flag}' for flag in flags)}, not both.")


def _scope(
    source: str | None, product: str | None, since: datetime | None, until: datetime | None
) -> "Scope":
    from reviewmill.insights.scope import Scope

    return Scope(source, product, since.date() if since else None, until.date() if until else None)


@contextmanager
def _snapshot(settings: Settings, scope: "Scope") -> Iterator["Connection"]:
    from reviewmill.insights.scope import check_scope
    from reviewmill.worker.store.database import read_only
    from reviewmill.worker.store.dialects import dialect_of

    with read_only(settings.db) as connection:
        dialect_of(connection).begin_snapshot(connection)
        check_scope(connection, scope)
        yield connection


def _print(lines: Iterable["Line"], items: list[dict[str, object]] | None, *, markdown: bool) -> None:
    from reviewmill.cli.answer_formats import as_markdown, show

    if items is not None:
        for line in lines:
            if line.role == "remark":
                warn(line.text.plain)
        print(json.dumps(items, indent=2, default=str))
    elif markdown:
        print(as_markdown(lines))
    else:
        show(lines)
