"""Uncertainty sampling: choosing the passages whose aspects a model is least sure of."""

from collections.abc import Iterable, Iterator, Sequence
from random import Random

from reviewmill.inference.text.sentences import sentence_spans
from reviewmill.pipeline import Pipeline
from reviewmill.trainer.data.examples import Example
from reviewmill.trainer.evaluation.predictions import Found, predict

SENTENCES_IN_A_PASSAGE = (1, 1, 1, 2, 3)
LONGEST_PASSAGE = 400

SHORT = 40
"""Characters added to each passage's length, so that a stray word or two does not come first."""


def passages(examples: Iterable[Example], random: Random) -> Iterator[Example]:
    """The texts in runs of a few sentences, with no labels."""
    for example in examples:
        sentences = sentence_spans(example.text)
        while sentences:
            count = random.choice(SENTENCES_IN_A_PASSAGE)
            run, sentences = sentences[:count], sentences[count:]
            if len(text := example.text[run[0][0] : run[-1][1]]) <= LONGEST_PASSAGE:
                yield Example(text)


def most_uncertain(examples: Sequence[Example], student: Pipeline, count: int) -> list[Example]:
    uncertainties = {
        example: _uncertainty(found) / (len(example.text) + SHORT)
        for example, found in zip(examples, predict(student, examples), strict=True)
    }
    return sorted(uncertainties, key=uncertainties.__getitem__, reverse=True)[:count]


def _uncertainty(found: Found) -> float:
    return sum(1 - (each.confidence or 0) for task in ("ate", "polarity") for each in found.get(task, ()))
