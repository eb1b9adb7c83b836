"""The networks that turn an encoder's vectors into logits. A task chooses one, and brings its own loss.

The names of their layers, and of the arguments of `logits`, are stored in checkpoints.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from reviewmill.inference.design import THEME_DIMENSIONS, Design, HeadDesign, Labels
from reviewmill.inference.ratings import class_ratings
from reviewmill.inference.text.statements import STATEMENT_TAGS
from reviewmill.inference.text.tags import REACH

TAGS = 3
RATING_CLASSES: dict[Labels, int] = {"3": 3, "5": 5, "25": 25, "score": 25}

SCORE_SPREAD = 0.7
"""How far, in stars, a score is taken to be from the truth until the head is calibrated."""


class Head(nn.Module):
    """A CPU scores with an ONNX export of `forward`, and a GPU with `forward` itself."""

    logits: Callable[..., Tensor]
    """Takes the pooled outputs as `summaries`, or else token `vectors` and, for terms, their `places`.

    With `lengths`, the vectors are those of several texts, end to end, and each text is read on its own.
    """
    temperature: Tensor
    class_weights: Tensor
    is_inherited = False
    """Whether it began with the weights of the backbone checkpoint's own head."""

    def __init__(self, width: int, design: Design, classes: int) -> None:
        super().__init__()
        self.width = width
        self.design = design
        self.classes = classes
        self.register_buffer("class_weights", torch.ones(classes), persistent=False)
        self.register_buffer("temperature", torch.ones(()))

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.logits(*inputs).softmax(-1)

    def balance(self, sizes: Counter[int]) -> None:
        """Weight classes of these sizes so that each counts equally in the loss."""
        for index, size in sizes.items():
            self.class_weights[index] = sizes.total() / len(sizes) / size

    def weighted_mean(self, losses: Tensor, targets: Tensor) -> Tensor:
        return (losses * self.class_weights[targets]).mean()


class RatingHead(Head):
    """Classifies a whole review. A continuous score is spread over 25 classes, so all are served alike."""

    ratings: Tensor
    judge: nn.Sequential

    def __init__(self, width: int, design: Design) -> None:
        super().__init__(width, design, RATING_CLASSES[design.labels])
        self.outputs = 1 if design.labels == "score" else self.classes
        ratings = torch.tensor(class_ratings(self.classes), dtype=torch.float)
        self.register_buffer("ratings", ratings, persistent=False)

    @staticmethod
    def as_stars(score: Tensor) -> Tensor:
        return 3 + score

    def as_logits(self, outputs: Tensor) -> Tensor:
        if self.design.labels == "score":
            outputs = -(self.ratings - self.as_stars(outputs)).square() / (2 * SCORE_SPREAD**2)
        return outputs / self.temperature


class AttentionRatingHead(RatingHead):
    """Pools all of a review's tokens by attention, so that a verdict counts wherever it stands."""

    POOLS = 2

    def __init__(self, width: int, design: Design) -> None:
        super().__init__(width, design)
        self.attention = nn.Linear(width, self.POOLS)
        self.judge = nn.Sequential(
            nn.Linear(self.POOLS * width, 128), nn.GELU(), nn.Linear(128, self.outputs)
        )

    def pool(self, vectors: Tensor) -> Tensor:
        pooled: Tensor = self.attention(vectors).T.softmax(-1) @ vectors
        return pooled.flatten()

    def pool_each(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        scores = self.attention(vectors)
        peaks = torch.segment_reduce(scores, "max", lengths=lengths)
        weights = (scores - peaks.repeat_interleave(lengths, 0, output_size=len(scores))).exp()[:, :, None]
        sums = torch.segment_reduce(weights * vectors[:, None], "sum", lengths=lengths)
        return (sums / torch.segment_reduce(weights, "sum", lengths=lengths)).flatten(1)

    def logits(self, vectors: Tensor, lengths: Tensor | None = None) -> Tensor:
        pooled = self.pool(vectors) if lengths is None else self.pool_each(vectors, lengths)
        return self.as_logits(self.judge(pooled))


class DenseRatingHead(RatingHead):
    """Dense layers on the mean of the pooled outputs of a review's windows."""

    def __init__(self, width: int, design: Design) -> None:
        super().__init__(width, design)
        self.judge = dense_layers(width, design.head, self.outputs)

    def logits(self, summaries: Tensor) -> Tensor:
        return self.as_logits(self.judge(summaries.mean(0, keepdim=True))[0])


class Tagger(Head):
    """Tags each token from its own vector and, unless it is plain, a narrow view of its neighbours'."""

    NARROW = 48

    def __init__(self, width: int, design: Design, classes: int = TAGS) -> None:
        super().__init__(width, design, classes)
        if design.head.plain:
            self.judge = dense_layers(width, design.head, classes)
        else:
            self.direct = nn.Linear(width, classes)
            self.narrow = nn.Linear(width, self.NARROW)
            self.neighbours = nn.Linear(3 * self.NARROW, classes)

    def logits(self, vectors: Tensor, lengths: Tensor | None = None) -> Tensor:
        if self.design.head.plain:
            logits: Tensor = self.judge(vectors)
        else:
            narrow = nn.functional.pad(self.narrow(vectors).relu(), (0, 0, 1, 1))
            side_by_side = torch.cat([narrow[:-2], narrow[1:-1], narrow[2:]], dim=-1)
            if lengths is not None:
                ends = lengths.cumsum(0)
                side_by_side[ends - lengths, : self.NARROW] = 0
                side_by_side[ends - 1, -self.NARROW :] = 0
            logits = self.direct(vectors) + self.neighbours(side_by_side)
        return logits.div(self.temperature)


class StatementHead(Tagger):
    """Tags statements, and embeds each from the mean of its token vectors."""

    targets: Any
    theme_weight: float
    """The trainer puts these here."""

    def __init__(self, width: int, design: Design) -> None:
        super().__init__(width, design, STATEMENT_TAGS)
        self.embedder = _Embedder(width)


class _Embedder(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.direct = nn.Linear(width, THEME_DIMENSIONS)
        self.hidden = nn.Sequential(nn.Linear(width, 512), nn.GELU(), nn.Linear(512, THEME_DIMENSIONS))

    def forward(self, means: Tensor) -> Tensor:
        return nn.functional.normalize(self.direct(means) + self.hidden(means), dim=-1)


class TermClassifier(Head):
    """Classifies a term from its own vectors and from the words around it that it attends to."""

    NARROW = 48

    def __init__(self, width: int, design: Design, classes: int) -> None:
        super().__init__(width, design, classes)
        self.query = nn.Linear(width, self.NARROW)
        self.context = nn.Linear(width, self.NARROW)
        self.nearness = nn.Parameter(-torch.arange(-REACH, REACH + 1).abs() / 8)
        self.judge = nn.Sequential(nn.Linear(width + self.NARROW, 128), nn.GELU(), nn.Linear(128, classes))

    def logits(self, vectors: Tensor, places: Tensor) -> Tensor:
        around = Surroundings.of(places)
        terms = around.term_vectors(vectors)
        context = around.gather(self.context(vectors))

        similarity = (context @ self.query(terms)[:, :, None])[:, :, 0] / self.NARROW**0.5
        scores = similarity + self.nearness[around.distance]
        attention = scores.masked_fill(~around.in_window, -1e4).softmax(-1)
        logits: Tensor = self.judge(torch.cat([terms, (attention[:, None] @ context)[:, 0]], dim=-1))
        return logits / self.temperature


class PairClassifier(Head):
    """Classifies a term from the pooled output of its sentence paired with it."""

    def __init__(self, width: int, design: Design, classes: int) -> None:
        super().__init__(width, design, classes)
        self.judge = dense_layers(width, design.head, classes)

    def logits(self, summaries: Tensor) -> Tensor:
        logits: Tensor = self.judge(summaries)
        return logits / self.temperature


class TermTagger(Head):
    """Tags each token near a term, from the two of them and the distance between."""

    NARROW = 64

    def __init__(self, width: int, design: Design) -> None:
        super().__init__(width, design, TAGS)
        self.term = nn.Linear(width, 2 * self.NARROW)
        self.token = nn.Linear(width, self.NARROW)
        self.distance = nn.Embedding(2 * REACH + 1, self.NARROW)
        self.tag = nn.Linear(self.NARROW, TAGS)
        nn.init.normal_(self.distance.weight, std=0.2)

    def logits(self, vectors: Tensor, places: Tensor) -> Tensor:
        around = Surroundings.of(places)
        scale, shift = self.term(around.term_vectors(vectors))[:, None].split(self.NARROW, dim=-1)
        pairs = around.gather(self.token(vectors)) * (1 + scale) + shift + self.distance(around.distance)
        logits: Tensor = self.tag(pairs.relu())
        return logits / self.temperature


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
