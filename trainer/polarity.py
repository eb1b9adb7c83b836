"""The heads behind the `polarity` analyzer, and their loss."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from reviewmill.contract import SENTIMENTS
from reviewmill.inference.tags import REACH
from reviewmill.trainer.examples import Example
from reviewmill.trainer.heads import Design, Head, Marked, Surroundings, dense_layers
from reviewmill.trainer.reading import Reading
from reviewmill.trainer.recipe import Task

NARROW = 48


class TermJudge(Head):
    @abstractmethod
    def judge_all(self, reading: Reading) -> Tensor:
        """The logits for each of the step's terms."""

    def count_classes(self, example: Example) -> Counter[int]:
        return Counter(SENTIMENTS.index(each.sentiment) for each in example.aspects or () if each.sentiment)

    def mark(self, reading: Reading, heads: Mapping[Task, Head]) -> Marked | None:
        terms = [(text.lesson.source, aspect.polarity) for text, aspect, _ in reading.terms("polarity")]
        labelled = {row: source for row, (source, polarity) in enumerate(terms) if polarity}
        if not labelled:
            return None

        odds = reading.tensor([(1.0, source.neutral_odds, 1.0) for source in labelled.values()])
        logits = self.judge_all(reading)[list(labelled)] + odds.log()
        chances = reading.tensor([polarity for _, polarity in terms if polarity])
        losses = nn.functional.cross_entropy(logits, chances, reduction="none")
        return Marked(self.weighed(losses, chances.argmax(-1)), chances.argmax(-1), logits.argmax(-1))


class PolarityHead(TermJudge):
    """Judges a term from its own vectors and from the words around it that it attends to."""

    def __init__(self, width: int, design: Design) -> None:
        super().__init__(width, design)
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

    def judge_all(self, reading: Reading) -> Tensor:
        places = [text.place(term) for text, _, term in reading.terms("polarity")]
        return self.logits(reading.vectors, reading.tensor(places))


class PairedPolarityHead(TermJudge):
    """Judges a term from the encoder's summary of its sentence paired with it."""

    def __init__(self, width: int, design: Design) -> None:
        super().__init__(width, design)
        self.judge = dense_layers(width, design.head, self.classes)

    def logits(self, summaries: Tensor) -> Tensor:
        logits: Tensor = self.judge(summaries)
        return logits / self.temperature

    def judge_all(self, reading: Reading) -> Tensor:
        return self.logits(torch.cat([text.summaries for text in reading.teaching("polarity")]))
