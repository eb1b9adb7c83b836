"""Completing a spreadsheet's labels with the model's own, so that marking one span denies no other."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from reviewmill.inference.checkpoints import HeadManifest, heads_in
from reviewmill.inference.text.sentences import overlaps
from reviewmill.pipeline import Pipeline
from reviewmill.settings.models import Device
from reviewmill.trainer.data.corpus import Part
from reviewmill.trainer.data.examples import Example, Statement
from reviewmill.trainer.distill.teacher import aspects_of
from reviewmill.trainer.evaluation.pipelines import pipeline_of
from reviewmill.trainer.evaluation.predictions import Found, predict
from reviewmill.trainer.recipe import DataSet

REHEARSAL = Path(__file__).parent / "rehearsal.txt"


def is_partial(part: Part) -> bool:
    return any(example.denied is not None for example in part.train)


def completed(parts: Sequence[Part], start: Path, device: Device) -> list[Part]:
    """`start` is the checkpoint that the run begins with, so that what was not corrected is held as it was.

    Reviews of many other kinds are rehearsed with its labels, or the corrections would spill over to those.
    """
    model = pipeline_of(start, device)
    has_statements = "statements" in model.analyzers and any(
        example.statements is not None for part in parts for example in part.train
    )
    languages = HeadManifest.read(start / heads_in(start)[0]).languages
    rehearsed = [
        Example(text, statements=() if has_statements else None)
        for language, text in (line.split("\t") for line in REHEARSAL.read_text("utf-8").splitlines())
        if language in languages
    ]
    source = DataSet(
        path=Path(REHEARSAL.name), epochs=1, credit="Written for this project by a language model."
    )
    return [
        *(
            replace(part, train=_completed(part.train, model), dev=_completed(part.dev, model))
            if is_partial(part)
            else part
            for part in parts
        ),
        Part(source, _completed(rehearsed, model), dev=[], labels="model-labelled by the backbone"),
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
