"""The `analyze` command."""

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from reviewmill.cli.options import ANALYZER_OPTIONS, AsJson, with_settings
from reviewmill.cli.terminal import printable, results, show_table, warn
from reviewmill.columns import HEADLINE_ANALYZERS, MENTION_ANALYZERS
from reviewmill.contract import Review
from reviewmill.errors import ExitStatus, ReviewmillError
from reviewmill.marking import pieces
from reviewmill.settings import Settings

if TYPE_CHECKING:
    from reviewmill.api import Result

commands = typer.Typer()

_STYLES: dict[str | None, str] = {"positive": "bold green", "negative": "bold red"}


@commands.command()
@with_settings(*ANALYZER_OPTIONS)
def analyze(
    settings: Settings,
    text: Annotated[str, typer.Argument(help="The review, or - to read it from stdin.")],
    title: Annotated[str | None, typer.Option(help="The review's title.")] = None,
    aspect: Annotated[
        list[str] | None, typer.Option(help="A term to judge, in place of those that the model would pick.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score one text, and show its statements and aspects. No database is used."""
    from reviewmill.api import score

    review = Review(_read_stdin() if text == "-" else text, title=title)
    [result] = score(review, settings, aspects=aspect or ())
    if as_json:
        print(json.dumps(result.to_dict(), indent=2))
    else:
        _show_result(result)

    if aspect and result.status == "scored":
        _show_absent(aspect, result)
    if result.status == "failed":
        raise typer.Exit(ExitStatus.DONE_WITH_PROBLEMS)


def _read_stdin() -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ReviewmillError(f"The text on stdin is not UTF-8 ({error.reason}). Convert it first.") from None


def _show_result(result: "Result") -> None:
    from reviewmill.api.results import SIGNS, verdict

    marked = Text()
    for text, mention in pieces(result.text, result.aspects):
        shown = f"[{text}]{SIGNS.get(mention.polarity, '')}" if mention else text
        marked.append(printable(shown), _STYLES.get(mention.polarity, "bold") if mention else None)
    for line in (marked, Text(printable(verdict(result)), "bold")):
        if line:
            results.print(line, soft_wrap=True)

    show_table(
        ("kind", "statement", "confidence"), [(s.kind, s.quote, s.confidence) for s in result.statements]
    )
    show_table(
        ("term", "polarity", "score", "confidence", "opinion", "topic"),
        [(m.term, m.polarity, m.score, m.confidence, m.opinion, m.topic) for m in result.aspects],
    )
    fields = Review(result.text, title=result.title).field
    show_table(
        ("analyzer", "label", "value", "confidence", "text", "data"),
        [
            (
                row.analyzer,
                row.label,
                row.value,
                row.confidence,
                None if row.start_char is None else fields(row.field)[row.start_char : row.end_char],
                None if row.data is None else json.dumps(row.data, ensure_ascii=False),
            )
            for row in result.findings
            if row.analyzer not in HEADLINE_ANALYZERS | MENTION_ANALYZERS | {"statements"}
        ],
    )


def _show_absent(terms: Sequence[str], result: "Result") -> None:
    from reviewmill.plugins.aspect_names import aspect_name

    mentioned = {mention.aspect for mention in result.aspects}
    if absent := [term for term in terms if aspect_name(term, result.language) not in mentioned]:
        warn(f"Not mentioned in the text, so not judged: {', '.join(absent)}")
