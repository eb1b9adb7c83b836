"""Completing a spreadsheet's labels with the model's own, so that marking one span denies no other."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from reviewmill.inference.text.sentences import overlaps
from reviewmill.pipeline import Pipeline
from reviewmill.settings.models import Device
from reviewmill.trainer.data.corpus import Part
from reviewmill.trainer.data.examples import Example, Statement
from reviewmill.trainer.distill.teacher import aspects_of
from reviewmill.trainer.evaluation.pipelines import pipeline_of
from reviewmill.trainer.evaluation.predictions import Found, predict


def completed(parts: Sequence[Part], start: Path, device: Device) -> list[Part]:
    """`start` is the checkpoint that the run begins with, so what was not corrected is held as it was."""
    model = pipeline_of(start, device)
    return [
        replace(part, train=_completed(part.train, model), dev=_completed(part.dev, model))
        if part.is_partial
        else part
        for part in parts
    ]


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
