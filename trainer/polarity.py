"""The `polarity` task: what a review thinks of each of its terms."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from reviewmill.contract import SENTIMENTS
from reviewmill.inference.design import Design
from reviewmill.trainer.data.examples import Example
from reviewmill.trainer.evaluation.metrics import Scores, label_scores, match_scores
from reviewmill.trainer.evaluation.predictions import Prediction, found_terms, gold_terms
from reviewmill.trainer.task import Features, Output, Task

if TYPE_CHECKING:
    from reviewmill.inference.engines.torch.heads import Head
    from reviewmill.trainer.model.batch import EncodedBatch


class Polarity(Task):
    name = "polarity"
    loss_weight = 0.7
    features = ("tokens", "pairs")
    needs_terms = True

    def is_labelled(self, example: Example) -> bool:
        return any(aspect.polarity for aspect in example.aspects or ())

    def count_classes(self, example: Example, head: Head) -> Counter[int]:
        return Counter(SENTIMENTS.index(each.sentiment) for each in example.aspects or () if each.sentiment)

    def head(self, width: int, design: Design, features: Features) -> Head:
        from reviewmill.inference.engines.torch.heads import PairClassifier, TermClassifier

        return (PairClassifier if features == "pairs" else TermClassifier)(width, design, len(SENTIMENTS))

    def loss(self, batch: EncodedBatch, heads: Mapping[str, Head]) -> Output | None:
        import torch

        from reviewmill.inference.engines.torch.heads import PairClassifier

        head, texts = heads[self.name], batch.labelled_for(self)
        terms = [(text, aspect, term) for text in texts for aspect, term in text.terms]
        labelled = {row: text.sample.source for row, (text, aspect, _) in enumerate(terms) if aspect.polarity}
        if not labelled:
            return None

        if isinstance(head, PairClassifier):
            logits = head.logits(torch.cat([text.pooled for text in texts]))
        else:
            logits = head.logits(batch.vectors, batch.tensor([text.place(term) for text, _, term in terms]))

        odds = batch.tensor([(1.0, source.neutral_odds, 1.0) for source in labelled.values()])
        logits = logits[list(labelled)] + odds.log()
        soft_targets = batch.tensor([aspect.polarity for _, aspect, _ in terms if aspect.polarity])
        losses = torch.nn.functional.cross_entropy(logits, soft_targets, reduction="none")
        targets = soft_targets.argmax(-1)
        return Output(head.weighted_mean(losses, targets), targets, logits.argmax(-1))

    def measures(self, predictions: Sequence[Prediction]) -> dict[str, Scores]:
        pairs = [(aspect.sentiment, finding) for each in predictions for aspect, finding in each.polarities]
        is_end_to_end = pairs and "ate" in predictions[0].found
        return {
            "polarity": label_scores(pairs),
            **(_end_to_end_measures(predictions) if is_end_to_end else {}),
        }


def _end_to_end_measures(predictions: Sequence[Prediction]) -> dict[str, Scores]:
    """Terms labelled as a conflict are left out on both sides."""
    aspects = gold_terms(predictions)
    labels = {place: aspect.sentiment for place, aspect in aspects.items() if aspect.sentiment}
    gold = set(labels.items())
    predicted = {
        (place, finding.label)
        for place, finding in found_terms(predictions, "polarity").items()
        if place in labels or place not in aspects
    }

    # Some sets label only the terms that carry an opinion, and are fairly measured on those alone.
    gold_polar = {pair for pair in gold if pair[1] != "neutral"}
    predicted_polar = {pair for pair in predicted if pair[1] != "neutral"}
    return {
        "terms with polarity": match_scores(gold, predicted),
        "non-neutral terms": match_scores({p for p, _ in gold_polar}, {p for p, _ in predicted_polar}),
        "non-neutral terms with polarity": match_scores(gold_polar, predicted_polar),
    }
