"""How far a run has come, and how it did along the way."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean

import torch
from pydantic import BaseModel

from reviewmill.trainer.evaluation.metrics import Scores, class_scores
from reviewmill.trainer.recipe import Measure, Recipe
from reviewmill.trainer.task import Output

RECENT_STEPS = 200


class Validation(BaseModel):
    """Each task's loss, accuracy and F1: on the latest steps, and on the held-out texts."""

    steps: int
    training: dict[str, Scores]
    held_out: dict[str, Scores]

    def objective(self, measure: Measure) -> float:
        """The mean over the tasks, signed so that more is better."""
        return fmean(scores[measure] for scores in self.held_out.values()) * (-1 if measure == "loss" else 1)


class Progress(BaseModel):
    steps: int = 0
    samples: int = 0
    tokens: int = 0
    seconds: float = 0
    checks: list[Validation] = []

    def share(self, recipe: Recipe, planned: int) -> float:
        """How far the run has come, by whichever of its limits is nearest."""
        return max(
            self.samples / planned,
            self.steps / recipe.max_steps if recipe.max_steps else 0,
            self.seconds / 60 / recipe.max_minutes if recipe.max_minutes else 0,
        )

    def best(self, recipe: Recipe) -> Validation | None:
        """The check whose weights are kept, or None if the last ones are."""
        if not (measure := recipe.keep_best):
            return None
        return max((c for c in self.checks if c.held_out), key=lambda c: c.objective(measure), default=None)

    def has_stalled(self, recipe: Recipe) -> bool:
        best = self.best(recipe)
        return bool(best and recipe.patience and len(self.checks) - self.checks.index(best) > recipe.patience)


class RunningScores:
    """Gathers the outputs of many steps into scores."""

    def __init__(self) -> None:
        self._outputs: dict[str, list[Output]] = defaultdict(list)

    def add(self, outputs: Mapping[str, Output]) -> None:
        for task, output in outputs.items():
            if len(output.targets):  # Texts that teach themes alone have no tags to score.
                self._outputs[task].append(Output(output.loss.detach(), output.targets, output.predicted))

    def scores(self, latest: int = 0) -> dict[str, Scores]:
        return {task: _scores(outputs[-latest:]) for task, outputs in self._outputs.items()}


def _scores(outputs: list[Output]) -> Scores:
    loss = fmean([output.loss.item() for output in outputs], [len(output.targets) for output in outputs])
    targets, predicted = (
        torch.cat([each.targets for each in outputs]),
        torch.cat([each.predicted for each in outputs]),
    )
    scores = class_scores(targets.tolist(), predicted.tolist())
    return {"loss": loss, "accuracy": scores["accuracy"], "F1": scores["F1"]}
