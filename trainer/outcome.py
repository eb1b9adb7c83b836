"""What a finished run has to tell, on its card and on its page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from reviewmill.trainer.corpus import Part
from reviewmill.trainer.evaluation import Answer, measure
from reviewmill.trainer.metrics import Scores
from reviewmill.trainer.progress import Progress
from reviewmill.trainer.recipe import Recipe, Task
from reviewmill.trainer.search import DIVERGED, Trial, best_of

Rows = list[list[str]]
"""A header, then the rest."""


@dataclass(frozen=True)
class Outcome:
    recipe: Recipe
    tasks: Sequence[Task]
    languages: Sequence[str]
    parts: Sequence[Part]
    progress: Progress
    trials: Sequence[Trial]
    answers: Mapping[str, Sequence[Answer]]
    """The checkpoint's answers on the texts held out of each file."""
    unquantised: Sequence[Answer]
    """The trained model's answers on the same texts. There are none if its encoder was int8 all along."""

    @cached_property
    def scores(self) -> dict[str, dict[str, Scores]]:
        return {file: measures for file, answers in self.answers.items() if (measures := measure(answers))}

    @property
    def all_answers(self) -> list[Answer]:
        return [answer for answers in self.answers.values() for answer in answers]

    @property
    def origin(self) -> str:
        return f"a new {self.recipe.words.kind}" if self.recipe.words else self.recipe.backbone

    @property
    def effort(self) -> str:
        progress, best = self.progress, self.progress.best(self.recipe)
        kept = (
            f" The weights are those of step {best.steps:,}, the best by held-out {self.recipe.keep_best}."
            if best
            else ""
        )
        return (
            f"{progress.steps:,} steps in {progress.seconds / 60:.1f} minutes, "
            f"over {progress.lessons:,} texts and {progress.tokens:,} tokens.{kept}"
        )

    def data_rows(self) -> Rows:
        rows = [["file", "texts", "held out", "epochs", "labels", "origin and terms"]]
        for part in self.parts:
            counts = f"{len(part.train):,}", f"{len(part.dev):,}", f"{part.epochs(self.recipe):g}"
            rows.append([part.name, *counts, part.labels, part.source.credit])
        return rows

    def setting_rows(self) -> Rows:
        unused = {"sets", "test_sets", "search", *(["backbone"] if self.recipe.words else [])}
        settings = self.recipe.model_dump(mode="json", exclude=unused, exclude_none=True)
        return [["setting", "value"], *([name, str(value)] for name, value in settings.items())]

    def int8_rows(self) -> Rows:
        before, after = measure(self.unquantised), measure(self.all_answers)
        rows = [["measure", "as trained", "int8", "change"]]
        for name, scores in before.items():
            if name in after and not name.startswith(("tokens", "non-neutral")):
                score = "accuracy" if "accuracy" in scores else "F1"
                old, new = scores[score], after[name][score]
                rows.append([f"{name}, {score}", f"{old:.3f}", f"{new:.3f}", f"{new - old:+.3f}"])
        return rows if len(rows) > 1 else []

    def trial_rows(self) -> Rows:
        if not self.trials:
            return []
        rows = [["trial", *self.trials[0].settings, f"held-out {self.recipe.keep_best or 'F1'}"]]
        for number, trial in enumerate(self.trials):
            name = f"{number + 1}{', kept' if number == best_of(self.trials) else ''}"
            values = [
                f"{each:.3g}" if isinstance(each, float) else str(each) for each in trial.settings.values()
            ]
            rows.append([name, *values, "diverged" if trial.merit == DIVERGED else f"{abs(trial.merit):.3f}"])
        return rows
