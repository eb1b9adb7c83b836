"""Distillation: a stronger checkpoint labels the aspects of reviews, and the statements of translations."""

import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np

from reviewmill.contract import Finding
from reviewmill.errors import ReviewmillError
from reviewmill.pipeline import Pipeline
from reviewmill.settings.models import Device
from reviewmill.trainer.data.corpus import Part
from reviewmill.trainer.data.examples import Aspect, Example
from reviewmill.trainer.data.readers import read_examples
from reviewmill.trainer.data.readers.spans import write_spans
from reviewmill.trainer.data.sampling import draw
from reviewmill.trainer.distill.alignment import Aligner
from reviewmill.trainer.distill.uncertainty import most_uncertain, passages
from reviewmill.trainer.evaluation.pipelines import pipeline_of
from reviewmill.trainer.evaluation.predictions import Found, predict
from reviewmill.trainer.loop.state import replacing
from reviewmill.trainer.model.backbone import checkpoint_of
from reviewmill.trainer.recipe import DataSet, Recipe

log = logging.getLogger(__name__)

TEXTS_PER_FILE = 1000
SCREENED_PER_PASSAGE = 4
MODEL_LABELLED = "aspects model-labelled by the teacher"
CARRIED_OVER = "its own aspects, and statements model-labelled by the teacher in the originals"


@dataclass
class Teacher:
    checkpoint: Path
    recipe: Recipe
    store: Path
    """The folder that keeps its labels, so that a resumed run does not redo them."""
    device: Device = "auto"

    def add_labels(self, parts: Sequence[Part]) -> Iterator[Part]:
        """Each part, after one of those of its texts and passages that the teacher labelled."""
        if "ate" not in self._pipeline.analyzers:
            raise ReviewmillError(
                "The teacher marks no aspects. Give --teacher a checkpoint for ate or polarity."
            )

        for part in parts:
            if originals := part.source.translation_of:
                labelled, labels = list(self._translations(part, originals)), CARRIED_OVER
            else:
                labelled, labels = [*self._whole_texts(part), *self._uncertain_passages(part)], MODEL_LABELLED
            if labelled:
                kept = part.source.model_dump(include={"path", "labels", "star_shares", "credit"})
                yield Part(DataSet(**kept, epochs=part.source.teacher_epochs), labelled, [], labels=labels)

            # Ratings that are rare would otherwise be left with too few texts, so the whole part stays.
            yield part

    def _whole_texts(self, part: Part) -> Iterator[Example]:
        chosen = self._choose([example for example in part.train if example.aspects is None], part)
        for texts in _in_files(list(chosen.values()), TEXTS_PER_FILE):
            yield from (replace(chosen[each.text], aspects=each.aspects) for each in self._label(texts, list))

    def _translations(self, part: Part, originals: Path) -> Iterator[Example]:
        if "statements" not in self._pipeline.analyzers:
            raise ReviewmillError(
                "translation_of needs a teacher that finds statements. Give --teacher such a checkpoint."
            )

        chosen = self._choose(part.train, part)
        for texts in _in_files(list(chosen.values()), TEXTS_PER_FILE):
            placed = self._stored(texts, lambda texts: self._aligner.carry_over(texts, originals))
            yield from (replace(chosen[each.text], statements=each.statements) for each in placed)

    def _choose(self, examples: Sequence[Example], part: Part) -> dict[str, Example]:
        limits = part.source.teacher_labels, self.recipe.teacher_labels, len(examples)
        count = min(next(limit for limit in limits if limit is not None), len(examples))
        random = np.random.default_rng([self.recipe.seed, len(examples)])

        if chosen := {each.text: each for each in draw(examples, count, self.recipe.star_balance, random)}:
            log.info(f"The teacher is labelling {len(chosen):,} texts of {part.name}.")
        return chosen

    def _uncertain_passages(self, part: Part) -> Iterator[Example]:
        if not (count := part.source.teacher_passages):
            return

        random = Random(self.recipe.seed)
        shuffled = random.sample(part.train, len(part.train))
        pool = list(dict.fromkeys(islice(passages(shuffled, random), count * SCREENED_PER_PASSAGE)))

        log.info(f"The teacher is labelling {min(count, len(pool)):,} uncertain passages of {part.name}.")
        for screened in _in_files(pool, TEXTS_PER_FILE * SCREENED_PER_PASSAGE):
            share = count * len(screened) // len(pool)
            yield from self._label(screened, partial(most_uncertain, student=self._student, count=share))

    def _label(
        self, offered: Sequence[Example], choose: Callable[[Sequence[Example]], list[Example]]
    ) -> list[Example]:
        def labelled(offered: Sequence[Example]) -> list[Example]:
            chosen = choose(offered)
            predictions = zip(chosen, predict(self._pipeline, chosen), strict=True)
            return [Example(each.text, aspects=aspects_of(found)) for each, found in predictions]

        return self._stored(offered, labelled)

    def _stored(
        self, offered: Sequence[Example], label: Callable[[Sequence[Example]], list[Example]]
    ) -> list[Example]:
        digest = hashlib.sha256(repr((self._pipeline.versions, offered)).encode()).hexdigest()[:16]
        path = self.store / f"labels-{digest}.jsonl"
        if not path.exists():
            with replacing(path) as unfinished:
                write_spans(label(offered), unfinished)
        return read_examples(path) if path.stat().st_size else []

    @cached_property
    def _aligner(self) -> Aligner:
        return Aligner(self._pipeline)

    @cached_property
    def _pipeline(self) -> Pipeline:
        return pipeline_of(self.checkpoint, self.device)

    @cached_property
    def _student(self) -> Pipeline:
        checkpoint = checkpoint_of(self.recipe)
        student = checkpoint and pipeline_of(
            checkpoint, self.device, without=("stars", "opinions", "statements")
        )
        if not student or "ate" not in student.analyzers:
            raise ReviewmillError(
                "teacher_passages needs a backbone that already marks aspects. "
                "Give --backbone such a checkpoint, or use teacher_labels instead."
            )
        return student


def _in_files(examples: Sequence[Example], size: int) -> Iterator[Sequence[Example]]:
    return (examples[start : start + size] for start in range(0, len(examples), size))


def aspects_of(found: Found) -> tuple[Aspect, ...]:
    polarities = {finding.span: _probabilities(finding) for finding in found.get("polarity", ())}
    opinions = {each.span: tuple(map(tuple, each.data["spans"])) for each in found.get("opinions", ())}
    no_opinion = () if "opinions" in found else None
    return tuple(
        Aspect(
            term.span, polarities.get(term.span), opinions.get(term.span, no_opinion), term.confidence or 1
        )
        for term in found["ate"]
        if term.span
    )


def _probabilities(polarity: Finding) -> tuple[float, ...]:
    """The three probabilities, from the largest of them and the lead of positive over negative."""
    largest, lead = polarity.confidence or 0, polarity.value or 0
    polar = 1 - largest if polarity.label == "neutral" else 2 * largest - abs(lead)
    return tuple(round(max(each, 0), 4) for each in ((polar - lead) / 2, 1 - polar, (polar + lead) / 2))
