"""What a finished run has to tell, on its card and on its page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from reviewmill.trainer.data.corpus import Part
from reviewmill.trainer.evaluation.measuring import measure
from reviewmill.trainer.evaluation.metrics import Scores
from reviewmill.trainer.evaluation.predictions import Prediction
from reviewmill.trainer.loop.progress import Progress
from reviewmill.trainer.loop.search import DIVERGED, Trial, best_of
from reviewmill.trainer.recipe import Recipe

Rows = list[list[str]]
"""A header, then the rest."""


@dataclass(frozen=True)
class Outcome:
    recipe: Recipe
    tasks: Sequence[str]
    languages: Sequence[str]
    parts: Sequence[Part]
    progress: Progress
    trials: Sequence[Trial]
    predictions: Mapping[str, Sequence[Prediction]]
    """The checkpoint's predictions on the texts held out of each file."""
    unquantised: Sequence[Prediction]
    """The trained model's predictions on the same texts. There are none if its encoder was int8 all along."""

    @cached_property
    def scores(self) -> dict[str, dict[str, Scores]]:
        return {
            file: measures
            for file, predictions in self.predictions.items()
            if (measures := measure(predictions))
        }

    @property
    def all_predictions(self) -> list[Prediction]:
        return [prediction for predictions in self.predictions.values() for prediction in predictions]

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
            f"over {progress.samples:,} texts and {progress.tokens:,} tokens.{kept}"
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
        before, after = measure(self.unquantised), measure(self.all_predictions)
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
            rows.append(
                [name, *values, "diverged" if trial.objective == DIVERGED else f"{abs(trial.objective):.3f}"]
            )
        return rows
