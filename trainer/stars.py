"""The head behind the `stars` analyzer, and its loss."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from reviewmill.trainer.heads import Head
from reviewmill.trainer.reading import Reading
from reviewmill.trainer.recipe import Task

POOLS = 2


class StarsHead(Head):
    """Pools all of a review's windows by attention, so that a verdict counts wherever it stands."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.attention = nn.Linear(width, POOLS)
        self.judge = nn.Sequential(nn.Linear(POOLS * width, 128), nn.GELU(), nn.Linear(128, 5))

    def pool(self, vectors: Tensor) -> Tensor:
        return (self.attention(vectors).T.softmax(-1) @ vectors).flatten()

    def logits(self, vectors: Tensor) -> Tensor:
        logits: Tensor = self.judge(self.pool(vectors))
        return logits / self.temperature

    def loss(self, reading: Reading, heads: Mapping[Task, Head]) -> Tensor | None:
        rated = [text for text in reading.teaching("stars") if text.lesson.example.stars]
        if not rated:
            return None

        by_text = reading.vectors.tensor_split([edge for t in rated for edge in (t.rows.start, t.rows.stop)])
        logits = self.judge(torch.stack([self.pool(vectors) for vectors in by_text[1::2]])) / self.temperature
        logits = logits + reading.tensor([text.lesson.star_shift for text in rated])
        stars = reading.tensor([text.lesson.example.stars for text in rated]) - 1

        # The ranked probability score makes a far miss cost more than a near one, with no bias.
        gaps = (logits.softmax(-1) - nn.functional.one_hot(stars, 5)).cumsum(-1)
        return nn.functional.cross_entropy(logits, stars) + gaps.square().sum(-1).mean()
