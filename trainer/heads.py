"""What the heads have in common."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

import torch
from pydantic import BaseModel
from torch import Tensor, nn

from reviewmill.inference.tags import REACH
from reviewmill.trainer.examples import Example
from reviewmill.trainer.reading import Reading
from reviewmill.trainer.recipe import HeadDesign, Labels, Task

UNLABELLED = -1


class Design(BaseModel, frozen=True):
    """All that decides a head's shape, besides its encoder."""

    head: HeadDesign = HeadDesign()
    labels: Labels = "5"


@dataclass(frozen=True)
class Marked:
    """How a head did on a step: its mean loss, and the right and the guessed class of each label."""

    loss: Tensor
    right: Tensor
    guessed: Tensor


class Head(nn.Module, ABC):
    """Turns token vectors into logits. Scoring runs an ONNX export of `forward`."""

    logits: Callable[..., Tensor]
    """Takes `summaries`, or else `vectors` and, in a head for terms, their `places`."""
    temperature: Tensor
    class_weights: Tensor
    is_inherited = False
    """Whether it began with the weights of the backbone checkpoint's own head."""

    def __init__(self, width: int, design: Design, classes: int = 3) -> None:
        super().__init__()
        self.width = width
        self.design = design
        self.classes = classes
        self.register_buffer("class_weights", torch.ones(classes), persistent=False)
        self.register_buffer("temperature", torch.ones(()))

    @abstractmethod
    def mark(self, reading: Reading, heads: Mapping[Task, "Head"]) -> Marked | None:
        """None if the step has no labels for this head."""

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.logits(*inputs).softmax(-1)

    def count_classes(self, example: Example) -> Counter[int]:
        """The example's labels, in a head whose classes can be weighed."""
        return Counter()

    def balance(self, examples: Iterable[Example]) -> None:
        """Weigh the classes so that each counts equally in these examples' loss."""
        sizes: Counter[int] = Counter()
        for example in examples:
            sizes.update(self.count_classes(example))
        for index, size in sizes.items():
            self.class_weights[index] = sizes.total() / len(sizes) / size

    def weighed(self, losses: Tensor, right: Tensor) -> Tensor:
        return (losses * self.class_weights[right]).mean()


def dense_layers(width: int, design: HeadDesign, outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    widths = [width, *design.dense]
    for before, after in pairwise(widths):
        normalisation = [_BatchNorm(after)] if design.batch_norm else []
        layers += [nn.Linear(before, after), *normalisation, nn.ReLU(), nn.Dropout(design.dropout)]
    return nn.Sequential(*layers or [nn.Dropout(design.dropout)], nn.Linear(widths[-1], outputs))


class _BatchNorm(nn.BatchNorm1d):
    """A step of a single text has no spread of its own, and takes the running one."""

    def forward(self, input: Tensor) -> Tensor:
        has_spread = self.training and len(input) > 1
        running = self.running_mean, self.running_var
        return nn.functional.batch_norm(input, *running, self.weight, self.bias, training=has_spread)


@dataclass(frozen=True)
class Surroundings:
    """For each term, the tokens within REACH of its first one. Every tensor is terms x 2 REACH."""

    rows: Tensor
    in_window: Tensor
    in_term: Tensor
    distance: Tensor
    """From 0 to 2 REACH: REACH within the term, less before it and more after it."""

    @classmethod
    def of(cls, places: Tensor) -> "Surroundings":
        """`places` has a row for each term: its first row and end, then those of its window."""
        start, end, window_start, window_end = places[:, :, None].unbind(1)
        rows = start + torch.arange(-REACH, REACH, device=places.device)
        in_window = (rows >= window_start) & (rows < window_end)
        return cls(
            rows=torch.where(in_window, rows, start),
            in_window=in_window,
            in_term=in_window & (rows >= start) & (rows < end),
            distance=REACH + (rows - start).clamp(max=0) + (rows - end + 1).clamp(min=0),
        )

    def gather(self, per_token: Tensor) -> Tensor:
        return nn.functional.embedding(self.rows, per_token)

    def term_vectors(self, vectors: Tensor) -> Tensor:
        """The mean of each term's first few token vectors."""
        own = slice(REACH, REACH + 8)
        weights = self.in_term[:, own, None].to(vectors.dtype)
        return (nn.functional.embedding(self.rows[:, own], vectors) * weights).sum(1) / weights.sum(1)
