"""The `statements` task: tagging problems, requests and praise, and embedding each near its theme's name."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from reviewmill.contract import Finding
from reviewmill.inference.checkpoints import EMBEDDER, THEME_NAMES
from reviewmill.inference.design import Design
from reviewmill.inference.text.statements import to_statement_tags
from reviewmill.inference.theme_names import ThemeNames
from reviewmill.trainer.data.examples import Example, Statement
from reviewmill.trainer.evaluation.metrics import Scores
from reviewmill.trainer.evaluation.predictions import Prediction
from reviewmill.trainer.task import UNLABELLED, Features, Output, Task

if TYPE_CHECKING:
    from torch import Tensor

    from reviewmill.inference.engines.torch.heads import Head, StatementHead
    from reviewmill.trainer.data.corpus import Part
    from reviewmill.trainer.distill.theme_targets import Group
    from reviewmill.trainer.model.batch import EncodedBatch
    from reviewmill.trainer.recipe import Recipe

# Beside the tags' cross-entropy: the cosine distance from the target, and the cross-entropy over names.
COSINE_WEIGHT = 1.5
CONTRAST_WEIGHT = 0.25
CONTRAST_TEMPERATURE = 0.07

LEAST_OVERLAP = 1 / 3
"""The share of their union that a found span and a gold one must have in common."""


@dataclass(frozen=True, slots=True)
class _Located:
    """A gold statement, with its rows among a batch's vectors."""

    group: Group
    theme: str | None
    target: Tensor
    rows: slice


class Statements(Task):
    name = "statements"
    loss_weight = 2
    is_tagger = True
    reads_titles = True

    def is_labelled(self, example: Example) -> bool:
        return example.statements is not None

    def head(self, width: int, design: Design, features: Features) -> Head:
        from reviewmill.inference.engines.torch.heads import StatementHead

        return StatementHead(width, design)

    def prepare(self, head: Head, parts: Sequence[Part], recipe: Recipe, earlier: Path | None) -> None:
        from reviewmill.trainer.distill.theme_targets import theme_targets

        names = ThemeNames.read(earlier / THEME_NAMES) if earlier else None
        _own(head).targets = theme_targets(parts, recipe.sentence_encoder, names)
        _own(head).theme_weight = recipe.theme_weight

    def write_extras(self, head: Head, folder: Path) -> None:
        import torch

        from reviewmill.inference.engines.torch.tracing import trace

        trace(_own(head).embedder, {"means": torch.ones(2, head.width)}, folder / EMBEDDER)
        _own(head).targets.catalogue.write(folder / THEME_NAMES)

    def loss(self, batch: EncodedBatch, heads: Mapping[str, Head]) -> Output | None:
        from torch.nn.functional import cross_entropy

        from reviewmill.trainer.distill.theme_targets import group_of

        if not (texts := batch.labelled_for(self)):
            return None

        head, tags, located = _own(heads[self.name]), np.full(len(batch.vectors), UNLABELLED), []
        for text in texts:
            sample, first = text.sample, text.first
            for field, tokens in text.fields.items():
                ranges = {
                    tokens.covering(each.span): each
                    for each in sample.example.statements or ()
                    if each.field == field
                }
                ranges = {(start, end): each for (start, end), each in ranges.items() if start < end}
                if not sample.source.themes_only:
                    kinds = [(within, each.kind) for within, each in ranges.items()]
                    tags[first : first + len(tokens.ids)] = to_statement_tags(kinds, len(tokens.ids))
                group = group_of(sample.source, sample.example)
                located += [
                    _Located(group, each.theme, target, slice(first + start, first + end))
                    for (start, end), each in ranges.items()
                    if (target := head.targets.of(sample, each)) is not None
                ]
                first += len(tokens.ids)

        labelled = batch.tensor(tags != UNLABELLED)
        logits, targets = head.logits(batch.vectors)[labelled], batch.tensor(tags)[labelled]
        loss = cross_entropy(logits, targets, reduction="sum") / max(len(targets), 1)
        if located:
            loss = loss + head.theme_weight * _theme_loss(head, batch, located)
        return Output(loss, targets, logits.argmax(-1))

    def measures(self, predictions: Sequence[Prediction]) -> dict[str, Scores]:
        labelled = [each for each in predictions if self.is_labelled(each.example)]
        complaints = _Matches.of(labelled, ("problem", "request"))
        return {
            "problems and requests": complaints.span_scores(),
            "reviews with a problem or request": complaints.review_scores(),
            "praise": _Matches.of(labelled, ("praise",)).span_scores(),
            "nearest statement's theme": complaints.neighbour_scores(),
        }


def _own(head: Head) -> StatementHead:
    from reviewmill.inference.engines.torch.heads import StatementHead

    assert isinstance(head, StatementHead)
    return head


def _theme_loss(head: StatementHead, batch: EncodedBatch, located: Sequence[_Located]) -> Tensor:
    """The contrast parts names that a sentence encoder holds alike, such as "runs small" and "runs large"."""
    import torch
    from torch.nn.functional import cross_entropy

    located = sorted(located, key=lambda each: each.group)
    shares = np.zeros((len(located), len(batch.vectors)), dtype=np.float32)
    for row, each in enumerate(located):
        shares[row, each.rows] = 1 / (each.rows.stop - each.rows.start)
    vectors: Tensor = head.embedder(batch.tensor(shares) @ batch.vectors)

    targets = head.targets
    wanted = batch.tensor(torch.stack([each.target for each in located]))
    loss = COSINE_WEIGHT * (1 - (vectors * wanted).sum(-1)).sum()

    themed = [(row, each.group, targets.rows[each.theme]) for row, each in enumerate(located) if each.theme]
    for group, members in groupby(themed, key=lambda each: each[1]):
        rows, _, names = zip(*members, strict=True)
        rivals = targets.rivals[group]
        logits = vectors[list(rows)] @ batch.tensor(targets.embeddings[rivals]).T / CONTRAST_TEMPERATURE
        gold = batch.tensor(np.searchsorted(rivals, names))
        loss = loss + CONTRAST_WEIGHT * cross_entropy(logits, gold, reduction="sum")
    return loss / len(located)


@dataclass(frozen=True)
class _Matches:
    """For each review, its gold statements of some kinds and the findings of those kinds."""

    reviews: Sequence[tuple[Sequence[Statement], Sequence[Finding]]]

    @classmethod
    def of(cls, predictions: Sequence[Prediction], kinds: Collection[str]) -> _Matches:
        return cls(
            [
                (
                    [statement for statement in each.example.statements or () if statement.kind in kinds],
                    [finding for finding in each.found["statements"] if finding.label in kinds],
                )
                for each in predictions
            ]
        )

    def span_scores(self) -> Scores:
        recalled = [any(_match(one, each) for each in found) for gold, found in self.reviews for one in gold]
        correct = [any(_match(one, each) for one in gold) for gold, found in self.reviews for each in found]
        return _scores(correct, recalled)

    def review_scores(self) -> Scores:
        recalled = [bool(found) for gold, found in self.reviews if gold]
        return _scores([bool(gold) for gold, found in self.reviews if found], recalled)

    def neighbour_scores(self) -> Scores:
        """How often the nearest vector from another review has the same gold theme."""
        matched = [
            (review, one.theme, np.frombuffer(each.vector, dtype=np.int8))
            for review, (gold, found) in enumerate(self.reviews)
            for one in gold
            for each in found
            if one.theme and each.vector and _match(one, each)
        ]
        if len({review for review, _, _ in matched}) < 2:
            return {}

        reviews, themes, vectors = map(np.array, zip(*matched, strict=True))
        units = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
        nearest = [
            np.where(reviews == review, -2, units @ unit).argmax()
            for review, unit in zip(reviews, units, strict=True)
        ]
        return {"accuracy": float((themes[nearest] == themes).mean())}


def _match(gold: Statement, found: Finding) -> bool:
    (start, end), (found_start, found_end) = gold.span, found.span or (0, 0)
    shared = min(end, found_end) - max(start, found_start)
    return gold.field == found.field and shared >= LEAST_OVERLAP * (
        max(end, found_end) - min(start, found_start)
    )


def _scores(correct: Sequence[bool], recalled: Sequence[bool]) -> Scores:
    if not recalled:
        return {}
    precision, recall = fmean(correct or [False]), fmean(recalled)
    return {
        "precision": precision,
        "recall": recall,
        "F1": 2 * precision * recall / (precision + recall or 1),
    }
