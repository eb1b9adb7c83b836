"""Measuring analyzers against labelled examples. A review that is skipped counts as wrong."""

from collections.abc import Collection, Sequence

from reviewmill.pipeline import Pipeline
from reviewmill.trainer.data.examples import Example
from reviewmill.trainer.evaluation.metrics import Scores
from reviewmill.trainer.evaluation.predictions import Prediction, predict
from reviewmill.trainer.tasks import TASKS


def predict_labelled(
    pipeline: Pipeline, examples: Sequence[Example], tasks: Collection[str] = TASKS
) -> list[Prediction]:
    """A prediction for each example that has labels for any of the tasks."""
    measured = [name for name in TASKS if name in tasks and name in pipeline.analyzers]
    labelled = [each for each in examples if any(TASKS[name].is_labelled(each) for name in measured)]

    with_terms = [example for example in labelled if example.aspects and "polarity" in measured]
    on_gold_terms = {
        example: {finding.span: finding for finding in found["polarity"]}
        for example, found in zip(with_terms, predict(pipeline, with_terms, on_gold_terms=True), strict=True)
    }

    return [
        Prediction(example, {name: found[name] for name in measured}, on_gold_terms.get(example))
        for example, found in zip(labelled, predict(pipeline, labelled), strict=True)
    ]


def measure(predictions: Sequence[Prediction]) -> dict[str, Scores]:
    """Every measure that these labels and analyzers allow."""
    tasks = [task for task in TASKS.values() if predictions and task.name in predictions[0].found]
    return {name: scores for task in tasks for name, scores in task.measures(predictions).items() if scores}
