"""The `stars` task: the rating that a review implies."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from reviewmill.inference.design import Design
from reviewmill.inference.ratings import STARS_OF, class_ratings
from reviewmill.trainer.data.examples import Example
from reviewmill.trainer.evaluation.metrics import Scores, class_scores, label_scores
from reviewmill.trainer.evaluation.predictions import Prediction
from reviewmill.trainer.task import Features, Output, Task

if TYPE_CHECKING:
    from torch import Tensor

    from reviewmill.inference.engines.torch.heads import Head, RatingHead
    from reviewmill.trainer.model.batch import EncodedBatch, EncodedSample

WORST_ERROR = 4


class Stars(Task):
    name = "stars"
    loss_weight = 0.5
    features = ("tokens", "windows")
    reads_titles = True

    def is_labelled(self, example: Example) -> bool:
        return example.sentiment is not None

    def count_classes(self, example: Example, head: Head) -> Counter[int]:
        return Counter(_classes_of(example, head.classes) if example.sentiment else ())

    def head(self, width: int, design: Design, features: Features) -> Head:
        from reviewmill.inference.engines.torch.heads import AttentionRatingHead, DenseRatingHead

        is_dense = design.head.plain or features == "windows"
        return (DenseRatingHead if is_dense else AttentionRatingHead)(width, design)

    def loss(self, batch: EncodedBatch, heads: Mapping[str, Head]) -> Output | None:
        from reviewmill.inference.engines.torch.heads import RatingHead

        head, rated = heads[self.name], batch.labelled_for(self)
        assert isinstance(head, RatingHead)
        if not rated:
            return None

        outputs = _outputs(head, batch, rated)
        shifts = batch.tensor([text.sample.star_shift for text in rated])
        logits = head.as_logits(outputs) + shifts[:, head.ratings.round().long() - 1]

        # A label such as "positive" allows several classes, and the model may choose among them.
        allowed = np.zeros(logits.shape, dtype=bool)
        for row, text in enumerate(rated):
            allowed[row, _classes_of(text.sample.example, head.classes)] = True
        among_allowed = logits.masked_fill(~batch.tensor(allowed), -1e4)
        targets = among_allowed.argmax(-1)

        if head.design.labels == "score" and head.training:
            exact = batch.tensor([_exact_stars(text.sample.example) for text in rated])
            losses = (head.as_stars(outputs)[:, 0] - exact).square()
        else:
            losses = logits.logsumexp(-1) - among_allowed.logsumexp(-1)
            if not head.design.head.plain:
                # The ranked probability score makes a far miss cost more than a near one, with no bias.
                gaps = (logits.softmax(-1) - among_allowed.detach().softmax(-1)).cumsum(-1)
                losses = losses + gaps.square().sum(-1) * min(1, 5 / head.classes)

        stars = head.ratings.round()
        return Output(head.weighted_mean(losses, targets), stars[targets], stars[logits.argmax(-1)])

    def measures(self, predictions: Sequence[Prediction]) -> dict[str, Scores]:
        return {
            "stars": _star_scores([each for each in predictions if each.rating and each.example.stars]),
            "sentiment": label_scores(
                [(each.example.sentiment, each.rating) for each in predictions if each.rating]
            ),
        }


def _outputs(head: RatingHead, batch: EncodedBatch, texts: Sequence[EncodedSample]) -> Tensor:
    """The last layer's outputs for each text."""
    import torch

    from reviewmill.inference.engines.torch.heads import AttentionRatingHead

    if isinstance(head, AttentionRatingHead):
        edges = [edge for text in texts for edge in (text.first, text.first + text.size)]
        pooled = [head.pool(vectors) for vectors in batch.vectors.tensor_split(edges)[1::2]]
    else:
        pooled = [text.pooled.mean(0) for text in texts]
    outputs: Tensor = head.judge(torch.stack(pooled))
    return outputs


def _classes_of(example: Example, count: int) -> list[int]:
    """Those of a head's classes that the example's label allows."""
    ratings = class_ratings(count)
    by_star = example.stars and count >= 5
    stars = [example.stars] if by_star else STARS_OF[example.sentiment or ""]
    classes = [index for index, rating in enumerate(ratings) if round(rating) in stars]
    if by_star:
        return [min(classes, key=lambda index: abs(ratings[index] - _exact_stars(example)))]
    return classes


def _exact_stars(example: Example) -> float:
    stars = STARS_OF[example.sentiment or ""]
    return example.exact_stars or example.stars or sum(stars) / len(stars)


def _star_scores(predictions: Sequence[Prediction]) -> Scores:
    predicted = [each.stars for each in predictions]
    if not any(predicted):
        return {}

    given = [each.example.stars or 0 for each in predictions]
    near = [bool(guess and abs(guess - stars) <= 1) for guess, stars in zip(predicted, given, strict=True)]
    errors = [
        abs(each.rating.value - _exact_stars(each.example))
        if each.rating and each.rating.value
        else WORST_ERROR
        for each in predictions
    ]
    return class_scores(given, predicted) | {"within one": fmean(near), "mean error": fmean(errors)}
