"""The heads behind the `ate` analyzer, which tags aspect terms, and their loss."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from reviewmill.contract import SENTIMENTS
from reviewmill.inference.tags import BEGINS, OUTSIDE, to_tags
from reviewmill.trainer.heads import UNLABELLED, Design, Head, Marked, dense_layers
from reviewmill.trainer.reading import Reading, terms_of
from reviewmill.trainer.recipe import Task

SUSPECTED = 0.15
"""The chance of being a term above which an unmarked word is given the benefit of the doubt."""


class Tagger(Head):
    def mark(self, reading: Reading, heads: Mapping[Task, Head]) -> Marked | None:
        texts = [text for text in reading.teaching("ate") if text.lesson.example.aspects is not None]
        if not texts:
            return None

        tags = np.full(len(reading.vectors), UNLABELLED)
        certainty = np.ones(len(tags), dtype=np.float32)
        for text in texts:
            terms = {term: aspect.chance for aspect, term in terms_of(text.lesson.example, text.tokens)}
            tags[text.rows] = to_tags(terms, len(text.tokens.ids))
            for term, chance in terms.items():
                certainty[text.rows][slice(*term)] = chance

        log_chances = self.logits(reading.vectors).log_softmax(-1)
        right = reading.tensor(tags.copy())
        labelled = right != UNLABELLED

        suspected = (log_chances[:, OUTSIDE].exp() < 1 - SUSPECTED).cpu().numpy() & (tags == OUTSIDE)
        doubts = [
            text.place((token, token + 1))
            for text in texts
            if text.lesson.source.opinionated_only
            for token in np.flatnonzero(suspected[text.rows]).tolist()
        ]
        tags[[place[0] for place in doubts]] = UNLABELLED

        # What a teacher withholds from a term goes to its being none.
        as_tagged = nn.functional.nll_loss(
            log_chances, reading.tensor(tags), ignore_index=UNLABELLED, reduction="none"
        )
        loss = (-log_chances[:, OUTSIDE]).lerp(as_tagged, reading.tensor(certainty)).sum()
        if doubts:
            loss = loss + _unmarked_loss(log_chances, reading.tensor(doubts), reading, heads.get("polarity"))
        return Marked(loss / labelled.sum(), right[labelled], log_chances.argmax(-1)[labelled])


class TermHead(Tagger):
    """Tags each token from its own vector and a narrow view of its neighbours'."""

    def __init__(self, width: int, design: Design) -> None:
        super().__init__(width, design)
        self.direct = nn.Linear(width, 3)
        self.narrow = nn.Linear(width, 48)
        self.neighbours = nn.Linear(3 * 48, 3)

    def logits(self, vectors: Tensor) -> Tensor:
        narrow = nn.functional.pad(self.narrow(vectors).relu(), (0, 0, 1, 1))
        side_by_side = torch.cat([narrow[:-2], narrow[1:-1], narrow[2:]], dim=-1)
        logits: Tensor = self.direct(vectors) + self.neighbours(side_by_side)
        return logits / self.temperature


class PlainTermHead(Tagger):
    """Tags each token from its own vector alone."""

    def __init__(self, width: int, design: Design) -> None:
        super().__init__(width, design)
        self.judge = dense_layers(width, design.head, self.classes)

    def logits(self, vectors: Tensor) -> Tensor:
        logits: Tensor = self.judge(vectors)
        return logits / self.temperature


def _unmarked_loss(log_chances: Tensor, places: Tensor, reading: Reading, polarity: Head | None) -> Tensor:
    """Where only terms with an opinion are marked, an unmarked word is either no term or a neutral one."""
    words = log_chances[places[:, 0]]
    if polarity is None:
        neutral = reading.tensor(0.5).log()
    else:
        neutral = polarity.logits(reading.vectors, places).log_softmax(-1)[:, SENTIMENTS.index("neutral")]
    return -torch.logaddexp(words[:, OUTSIDE], words[:, BEGINS:].logsumexp(-1) + neutral).sum()
