"""How far a run has come, and how it did along the way."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean

import torch
from pydantic import BaseModel

from reviewmill.trainer.heads import Marked
from reviewmill.trainer.metrics import Scores, class_scores
from reviewmill.trainer.recipe import Measure, Recipe, Task

RECENT_STEPS = 200


class Check(BaseModel):
    """Each task's loss, accuracy and F1: on the latest steps, and on the held-out texts."""

    steps: int
    training: dict[Task, Scores]
    held_out: dict[Task, Scores]

    def merit(self, measure: Measure) -> float:
        """The mean over the tasks, signed so that more is better."""
        return fmean(scores[measure] for scores in self.held_out.values()) * (-1 if measure == "loss" else 1)


class Progress(BaseModel):
    steps: int = 0
    lessons: int = 0
    tokens: int = 0
    seconds: float = 0
    checks: list[Check] = []

    def share(self, recipe: Recipe, planned: int) -> float:
        """How far the run has come, by whichever of its limits is nearest."""
        return max(
            self.lessons / planned,
            self.steps / recipe.max_steps if recipe.max_steps else 0,
            self.seconds / 60 / recipe.max_minutes if recipe.max_minutes else 0,
        )

    def best(self, recipe: Recipe) -> Check | None:
        """The check whose weights are kept, or None if the last ones are."""
        if not (measure := recipe.keep_best):
            return None
        return max((c for c in self.checks if c.held_out), key=lambda c: c.merit(measure), default=None)

    def has_stalled(self, recipe: Recipe) -> bool:
        best = self.best(recipe)
        return bool(best and recipe.patience and len(self.checks) - self.checks.index(best) > recipe.patience)


class Tally:
    """Gathers the marks of many steps into scores."""

    def __init__(self) -> None:
        self._marks: dict[Task, list[Marked]] = defaultdict(list)

    def add(self, marks: Mapping[Task, Marked]) -> None:
        for task, marked in marks.items():
            self._marks[task].append(Marked(marked.loss.detach(), marked.right, marked.guessed))

    def scores(self, latest: int = 0) -> dict[Task, Scores]:
        return {task: _scores(marks[-latest:]) for task, marks in self._marks.items()}


def _scores(marks: list[Marked]) -> Scores:
    loss = fmean([marked.loss.item() for marked in marks], [len(marked.right) for marked in marks])
    right, guessed = torch.cat([each.right for each in marks]), torch.cat([each.guessed for each in marks])
    scores = class_scores(right.tolist(), guessed.tolist())
    return {"loss": loss, "accuracy": scores["accuracy"], "F1": scores["F1"]}
