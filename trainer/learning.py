"""One step of learning: the optimizer, its rate, and the gradients."""

import torch

from reviewmill.errors import ReviewmillError
from reviewmill.trainer.heads import Marked
from reviewmill.trainer.joint import JointModel, Step
from reviewmill.trainer.recipe import Recipe, Task

_POWERS = {"constant": 0, "linear": 1, "polynomial": 2}


class DivergedError(ReviewmillError):
    """The weights have grown without bound. It ends a run, but only one trial of a search."""


def rate_share(recipe: Recipe, before: float, after: float) -> float:
    """The share of the peak rate for a step that takes the run from one share of its length to another."""
    rising = max(before, after) / recipe.warmup if recipe.warmup else 1
    falling: float = min(1, (1 - before) / (1 - recipe.warmup)) ** _POWERS[recipe.schedule]
    return min(rising, falling)


class Learner:
    def __init__(self, model: JointModel) -> None:
        self._model = model
        self._pieces = 1
        self.optimizer = _optimizer(model)
        self._peak_rates = [group["lr"] for group in self.optimizer.param_groups]

    def learn(self, step: Step, rate_share: float) -> list[dict[Task, Marked]]:
        for group, peak in zip(self.optimizer.param_groups, self._peak_rates, strict=True):
            group["lr"] = peak * rate_share

        marks = self._gradients(step)
        if any(marks):
            if not torch.nn.utils.clip_grad_norm_(self._model.parameters(), 1, foreach=True).isfinite():
                raise DivergedError("The loss is no longer a number. Train again with a lower rate.")
            self.optimizer.step()
        return marks

    def _gradients(self, step: Step) -> list[dict[Task, Marked]]:
        """Whenever a GPU's memory runs out, steps are taken in twice as many pieces from then on."""
        while True:
            self.optimizer.zero_grad()
            pieces = [step[first :: self._pieces] for first in range(min(self._pieces, len(step)))]
            try:
                return [self._backward(piece, len(piece) / len(step)) for piece in pieces]
            except torch.OutOfMemoryError:
                if len(pieces) == len(step):
                    raise ReviewmillError(
                        "The GPU has no room for a single text. Set a shorter longest_text, freeze layers, "
                        "or use --device cpu."
                    ) from None
                self._pieces *= 2

    def _backward(self, piece: Step, share: float) -> dict[Task, Marked]:
        marks = self._model.mark(self._model.read(piece))
        if marks:
            weights = self._model.recipe.loss_weights
            losses = [marked.loss * weights.get(task, 1) for task, marked in marks.items()]
            (torch.stack(losses).sum() * share).backward()
        return marks


def _optimizer(model: JointModel) -> torch.optim.Optimizer:
    recipe = model.recipe
    head_rate = recipe.rate if recipe.head_rate == "same" else recipe.head_rate
    groups = [
        {"params": [p for p in model.network.parameters() if p.requires_grad], "lr": recipe.rate},
        {"params": list(model.head_modules.parameters()), "lr": head_rate},
    ]
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(groups, momentum=0.9)
    if recipe.optimizer == "adam":
        return torch.optim.Adam(groups, fused=True)
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=recipe.weight_decay, fused=True)
