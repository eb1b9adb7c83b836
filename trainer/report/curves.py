"""The loss and accuracy at each check, as lines in a box 100 units square."""

from dataclasses import dataclass

from reviewmill.trainer.report.outcome import Outcome
from reviewmill.trainer.tasks import TASKS

Point = tuple[float, float]


@dataclass(frozen=True)
class Chart:
    title: str
    low: float
    high: float
    lines: dict[str, list[Point]]
    kept: float | None
    """How far along the weights were kept, if they are not simply the last."""


def charts(outcome: Outcome) -> list[Chart]:
    """Nearly every token is outside any phrase, so a tagger's F1 says more than its accuracy."""
    measures = [
        (task, measure)
        for task in outcome.tasks
        for measure in ("loss", "F1" if TASKS[task].is_tagger else "accuracy")
    ]
    return [chart for task, measure in measures if (chart := _chart(outcome, task, measure))]


def _chart(outcome: Outcome, task: str, measure: str) -> Chart | None:
    progress = outcome.progress
    series = {
        "training": {c.steps: c.training[task][measure] for c in progress.checks if task in c.training},
        "held-out": {c.steps: c.held_out[task][measure] for c in progress.checks if task in c.held_out},
    }
    values = [value for line in series.values() for value in line.values()]
    if not values:
        return None

    margin = max((max(values) - min(values)) / 10, 0.01)
    low, high = max(min(values) - margin, 0), max(values) + margin
    if measure != "loss":
        high = min(high, 1)

    def along(steps: int) -> float:
        return round(100 * steps / progress.steps, 2)

    lines = {
        name: [(along(steps), round(100 * (high - value) / (high - low), 2)) for steps, value in line.items()]
        for name, line in series.items()
    }
    best = progress.best(outcome.recipe)
    return Chart(f"{task}: {measure}", low, high, lines, along(best.steps) if best else None)
