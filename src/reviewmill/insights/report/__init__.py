"""The report: one HTML page with no scripts and no outside requests."""

from dataclasses import replace
from datetime import UTC, datetime

import sqlalchemy as sa

from reviewmill.insights import wording
from reviewmill.insights.changes import compare
from reviewmill.insights.counts import Selection
from reviewmill.insights.rankings import rank
from reviewmill.insights.report.examples import example_reviews
from reviewmill.insights.report.overview import compare_products, recent_loads, summarise
from reviewmill.insights.report.timeline import sentiment_over_time
from reviewmill.pages import templates_in

ENTRIES = 6


def render_report(connection: sa.Connection, selection: Selection, days: int, baseline_days: int) -> str:
    scope = selection.scope
    templates = templates_in(__name__)
    templates.globals["say"] = wording
    templates.filters["number"] = "{:,}".format

    return templates.get_template("page.html").render(
        selection=selection,
        made_at=datetime.now(UTC),
        summary=summarise(connection, scope),
        comparison=compare(connection, selection, days, baseline_days, limit=ENTRIES),
        complaints=rank(connection, selection, ENTRIES),
        praise=rank(connection, replace(selection, polarity="positive"), ENTRIES),
        timeline=sentiment_over_time(connection, scope),
        products=compare_products(connection, selection),
        examples=example_reviews(connection, scope),
        loads=recent_loads(connection, scope),
    )
