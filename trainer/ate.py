"""The `ate` task: tagging aspect terms."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from reviewmill.contract import SENTIMENTS
from reviewmill.inference.design import Design
from reviewmill.inference.text.tags import BEGINS, OUTSIDE, to_tags
from reviewmill.trainer.data.examples import Example
from reviewmill.trainer.evaluation.metrics import Scores, class_scores, match_scores
from reviewmill.trainer.evaluation.predictions import Prediction, found_terms, gold_terms
from reviewmill.trainer.task import UNLABELLED, Features, Output, Task

if TYPE_CHECKING:
    from torch import Tensor

    from reviewmill.inference.engines.torch.heads import Head
    from reviewmill.trainer.model.batch import EncodedBatch

SUSPECTED = 0.15
"""The probability of being a term above which an unlabelled word may be a neutral one."""


class AspectTerms(Task):
    name = "ate"
    loss_weight = 3
    is_tagger = True

    def is_labelled(self, example: Example) -> bool:
        return example.aspects is not None

    def head(self, width: int, design: Design, features: Features) -> Head:
        from reviewmill.inference.engines.torch.heads import Tagger

        return Tagger(width, design)

    def loss(self, batch: EncodedBatch, heads: Mapping[str, Head]) -> Output | None:
        from torch.nn.functional import nll_loss

        if not (texts := batch.labelled_for(self)):
            return None

        tags = np.full(len(batch.vectors), UNLABELLED)
        certainty = np.ones(len(tags), dtype=np.float32)
        for text in texts:
            terms = {term: aspect.probability for aspect, term in text.terms}
            tags[text.rows] = to_tags(terms, len(text.tokens.ids))
            for term, probability in terms.items():
                certainty[text.rows][slice(*term)] = probability

        log_probabilities = heads[self.name].logits(batch.vectors).log_softmax(-1)
        targets = batch.tensor(tags.copy())
        labelled = targets != UNLABELLED

        suspected = (log_probabilities[:, OUTSIDE].exp() < 1 - SUSPECTED).cpu().numpy() & (tags == OUTSIDE)
        suspects = [
            text.place((token, token + 1))
            for text in texts
            if text.sample.source.opinionated_only
            for token in np.flatnonzero(suspected[text.rows]).tolist()
        ]
        tags[[place[0] for place in suspects]] = UNLABELLED

        # What a teacher withholds from a term goes to its being none.
        as_tagged = nll_loss(log_probabilities, batch.tensor(tags), ignore_index=UNLABELLED, reduction="none")
        loss = (-log_probabilities[:, OUTSIDE]).lerp(as_tagged, batch.tensor(certainty)).sum()
        if suspects:
            loss = loss + _partial_loss(
                log_probabilities, batch.tensor(suspects), batch, heads.get("polarity")
            )
        return Output(loss / labelled.sum(), targets[labelled], log_probabilities.argmax(-1)[labelled])

    def measures(self, predictions: Sequence[Prediction]) -> dict[str, Scores]:
        if not (gold := gold_terms(predictions)):
            return {}

        targets, predicted = zip(*(pair for each in predictions for pair in each.tags), strict=True)
        measures = {
            "terms": match_scores(gold.keys(), found_terms(predictions, self.name).keys()),
            "tokens": class_scores(targets, predicted),
        }
        for name, tag in {"tokens that start a term": "start", "tokens inside a term": "inside"}.items():
            places = [{n for n, each in enumerate(side) if each == tag} for side in (targets, predicted)]
            measures[name] = match_scores(*places)
        return measures


def _partial_loss(
    log_probabilities: Tensor, places: Tensor, batch: EncodedBatch, polarity: Head | None
) -> Tensor:
    """Where only terms with an opinion are labelled, any other word is either no term or a neutral one."""
    words = log_probabilities[places[:, 0]]
    if polarity is None:
        neutral = batch.tensor(0.5).log()
    else:
        neutral = polarity.logits(batch.vectors, places).log_softmax(-1)[:, SENTIMENTS.index("neutral")]
    return -words[:, OUTSIDE].logaddexp(words[:, BEGINS:].logsumexp(-1) + neutral).sum()
