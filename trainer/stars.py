"""The heads behind the `stars` analyzer, and their loss."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from reviewmill.inference.ratings import STARS_OF, class_ratings
from reviewmill.trainer.examples import Example
from reviewmill.trainer.heads import Design, Head, Marked, dense_layers
from reviewmill.trainer.reading import Reading, ReadText
from reviewmill.trainer.recipe import Labels, Task

POOLS = 2
CLASSES: dict[Labels, int] = {"3": 3, "5": 5, "25": 25, "score": 25}

SPREAD = 0.7
"""How far, in stars, a score is taken to be from the truth until the head is calibrated."""


class RatingHead(Head):
    """Gives the chance of each class. A continuous score is spread over 25, so all kinds are served alike."""

    ratings: Tensor

    def __init__(self, width: int, design: Design) -> None:
        super().__init__(width, design, CLASSES[design.labels])
        self.outputs = 1 if design.labels == "score" else self.classes
        self._ratings = class_ratings(self.classes)
        self.register_buffer("ratings", torch.tensor(self._ratings, dtype=torch.float), persistent=False)

    @abstractmethod
    def judge_all(self, reading: Reading, texts: Sequence[ReadText]) -> Tensor:
        """The last layer's outputs for each text."""

    def as_logits(self, outputs: Tensor) -> Tensor:
        if self.design.labels == "score":
            outputs = -(self.ratings - _as_stars(outputs)).square() / (2 * SPREAD**2)
        return outputs / self.temperature

    def count_classes(self, example: Example) -> Counter[int]:
        return Counter(self._classes_of(example) if example.sentiment else ())

    def mark(self, reading: Reading, heads: Mapping[Task, Head]) -> Marked | None:
        rated = [text for text in reading.teaching("stars") if text.lesson.example.sentiment]
        if not rated:
            return None

        outputs = self.judge_all(reading, rated)
        shifts = reading.tensor([text.lesson.star_shift for text in rated])
        logits = self.as_logits(outputs) + shifts[:, self.ratings.round().long() - 1]

        # A label such as "positive" allows several classes, and the model may choose among them.
        allowed = torch.zeros_like(logits, dtype=torch.bool)
        for row, text in enumerate(rated):
            allowed[row, self._classes_of(text.lesson.example)] = True
        among_allowed = logits.masked_fill(~allowed, -1e4)
        right = among_allowed.argmax(-1)

        if self.design.labels == "score" and self.training:
            exact = reading.tensor([_exact_stars(text.lesson.example) for text in rated])
            losses = (_as_stars(outputs)[:, 0] - exact).square()
        else:
            losses = logits.logsumexp(-1) - among_allowed.logsumexp(-1)
            if not self.design.head.plain:
                # The ranked probability score makes a far miss cost more than a near one, with no bias.
                gaps = (logits.softmax(-1) - among_allowed.detach().softmax(-1)).cumsum(-1)
                losses = losses + gaps.square().sum(-1) * min(1, 5 / self.classes)

        stars = self.ratings.round()
        return Marked(self.weighed(losses, right), stars[right], stars[logits.argmax(-1)])

    def _classes_of(self, example: Example) -> list[int]:
        by_star = example.stars and self.classes >= 5
        stars = [example.stars] if by_star else STARS_OF[example.sentiment or ""]
        classes = [index for index, rating in enumerate(self._ratings) if round(rating) in stars]
        if by_star:
            return [min(classes, key=lambda index: abs(self._ratings[index] - _exact_stars(example)))]
        return classes


class StarsHead(RatingHead):
    """Pools all of a review's windows by attention, so that a verdict counts wherever it stands."""

    def __init__(self, width: int, design: Design) -> None:
        super().__init__(width, design)
        self.attention = nn.Linear(width, POOLS)
        self.judge = nn.Sequential(nn.Linear(POOLS * width, 128), nn.GELU(), nn.Linear(128, self.outputs))

    def pool(self, vectors: Tensor) -> Tensor:
        pooled: Tensor = self.attention(vectors).T.softmax(-1) @ vectors
        return pooled.flatten()

    def logits(self, vectors: Tensor) -> Tensor:
        return self.as_logits(self.judge(self.pool(vectors)))

    def judge_all(self, reading: Reading, texts: Sequence[ReadText]) -> Tensor:
        by_text = reading.vectors.tensor_split([edge for t in texts for edge in (t.rows.start, t.rows.stop)])
        outputs: Tensor = self.judge(torch.stack([self.pool(vectors) for vectors in by_text[1::2]]))
        return outputs


class PlainStarsHead(RatingHead):
    """Dense layers on the mean of a review's windows' summaries."""

    def __init__(self, width: int, design: Design) -> None:
        super().__init__(width, design)
        self.judge = dense_layers(width, design.head, self.outputs)

    def logits(self, summaries: Tensor) -> Tensor:
        return self.as_logits(self.judge(summaries.mean(0, keepdim=True))[0])

    def judge_all(self, reading: Reading, texts: Sequence[ReadText]) -> Tensor:
        outputs: Tensor = self.judge(torch.stack([text.summaries.mean(0) for text in texts]))
        return outputs


def _as_stars(score: Tensor) -> Tensor:
    return 3 + score


def _exact_stars(example: Example) -> float:
    stars = STARS_OF[example.sentiment or ""]
    return example.exact_stars or example.stars or sum(stars) / len(stars)
