"""One training step: the optimizer, its learning rate, and the gradients."""

import torch

from reviewmill.errors import ReviewmillError
from reviewmill.trainer.distill.imitation import Imitation
from reviewmill.trainer.model.batch import Batch
from reviewmill.trainer.model.joint import JointModel
from reviewmill.trainer.recipe import Recipe
from reviewmill.trainer.task import Output

_POWERS = {"constant": 0, "linear": 1, "polynomial": 2}


class DivergedError(ReviewmillError):
    """The weights have grown without bound. It ends a run, but only one trial of a search."""


def learning_rate_factor(recipe: Recipe, before: float, after: float) -> float:
    """The share of the peak learning rate for a step from one share of the run to another."""
    rising = max(before, after) / recipe.warmup if recipe.warmup else 1
    falling: float = min(1, (1 - before) / (1 - recipe.warmup)) ** _POWERS[recipe.schedule]
    return min(rising, falling)


class Updater:
    def __init__(self, model: JointModel) -> None:
        self._model = model
        self._imitation = Imitation(model) if model.recipe.imitate else None
        self._pieces = 1
        self.optimizer = _optimizer(model)
        self._peak_learning_rates = [group["lr"] for group in self.optimizer.param_groups]

    def step(self, batch: Batch, factor: float) -> list[dict[str, Output]]:
        for group, peak in zip(self.optimizer.param_groups, self._peak_learning_rates, strict=True):
            group["lr"] = peak * factor

        outputs = self._gradients(batch)
        if not torch.nn.utils.clip_grad_norm_(self._model.parameters(), 1, foreach=True).isfinite():
            raise DivergedError("The loss is no longer a number. Train again with a lower rate.")
        self.optimizer.step()
        return outputs

    def _gradients(self, batch: Batch) -> list[dict[str, Output]]:
        """Whenever a GPU's memory runs out, steps are taken in twice as many pieces from then on."""
        while True:
            self.optimizer.zero_grad()
            pieces = [batch[first :: self._pieces] for first in range(min(self._pieces, len(batch)))]
            try:
                return [self._backward(piece, len(piece) / len(batch)) for piece in pieces]
            except torch.OutOfMemoryError:
                if len(pieces) == len(batch):
                    raise ReviewmillError(
                        "The GPU has no room for a single text. Set a shorter longest_text, freeze layers, "
                        "or use --device cpu."
                    ) from None
                self._pieces *= 2

    def _backward(self, piece: Batch, share: float) -> dict[str, Output]:
        if self._imitation:
            if (loss := self._imitation.loss(piece)) is not None:
                (loss * share).backward()
            return {}

        outputs = self._model.losses(self._model.encode(piece))
        if outputs:
            weights = self._model.recipe.loss_weights
            losses = [output.loss * weights.get(task, 1) for task, output in outputs.items()]
            (torch.stack(losses).sum() * share).backward()
        return outputs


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
