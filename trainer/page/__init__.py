"""A run's HTML page, with no scripts and no outside requests."""

from reviewmill.pages import templates_in
from reviewmill.trainer.outcome import Outcome
from reviewmill.trainer.page import curves, data, errors
from reviewmill.trainer.tables import score_rows


def render_page(outcome: Outcome) -> str:
    templates = templates_in(__name__)
    examples = [example for part in outcome.parts for example in part.teaching(outcome.tasks)]
    clouds = data.clouds(examples, outcome.tasks)
    return templates.get_template("page.html").render(
        outcome=outcome,
        scores={file: score_rows(measures) for file, measures in outcome.scores.items()},
        charts=curves.charts(outcome),
        spreads=data.spreads(examples, outcome.tasks),
        clouds=clouds,
        confusions=errors.confusions(outcome.all_answers),
        mistakes=errors.worst_mistakes(outcome.all_answers, clouds),
    )
