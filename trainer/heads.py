"""What the four heads have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from reviewmill.inference.tags import REACH
from reviewmill.trainer.reading import Reading
from reviewmill.trainer.recipe import Task

UNLABELLED = -1


class Head(nn.Module, ABC):
    """Turns token vectors into logits. Scoring runs an ONNX export of `forward`."""

    logits: Callable[..., Tensor]
    """Takes `vectors` and, in a head for terms, their `places`."""
    temperature: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.register_buffer("temperature", torch.ones(()))

    @abstractmethod
    def loss(self, reading: Reading, heads: Mapping[Task, "Head"]) -> Tensor | None:
        """The mean loss, or None if the step has no labels for this head."""

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.logits(*inputs).softmax(-1)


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
