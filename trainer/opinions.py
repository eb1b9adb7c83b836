"""The `opinions` task: tagging the words that judge each term."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from reviewmill.inference.design import Design
from reviewmill.inference.text.tags import REACH, to_tags
from reviewmill.trainer.data.examples import Example
from reviewmill.trainer.evaluation.metrics import Scores, match_scores
from reviewmill.trainer.evaluation.predictions import Prediction, found_terms, gold_terms
from reviewmill.trainer.task import Features, Output, Task

if TYPE_CHECKING:
    from reviewmill.inference.engines.torch.heads import Head
    from reviewmill.trainer.model.batch import EncodedBatch


class Opinions(Task):
    name = "opinions"
    loss_weight = 1.5
    is_tagger = True
    needs_terms = True

    def is_labelled(self, example: Example) -> bool:
        return any(aspect.opinions is not None for aspect in example.aspects or ())

    def head(self, width: int, design: Design, features: Features) -> Head:
        from reviewmill.inference.engines.torch.heads import TermTagger

        return TermTagger(width, design)

    def loss(self, batch: EncodedBatch, heads: Mapping[str, Head]) -> Output | None:
        from torch.nn.functional import cross_entropy

        from reviewmill.inference.engines.torch.heads import Surroundings

        places, tags = [], []
        for text in batch.labelled_for(self):
            for aspect, term in text.terms:
                if aspect.opinions is not None:
                    in_text = to_tags(map(text.tokens.covering, aspect.opinions), len(text.tokens.ids))
                    places.append(text.place(term))
                    tags.append(np.pad(in_text, REACH)[term[0] : term[0] + 2 * REACH])
        if not places:
            return None

        rows = batch.tensor(places)
        in_window = Surroundings.of(rows).in_window
        targets = batch.tensor(np.stack(tags))[in_window]
        logits = heads[self.name].logits(batch.vectors, rows)[in_window]
        return Output(cross_entropy(logits, targets), targets, logits.argmax(-1))

    def measures(self, predictions: Sequence[Prediction]) -> dict[str, Scores]:
        gold = {
            (place, span) for place, term in gold_terms(predictions).items() for span in term.opinions or ()
        }
        predicted = {
            (place, tuple(span))
            for place, finding in found_terms(predictions, self.name).items()
            for span in (finding.data or {}).get("spans", ())
        }
        return {"terms with opinions": match_scores(gold, predicted)} if gold else {}
