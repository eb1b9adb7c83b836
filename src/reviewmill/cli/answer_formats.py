"""Complaints and changes as a person reads them, in a terminal or in Markdown, and as JSON."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Literal, NamedTuple

from rich.text import Text

from reviewmill.cli.terminal import printable, results
from reviewmill.insights import wording
from reviewmill.insights.changes import Change, Comparison, Period
from reviewmill.insights.evidence import Evidence, Quote, shown
from reviewmill.insights.groupings import Selection, Terms, Themes
from reviewmill.insights.rankings import Entry, Ranking
from reviewmill.insights.significance import Rate

QUOTES_SHOWN = 2
KIND_STYLES = {"new": "bold red", "rising": "bold red", "falling": "bold green"}

# What would make markup, a link or a mention, other than a command that we name.
_MARKUP = re.compile(rf"{wording.COMMAND}|[\\`*_\[\]<>|~&#@$]|:(?=\S)|(?<=www)\.", re.IGNORECASE)


Role = Literal["heading", "remark", "note", "item", "detail", "quote"]
"""Remarks qualify the whole answer, and go to stderr beside JSON. Notes only explain it."""


class Line(NamedTuple):
    role: Role
    text: Text


def ranking_lines(ranking: Ranking) -> Iterator[Line]:
    selection = ranking.selection
    if ranking.entries:
        basis = "the stars that they cost" if ranking.order == "cost" else "number of reviews"
        yield _line("heading", f"Top {selection.grouping.wanted}, by {basis}")
    yield from _coverage(selection)
    if not ranking.entries and selection.corpus.coverage.stored:
        yield _line("remark", wording.why_empty(selection))

    for place, entry in enumerate(ranking.entries, start=1):
        figures = [wording.size(entry, selection.corpus.coverage)]
        if entry.cost:
            figures.append(wording.cost(entry, ranking))
        if entry.evidence.nature and selection.grouping.wanted == "complaints":
            figures.append(wording.NATURES[entry.evidence.nature])
        name = (f"{place}. {shown(selection, entry.name)}", "bold")
        yield _line("item", name, ": ", " · ".join(figures))

        if entry.trend and entry.trend.is_clear:
            yield _line("detail", wording.trend(entry.trend))
        if entry.products:
            products = ", ".join(f"{name} ({count:,})" for name, count in entry.products)
            yield _line("detail", ("products: ", "dim"), products)
        yield from _evidence(entry.evidence, selection)

    if ranking.entries and ranking.unexplained:
        yield _line("note", wording.unexplained(ranking))
    if ranking.unlisted:
        yield _line("note", wording.unlisted(ranking.unlisted, selection.grouping.noun))
    if any(entry.cost for entry in ranking.entries):
        yield _line("note", wording.COST)


def comparison_lines(comparison: Comparison, selection: Selection) -> Iterator[Line]:
    if comparison.periods:
        yield _line("heading", f"Changes from {wording.periods(comparison)}")
    yield from _coverage(selection)
    yield from (_line("remark", caution) for caution in comparison.cautions)
    if comparison.obstacle and selection.corpus.coverage.stored:
        yield _line("remark", comparison.obstacle)
    if comparison.periods and not comparison.changes:
        yield _line("item", wording.no_change(comparison))

    for change in comparison.changes:
        shift = change.shift
        kind = (change.kind.upper(), KIND_STYLES[change.kind])
        yield _line("item", kind, " ", (shown(selection, shift.name), "bold"))
        if change.is_overall:
            yield _line("detail", wording.overall(change, comparison))
        yield _line("detail", f"{wording.rate(shift.now)} now, {wording.rate(shift.before)} before")
        yield _line("detail", wording.difference(shift))
        yield from _evidence(change.evidence, selection)

    if comparison.unlisted:
        yield _line("remark", wording.unlisted(comparison.unlisted, "change"))
    if comparison.changes:
        yield _line("note", wording.METHOD)


def show(lines: Iterable[Line]) -> None:
    is_below_item = False
    for role, text in lines:
        if role == "item" or (is_below_item and role in ("remark", "note")):
            results.print()
        is_below_item = role in ("item", "detail", "quote")

        if role in ("detail", "quote"):
            for part in text.wrap(results, max(results.width - 4, 20)):
                part.rstrip()
                results.print("    ", part, sep="", soft_wrap=True)
        else:
            results.print(text, style={"heading": "bold", "note": "dim"}.get(role), soft_wrap=True)


def as_markdown(lines: Iterable[Line]) -> str:
    """Users' text is escaped, so that it can make no link, image or mention."""
    blocks: list[str] = []
    for role, text in lines:
        marked = "".join(_markdown(text))
        if role == "detail" and blocks[-1].startswith("- "):
            blocks[-1] += f"\n- {marked}"
        else:
            blocks.append({"heading": "## ", "detail": "- ", "quote": "> "}.get(role, "") + marked)
    return "\n\n".join(blocks)


def entry_json(entry: Entry, selection: Selection) -> dict[str, object]:
    cost, trend = entry.cost, entry.trend
    return _named(entry.name, selection) | {
        "reviews": entry.reviews,
        "total_reviews": selection.corpus.coverage.read,
        "share": entry.share,
        "stars_cost": cost and round(cost.stars, 5),
        "stars_cost_interval": cost and [round(end, 5) for end in cost.interval],
        "stars_gap": None if entry.stars_gap is None else round(entry.stars_gap, 3),
        "trend": trend
        and {**asdict(trend), "now": _rate_json(trend.now), "before": _rate_json(trend.before)},
        "products": [{"product_id": name, "reviews": count} for name, count in entry.products],
        **_evidence_json(entry.evidence, selection),
    }


def change_json(change: Change, comparison: Comparison, selection: Selection) -> dict[str, object]:
    assert comparison.periods
    shift, (now, before) = change.shift, comparison.periods

    def side(rate: Rate, period: Period) -> dict[str, object]:
        return {"since": period.since, "until": period.until, **_rate_json(rate)}

    return ({selection.grouping.by: shift.name} if change.is_overall else _named(shift.name, selection)) | {
        "kind": change.kind,
        "new": change.kind == "new",
        "now": side(shift.now, now),
        "before": side(shift.before, before),
        "difference": shift.difference,
        "interval": shift.interval,
        "q_value": shift.q_value,
        **_evidence_json(change.evidence, selection),
    }


def _named(name: str, selection: Selection) -> dict[str, object]:
    grouping = selection.grouping
    ids = {"theme_id": grouping.id_of(name)} if isinstance(grouping, Themes) else {}
    return {grouping.by: shown(selection, name), **ids}


def _rate_json(rate: Rate) -> dict[str, object]:
    return {"reviews": rate.reviews, "total_reviews": rate.total, "rate": rate.share}


def _evidence_json(evidence: Evidence, selection: Selection) -> dict[str, object]:
    by = selection.grouping.by
    wanted = {
        "aspects": by == "topic",
        "opinions": isinstance(selection.grouping, Terms),
        "nature": by == "theme",
    }
    return {key: value for key, value in asdict(evidence).items() if wanted.get(key, True)}


def _coverage(selection: Selection) -> Iterator[Line]:
    corpus = selection.corpus
    for remark in (
        wording.coverage(selection),
        *wording.languages(selection),
        *wording.misdated(corpus.coverage),
        *wording.staleness(corpus),
    ):
        yield _line("remark", remark)


def _evidence(evidence: Evidence, selection: Selection) -> Iterator[Line]:
    if evidence.aspects and selection.grouping.by == "topic":
        yield _line("detail", ("about: ", "dim"), ", ".join(evidence.aspects))
    if evidence.opinions:
        yield _line("detail", ("they say: ", "dim"), ", ".join(evidence.opinions))
    yield from map(_quotation, evidence.quotes[:QUOTES_SHOWN])


def _quotation(quote: Quote) -> Line:
    return _line(
        "quote",
        "“" + "…" * quote.cut_before + quote.text[: quote.start],
        (quote.text[quote.start : quote.end], "underline"),
        quote.text[quote.end :] + "…" * quote.cut_after + "” ",
        (", ".join(wording.origin(quote)), "dim"),
    )


def _line(role: Role, *parts: str | tuple[str, str]) -> Line:
    text = Text()
    for part in parts:
        words, style = (part, None) if isinstance(part, str) else part
        text.append(re.sub(r"\s", " ", printable(words)), style)
    return Line(role, text)


def _markdown(text: Text) -> Iterator[str]:
    def escaped(words: str) -> str:
        return _MARKUP.sub(lambda found: found["command"] or f"\\{found[0]}", words)

    place = 0
    for start, end, style in text.spans:
        if style != "dim" and (words := text.plain[start:end]) == words.strip():
            yield f"{escaped(text.plain[place:start])}**{escaped(words)}**"
            place = end
    yield escaped(text.plain[place:])
