"""Distillation: a stronger checkpoint marks the aspects of reviews that have none marked."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from reviewmill.contract import Finding
from reviewmill.errors import ReviewmillError
from reviewmill.pipeline import Pipeline
from reviewmill.trainer.corpus import Part
from reviewmill.trainer.examples import Aspect, Example
from reviewmill.trainer.labelled import read_examples
from reviewmill.trainer.labelled.spans import write_spans
from reviewmill.trainer.lessons import draw
from reviewmill.trainer.predictions import Found, predict
from reviewmill.trainer.recipe import Recipe

log = logging.getLogger(__name__)

TEXTS_PER_FILE = 1000
MODEL_LABELLED = "aspects model-labelled by the teacher"


def with_teacher_labels(
    parts: Sequence[Part], teacher: Pipeline, recipe: Recipe, store: Path
) -> Iterator[Part]:
    """Each part, split where it can be into the texts that the teacher labelled and the rest."""
    if "ate" not in teacher.analyzers:
        raise ReviewmillError(
            "The teacher marks no aspects. Give --teacher a checkpoint for ate or polarity."
        )

    for part in parts:
        unmarked = [example for example in part.train if example.aspects is None]
        count = len(unmarked) if part.source.teacher_labels is None else part.source.teacher_labels
        drawn = draw(
            unmarked, min(count, len(unmarked)), recipe.star_balance, np.random.default_rng(recipe.seed)
        )
        chosen = list(dict.fromkeys(drawn))
        if not chosen:
            yield part
            continue

        log.info(f"The teacher is labelling {len(chosen):,} texts of {part.source.path.name}.")
        labelled = [
            example
            for start in range(0, len(chosen), TEXTS_PER_FILE)
            for example in _label(chosen[start : start + TEXTS_PER_FILE], teacher, store)
        ]
        source = part.source.model_copy(update={"epochs": part.source.teacher_epochs})
        yield Part(source, labelled, dev=[], labels=MODEL_LABELLED)

        # Ratings that are rare would otherwise be left with too few texts, so the whole part stays.
        yield part


def _label(examples: Sequence[Example], teacher: Pipeline, store: Path) -> list[Example]:
    """Labels are kept under a digest of the texts and the teacher, so a resumed run does not redo them."""
    digest = hashlib.sha256(repr((teacher.versions, examples)).encode()).hexdigest()[:16]
    path = store / f"labels-{digest}.jsonl"
    if not path.exists():
        found = predict(teacher, examples)
        store.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")
        write_spans(
            (replace(e, aspects=_aspects(f)) for e, f in zip(examples, found, strict=True)), unfinished
        )
        unfinished.replace(path)
    return [replace(e, aspects=read.aspects) for e, read in zip(examples, read_examples(path), strict=True)]


def _aspects(found: Found) -> tuple[Aspect, ...]:
    polarities = {finding.span: _chances(finding) for finding in found.get("polarity", ())}
    opinions = {finding.span: tuple(finding.data["spans"]) for finding in found.get("opinions", ())}
    no_opinion = () if "opinions" in found else None
    return tuple(
        Aspect(term.span, polarities.get(term.span), opinions.get(term.span, no_opinion))
        for term in found["ate"]
        if term.span
    )


def _chances(polarity: Finding) -> tuple[float, ...]:
    """The three chances, from the largest of them and the lead of positive over negative."""
    largest, lead = polarity.confidence or 0, polarity.value or 0
    polar = 1 - largest if polarity.label == "neutral" else 2 * largest - abs(lead)
    return tuple(round(max(chance, 0), 4) for chance in ((polar - lead) / 2, 1 - polar, (polar + lead) / 2))
