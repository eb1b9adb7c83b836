"""A run's HTML page, with no scripts and no outside requests."""

from reviewmill.pages import templates_in
from reviewmill.trainer.evaluation.metrics import score_rows
from reviewmill.trainer.report import curves, distributions, errors
from reviewmill.trainer.report.outcome import Outcome


def render_page(outcome: Outcome) -> str:
    templates = templates_in("reviewmill.trainer.report")
    examples = [example for part in outcome.parts for example in part.labelled_for(outcome.tasks)]
    clouds = distributions.clouds(examples, outcome.tasks)
    return templates.get_template("page.html").render(
        outcome=outcome,
        scores={file: score_rows(measures) for file, measures in outcome.scores.items()},
        charts=curves.charts(outcome),
        spreads=distributions.spreads(examples, outcome.tasks),
        clouds=clouds,
        confusions=errors.confusions(outcome.all_predictions),
        mistakes=errors.worst_mistakes(outcome.all_predictions, clouds),
    )
