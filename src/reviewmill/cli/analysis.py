"""The commands that need no database: `analyze` and `plugins`."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table
from rich.text import Text

from reviewmill.cli.options import ANALYZER_OPTIONS, with_settings
from reviewmill.cli.terminal import printable, progress, results
from reviewmill.columns import HEADLINE_ANALYZERS, MENTION_ANALYZERS
from reviewmill.errors import ExitStatus, ReviewmillError
from reviewmill.settings import Settings

if TYPE_CHECKING:
    from reviewmill.api import Result
    from reviewmill.pipeline import Pipeline, Plugin

commands = typer.Typer()

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_STYLES: dict[str | None, str] = {"positive": "bold green", "negative": "bold red"}


@commands.command()
@with_settings(*ANALYZER_OPTIONS)
def analyze(
    settings: Settings,
    text: Annotated[str, typer.Argument(help="The review, or - to read it from stdin.")],
    aspect: Annotated[
        list[str] | None, typer.Option(help="A term to judge, in place of those that the model would pick.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score one text, and show its aspects in place. No database is used."""
    from reviewmill.api import score

    [result] = score(_read_stdin() if text == "-" else text, settings, aspects=aspect or ())
    if as_json:
        print(json.dumps(result.to_dict(), indent=2))
    else:
        _show_result(result)

    if aspect and result.status == "scored":
        _show_absent(aspect, result)
    if result.status == "failed":
        raise typer.Exit(ExitStatus.DONE_WITH_PROBLEMS)


@commands.command()
@with_settings("plugin", "disable", "checkpoint")
def plugins(settings: Settings, as_json: AsJson = False) -> None:
    """List the analyzers and dump formats, what each analyzer needs, and any plugin that failed to load."""
    from reviewmill.pipeline import assemble, discover, require_loaded

    found = discover(settings)
    pipeline = None
    try:
        require_loaded(found, settings)
        pipeline = assemble(found, settings)
    finally:
        # Shown even when the plugins cannot run together, which is when the list is needed most.
        listing = _listing(found, pipeline, settings)
        if as_json:
            print(json.dumps(listing, indent=2))
        else:
            _show_listing(listing)


def _read_stdin() -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ReviewmillError(f"The text on stdin is not UTF-8 ({error.reason}). Convert it first.") from None


def _show_result(result: "Result") -> None:
    from reviewmill.api.highlighting import SIGNS, pieces, verdict

    marked = Text()
    for text, mention in pieces(result):
        shown = f"[{text}]{SIGNS.get(mention.polarity, '')}" if mention else text
        marked.append(printable(shown), _STYLES.get(mention.polarity, "bold") if mention else None)
    for line in (marked, Text(printable(verdict(result)), "bold")):
        if line:
            results.print(line, soft_wrap=True)

    _show_table(
        ("term", "polarity", "score", "confidence", "opinion", "topic"),
        [(m.term, m.polarity, m.score, m.confidence, m.opinion, m.topic) for m in result.aspects],
    )
    _show_table(
        ("analyzer", "label", "value", "confidence", "text", "data"),
        [
            (
                row.analyzer,
                row.label,
                row.value,
                row.confidence,
                None if row.start_char is None else result.text[row.start_char : row.end_char],
                None if row.data is None else json.dumps(row.data, ensure_ascii=False),
            )
            for row in result.findings
            if row.analyzer not in HEADLINE_ANALYZERS | MENTION_ANALYZERS
        ],
    )


def _show_absent(terms: Sequence[str], result: "Result") -> None:
    from reviewmill.plugins.aspect_names import aspect_name

    mentioned = {mention.aspect for mention in result.aspects}
    if absent := [term for term in terms if aspect_name(term) not in mentioned]:
        progress.print(printable(f"Not mentioned in the text, so not judged: {', '.join(absent)}"))


def _listing(found: Sequence["Plugin"], pipeline: "Pipeline | None", settings: Settings) -> dict[str, Any]:
    analyzers = []
    for plugin in found:
        for analyzer in (registration.analyzer for registration in plugin.analyzers):
            is_on = pipeline is not None and pipeline.analyzers.get(analyzer.name) is analyzer
            is_off = analyzer.name in settings.disable or plugin.name in settings.disable
            analyzers.append(
                {
                    "analyzer": analyzer.name,
                    "state": "on" if is_on else "off" if is_off else "replaced" if pipeline else "loaded",
                    "version": pipeline.versions[analyzer.name] if pipeline and is_on else analyzer.version,
                    "needs": list(analyzer.needs),
                    "uses": list(analyzer.uses),
                    "from": plugin.origin,
                }
            )

    return {
        "analyzers": analyzers,
        "formats": [
            {"formats": [form.name for form in plugin.formats], "from": plugin.origin}
            for plugin in found
            if plugin.formats and plugin.name not in settings.disable
        ],
        "failed": [
            {"plugin": plugin.name, "state": "failed to load", "from": plugin.origin, "error": plugin.error}
            for plugin in found
            if plugin.error
        ],
    }


def _show_listing(listing: dict[str, Any]) -> None:
    for rows in filter(None, listing.values()):
        _show_table(list(rows[0]), [list(row.values()) for row in rows])


def _show_table(headings: Sequence[str], rows: Sequence[Iterable[object]]) -> None:
    """Print the columns that have something in them."""
    cells = [[_cell(value) for value in row] for row in rows]
    kept = [place for place in range(len(headings)) if any(row[place] for row in cells)]
    if not kept:
        return

    table = Table(box=None, pad_edge=False)
    for place in kept:
        table.add_column(headings[place], overflow="fold")
    for row in cells:
        table.add_row(*(Text(row[place]) for place in kept))
    results.print()
    results.print(table)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.2f}"
    if isinstance(value, list):
        value = ", ".join(value)
    return "" if value is None else printable(str(value))
