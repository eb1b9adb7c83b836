"""Completing a spreadsheet's labels with the model's own, so that marking one span denies no other."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from reviewmill.inference.analyzer import HeadAnalyzer
from reviewmill.inference.text.sentences import overlaps
from reviewmill.pipeline import Pipeline
from reviewmill.settings.models import Device
from reviewmill.trainer.data.corpus import Part
from reviewmill.trainer.data.examples import Example, Statement
from reviewmill.trainer.distill.teacher import aspects_of
from reviewmill.trainer.evaluation.pipelines import pipeline_of
from reviewmill.trainer.evaluation.predictions import Found, predict

FAINT = 0.05
"""Terms down to this probability are learnt at that probability. Learning them as none would cost recall."""


def completed(parts: Sequence[Part], start: Path, device: Device) -> list[Part]:
    """`start` is the checkpoint that the run begins with, so what was not corrected is held as it was."""
    model, faint = pipeline_of(start, device), _finding_faint_terms(start, device)

    def whole(part: Part) -> Part:
        train = _completed(_completed(part.train, model), faint)
        return replace(part, train=train, dev=_completed(part.dev, model))

    return [whole(part) if part.is_partial else part for part in parts]


def _finding_faint_terms(start: Path, device: Device) -> Pipeline:
    """It comes second, since a lower threshold also lengthens the terms that the usual one finds."""
    pipeline = pipeline_of(start, device, without=("stars", "statements"))
    if isinstance(tagger := pipeline.analyzers.get("ate"), HeadAnalyzer):
        for head in {tagger.routes.usual, *tagger.routes.by_language.values()}:
            tagger.load(head).term_threshold = FAINT
    return pipeline


def _completed(examples: Sequence[Example], model: Pipeline) -> list[Example]:
    return [_with_findings(*pair) for pair in zip(examples, predict(model, examples), strict=True)]


def _with_findings(example: Example, found: Found) -> Example:
    denied, aspects, statements = example.denied or (), example.aspects, example.statements
    if "ate" in found:
        settled = [each.span for each in aspects or ()] + [each.span for each in denied if each.task == "ate"]
        aspects = (
            *(aspects or ()),
            *(each for each in aspects_of(found) if not overlaps(each.span, settled)),
        )

    if statements is not None:
        places = [(each.field, each.span) for each in statements]
        places += [(each.field, each.span) for each in denied if each.task == "statements"]
        statements += tuple(
            Statement(each.field, each.span, each.label, vector=each.vector)
            for each in found.get("statements", ())
            if each.span
            and each.label
            and not overlaps(each.span, [span for field, span in places if field == each.field])
        )
    return replace(example, aspects=aspects, statements=statements)
