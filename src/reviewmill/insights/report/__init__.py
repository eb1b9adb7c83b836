"""The report: one HTML page with no scripts and no outside requests."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import partial

from markupsafe import Markup, escape

from reviewmill.insights import wording
from reviewmill.insights.changes import compare
from reviewmill.insights.evidence import excerpts, shown
from reviewmill.insights.groupings import AnalyzerLabels, Selection, Themes, select
from reviewmill.insights.rankings import Ranking, rank
from reviewmill.insights.report.overview import compare_products, recent_loads, summarise
from reviewmill.insights.report.timeline import timeline_of
from reviewmill.pages import templates_in

# Together with the number of products, these bound the page's size.
COMPLAINTS = 80
CHANGES = 8
SIDE_ENTRIES = 8
EXCERPTS = 10

_PROSE = re.compile(rf"{wording.COMMAND}|\b\d{{4}}-\d\d-\d\d\b")


def render_report(selection: Selection, days: int | None, baseline_days: int | None) -> str:
    corpus, grouping = selection.corpus, selection.grouping
    templates = templates_in(__name__)
    templates.globals |= {"say": wording, "excerpts": partial(excerpts, limit=EXCERPTS)}
    templates.filters |= {"number": "{:,}".format, "prose": _prose, "shown": partial(shown, selection)}

    # The period to compare with may lie before --since.
    history = selection
    if corpus.scope.since and corpus.coverage.stored:
        history = select(
            selection.connection, replace(corpus.scope, since=None), grouping.by, masked=selection.masked
        )

    return templates.get_template("page.html").render(
        selection=selection,
        history=history,
        made_at=datetime.now(UTC),
        summary=summarise(corpus),
        comparison=compare(history, days, baseline_days, limit=CHANGES),
        complaints=rank(selection, COMPLAINTS),
        requests=_wishes(selection) if isinstance(grouping, Themes) else None,
        praise=None if isinstance(grouping, AnalyzerLabels) else rank(selection.of("praise"), SIDE_ENTRIES),
        timeline=timeline_of(selection),
        products=compare_products(selection),
        loads=recent_loads(selection.connection, corpus.scope),
    )


def _wishes(selection: Selection) -> Ranking:
    """Any large theme has a few statements put as requests, which do not make it a wish."""
    ranking = rank(selection.of("requests"), 2 * SIDE_ENTRIES)
    sizes = dict(zip(selection.labels.names, selection.labels.counts(selection.corpus.read), strict=True))
    return replace(
        ranking,
        entries=[each for each in ranking.entries if 3 * each.reviews > sizes[each.name]][:SIDE_ENTRIES],
    )


def _prose(text: object) -> Markup:
    """A shared phrase as HTML: its commands as code, and its dates in words that stay together."""

    def marked(found: re.Match[str]) -> str:
        if found["command"]:
            return f"<code>{found[0].strip('`')}</code>"
        try:
            day = date.fromisoformat(found[0])
        except ValueError:
            return found[0]
        return f'<time datetime="{day}">{day.day} {day:%b} {day.year}</time>'

    return Markup(_PROSE.sub(marked, str(escape(text))))
