"""The head behind the `polarity` analyzer, and its loss."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from reviewmill.contract import SENTIMENTS
from reviewmill.inference.tags import REACH
from reviewmill.trainer.heads import Head, Surroundings
from reviewmill.trainer.reading import Reading
from reviewmill.trainer.recipe import Task

NARROW = 48


class PolarityHead(Head):
    """Judges a term from its own vectors and from the words around it that it attends to."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.query = nn.Linear(width, NARROW)
        self.context = nn.Linear(width, NARROW)
        self.nearness = nn.Parameter(-torch.arange(-REACH, REACH + 1).abs() / 8)
        self.judge = nn.Sequential(nn.Linear(width + NARROW, 128), nn.GELU(), nn.Linear(128, len(SENTIMENTS)))

    def logits(self, vectors: Tensor, places: Tensor) -> Tensor:
        around = Surroundings.of(places)
        terms = around.term_vectors(vectors)
        context = around.gather(self.context(vectors))

        scores = (context @ self.query(terms)[:, :, None])[:, :, 0] / NARROW**0.5 + self.nearness[
            around.distance
        ]
        attention = scores.masked_fill(~around.in_window, -1e4).softmax(-1)
        logits: Tensor = self.judge(torch.cat([terms, (attention[:, None] @ context)[:, 0]], dim=-1))
        return logits / self.temperature

    def loss(self, reading: Reading, heads: Mapping[Task, Head]) -> Tensor | None:
        places, polarities = [], []
        for text, aspect, term in reading.terms("polarity"):
            if aspect.polarity:
                places.append(text.place(term))
                polarities.append(aspect.polarity)
        if not places:
            return None

        logits = self.logits(reading.vectors, reading.tensor(places))
        return nn.functional.cross_entropy(logits, reading.tensor(polarities))
