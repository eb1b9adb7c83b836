"""Complaints and changes as a person reads them in a terminal, and as a program reads them in JSON."""

from dataclasses import asdict

from rich.text import Text

from reviewmill.cli.terminal import printable, results, say
from reviewmill.insights import wording
from reviewmill.insights.changes import Change, Comparison, NoComparison
from reviewmill.insights.evidence import Evidence, Quote
from reviewmill.insights.rankings import Entry, Ranking

QUOTES_SHOWN = 2
KIND_STYLES = {"new": "bold red", "rising": "red", "falling": "green"}


def show_ranking(ranking: Ranking) -> None:
    if not ranking.entries:
        _say(ranking.why_empty)
        return

    selection = ranking.selection
    noun = "complaints" if selection.polarity == "negative" else "praise"
    _say(f"Top {noun} in {selection.scope.counting(ranking.total_reviews)}", style="bold")

    for place, entry in enumerate(ranking.entries, start=1):
        figures = [wording.reviews(entry.reviews), wording.percent(entry.share)]
        if entry.stars_gap is not None:
            figures.append(f"{wording.stars_gap(entry.stars_gap)}*")
        results.print()
        results.print(Text.assemble(f"{place:>2}. ", (_line(entry.name), "bold"), "  ", " · ".join(figures)))
        _show_evidence(entry.evidence, selection.by)

    if any(entry.stars_gap is not None for entry in ranking.entries):
        results.print()
        _say(f"* {wording.ASSOCIATION}", style="dim")


def show_comparison(outcome: Comparison | NoComparison) -> None:
    if isinstance(outcome, NoComparison):
        _say(outcome.reason)
        return

    _say(wording.periods(outcome), style="bold")
    if not outcome.changes:
        _say(wording.NO_CHANGE)

    for change in outcome.changes:
        shift = change.shift
        results.print()
        results.print(
            Text.assemble((change.kind.upper(), KIND_STYLES[change.kind]), " ", (_line(shift.name), "bold"))
        )
        _indented(Text(f"{wording.rate(shift.now)} now, {wording.rate(shift.before)} before"))
        _indented(Text(wording.difference(shift)))
        _show_evidence(change.evidence, outcome.now.selection.by)

    for note in (*outcome.notes, *([wording.METHOD] if outcome.changes else [])):
        results.print()
        _say(note, style="dim")


def entry_json(entry: Entry, ranking: Ranking) -> dict[str, object]:
    return {
        ranking.selection.by: entry.name,
        "reviews": entry.reviews,
        "total_reviews": ranking.total_reviews,
        "share": entry.share,
        "stars_gap": None if entry.stars_gap is None else round(entry.stars_gap, 3),
        **_evidence_json(entry.evidence, ranking.selection.by),
    }


def change_json(change: Change, comparison: Comparison) -> dict[str, object]:
    shift, by = change.shift, comparison.now.selection.by
    sides = {"now": (shift.now, comparison.now), "before": (shift.before, comparison.before)}
    return {
        by: shift.name,
        "kind": change.kind,
        "new": change.kind == "new",
        **{
            side: {
                "since": period.selection.scope.since,
                "until": period.selection.scope.until,
                "reviews": rate.reviews,
                "total_reviews": rate.total,
                "rate": rate.share,
            }
            for side, (rate, period) in sides.items()
        },
        "difference": shift.difference,
        "interval": shift.interval,
        "q_value": shift.q_value,
        **_evidence_json(change.evidence, by),
    }


def _evidence_json(evidence: Evidence, by: str) -> dict[str, object]:
    return {key: value for key, value in asdict(evidence).items() if key != "aspects" or by == "topic"}


def _show_evidence(evidence: Evidence, by: str) -> None:
    if by == "topic":
        _indented(Text.assemble(("about: ", "dim"), _line(", ".join(evidence.aspects))))
    if evidence.opinions:
        _indented(Text.assemble(("they say: ", "dim"), _line(", ".join(evidence.opinions))))
    for quote in evidence.quotes[:QUOTES_SHOWN]:
        _indented(_quotation(quote))


def _quotation(quote: Quote) -> Text:
    text = Text(_line(quote.text))
    text.stylize("underline", quote.start, quote.end)
    return Text.assemble("“", text, "” ", (_line(wording.origin(quote)), "dim"))


def _line(text: str) -> str:
    """Users' text on one line, with its length unchanged."""
    return printable(text).replace("\n", " ").replace("\t", " ")


def _indented(text: Text) -> None:
    for line in text.wrap(results, max(results.width - 4, 20)):
        line.rstrip()
        results.print("    ", line, sep="", soft_wrap=True)


def _say(text: str, style: str | None = None) -> None:
    say(_line(text), style)
