"""What the trainer knows of a task. Each is one module, listed in `tasks`.

`evaluate` runs without torch, so a task imports its head and torch only in the methods that train.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from torch import Tensor

    from reviewmill.inference.design import Design
    from reviewmill.inference.engines.torch.heads import Head
    from reviewmill.trainer.data.corpus import Part
    from reviewmill.trainer.data.examples import Example
    from reviewmill.trainer.evaluation.metrics import Scores
    from reviewmill.trainer.evaluation.predictions import Prediction
    from reviewmill.trainer.model.batch import EncodedBatch
    from reviewmill.trainer.recipe import Recipe

UNLABELLED = -1

Features = Literal["tokens", "windows", "pairs"]
"""What an encoder gives a vector for: each token, each window, or each pair of a sentence and a term."""


@dataclass(frozen=True)
class Output:
    """A head's mean loss on a batch, with the target and the predicted class of each label."""

    loss: Tensor
    targets: Tensor
    predicted: Tensor


class Task(ABC):
    name: str
    """Of its analyzer, and of its folder in a checkpoint."""
    loss_weight: float
    features: tuple[Features, ...] = ("tokens",)
    is_tagger: bool = False
    """A tagger is charted by F1, and a classifier by accuracy. Only a classifier is calibrated."""
    needs_terms: bool = False
    reads_titles: bool = False

    @abstractmethod
    def is_labelled(self, example: Example) -> bool: ...

    @abstractmethod
    def head(self, width: int, design: Design, features: Features) -> Head: ...

    @abstractmethod
    def loss(self, batch: EncodedBatch, heads: Mapping[str, Head]) -> Output | None:
        """None if the batch has no labels for this task."""

    @abstractmethod
    def measures(self, predictions: Sequence[Prediction]) -> dict[str, Scores]:
        """Each measure that the labels allow, by name."""

    def prepare(self, head: Head, parts: Sequence[Part], recipe: Recipe, earlier: Path | None) -> None:  # noqa: B027
        """Work out what the loss needs. `earlier` is the head that it goes on from, or else the teacher's."""

    def write_extras(self, head: Head, folder: Path) -> None:  # noqa: B027
        """Write what its analyzer needs besides the head's graph."""

    def count_classes(self, example: Example, head: Head) -> Counter[int]:
        """The example's labels, for a task whose classes can be weighted."""
        return Counter()
