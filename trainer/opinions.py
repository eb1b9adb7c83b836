"""The head behind the `opinions` analyzer, which tags the words that judge a term, and its loss."""

from collections.abc import Mapping

import numpy as np
from torch import Tensor, nn

from reviewmill.inference.tags import REACH, to_tags
from reviewmill.trainer.heads import Design, Head, Marked, Surroundings
from reviewmill.trainer.reading import Reading
from reviewmill.trainer.recipe import Task

NARROW = 64


class OpinionHead(Head):
    """Tags each token near a term, from the two of them and the distance between."""

    def __init__(self, width: int, design: Design) -> None:
        super().__init__(width, design)
        self.term = nn.Linear(width, 2 * NARROW)
        self.token = nn.Linear(width, NARROW)
        self.distance = nn.Embedding(2 * REACH + 1, NARROW)
        self.tag = nn.Linear(NARROW, 3)
        nn.init.normal_(self.distance.weight, std=0.2)

    def logits(self, vectors: Tensor, places: Tensor) -> Tensor:
        around = Surroundings.of(places)
        scale, shift = self.term(around.term_vectors(vectors))[:, None].split(NARROW, dim=-1)
        pairs = around.gather(self.token(vectors)) * (1 + scale) + shift + self.distance(around.distance)
        logits: Tensor = self.tag(pairs.relu())
        return logits / self.temperature

    def mark(self, reading: Reading, heads: Mapping[Task, Head]) -> Marked | None:
        places, tags = [], []
        for text, aspect, term in reading.terms("opinions"):
            if aspect.opinions is not None:
                in_text = to_tags(map(text.tokens.covering, aspect.opinions), len(text.tokens.ids))
                places.append(text.place(term))
                tags.append(np.pad(in_text, REACH)[term[0] : term[0] + 2 * REACH])
        if not places:
            return None

        rows = reading.tensor(places)
        in_window = Surroundings.of(rows).in_window
        right = reading.tensor(np.stack(tags))[in_window]
        logits = self.logits(reading.vectors, rows)[in_window]
        return Marked(nn.functional.cross_entropy(logits, right), right, logits.argmax(-1))
