"""Measuring analyzers against labelled examples. A review that is skipped counts as wrong."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from reviewmill.contract import Finding
from reviewmill.inference.sentences import Span
from reviewmill.pipeline import Pipeline
from reviewmill.trainer.examples import Aspect, Example
from reviewmill.trainer.metrics import Scores, calibration_error, class_scores, match_scores
from reviewmill.trainer.predictions import Found, predict
from reviewmill.trainer.recipe import TASKS

Place = tuple[int, Span | None]
"""A text's number, and a span of it."""

_NOTHING = Finding(confidence=0)
_TOKEN = re.compile(r"\w+|\S")
_WORST_ERROR = 4


@dataclass(frozen=True)
class Answer:
    """An example, and what the analyzers that are being measured made of it."""

    example: Example
    found: Found
    judged: dict[Span | None, Finding] | None
    """The polarity of the example's own terms, if that is being measured."""

    @property
    def rating(self) -> Finding | None:
        """None unless stars are being measured, and the example has a label for them."""
        is_measured = "stars" in self.found and self.example.sentiment
        return next(iter(self.found["stars"]), _NOTHING) if is_measured else None

    @property
    def stars(self) -> int | None:
        data = self.rating and self.rating.data
        return data.get("stars") if isinstance(data, dict) else None

    @property
    def polarities(self) -> list[tuple[Aspect, Finding]]:
        """Terms marked as a conflict are left out."""
        if self.judged is None:
            return []
        aspects = {aspect.span: aspect for aspect in self.example.aspects or () if aspect.sentiment}
        return [(aspect, self.judged.get(span, _NOTHING)) for span, aspect in aspects.items()]

    @property
    def tags(self) -> list[tuple[str, str]]:
        """The right and the predicted tag of each word and mark."""
        if self.example.aspects is None or "ate" not in self.found:
            return []
        text, terms = self.example.text, [finding.span for finding in self.found["ate"] if finding.span]
        right = _tags(text, [aspect.span for aspect in self.example.aspects])
        return list(zip(right, _tags(text, terms), strict=True))


def examine(pipeline: Pipeline, examples: Sequence[Example], tasks: Collection[str] = TASKS) -> list[Answer]:
    """An answer for each example that has labels for any of the tasks."""
    measured = [task for task in TASKS if task in tasks and task in pipeline.analyzers]
    labelled = [example for example in examples if any(map(example.has_labels_for, measured))]

    marked = [example for example in labelled if example.aspects and "polarity" in measured]
    on_marked = zip(marked, predict(pipeline, marked, on_marked_terms=True), strict=True)
    judged = {
        example: {finding.span: finding for finding in found["polarity"]} for example, found in on_marked
    }

    return [
        Answer(example, {task: found[task] for task in measured}, judged.get(example))
        for example, found in zip(labelled, predict(pipeline, labelled), strict=True)
    ]


def measure(answers: Sequence[Answer]) -> dict[str, Scores]:
    """Every measure that these labels and analyzers allow."""
    polarities = [(aspect.sentiment, finding) for answer in answers for aspect, finding in answer.polarities]
    measures = {
        "stars": _star_scores([answer for answer in answers if answer.rating and answer.example.stars]),
        "sentiment": _label_scores(
            [(each.example.sentiment, each.rating) for each in answers if each.rating]
        ),
        "polarity": _label_scores(polarities),
        **_term_measures([each for each in answers if each.example.aspects is not None]),
    }
    return {name: scores for name, scores in measures.items() if scores}


def _star_scores(answers: Sequence[Answer]) -> Scores:
    predicted = [answer.stars for answer in answers]
    if not any(predicted):
        return {}

    given = [answer.example.stars or 0 for answer in answers]
    near = [bool(guess and abs(guess - stars) <= 1) for guess, stars in zip(predicted, given, strict=True)]
    errors = [
        abs(each.rating.value - (each.example.exact_stars or stars))
        if each.rating and each.rating.value
        else _WORST_ERROR
        for each, stars in zip(answers, given, strict=True)
    ]
    return class_scores(given, predicted) | {"within one": fmean(near), "mean error": fmean(errors)}


def _label_scores(pairs: Sequence[tuple[str | None, Finding]]) -> Scores:
    if not pairs:
        return {}
    right, findings = zip(*pairs, strict=True)
    correct = [finding.label == label for label, finding in pairs]
    error = calibration_error(correct, [finding.confidence or 0 for finding in findings])
    return class_scores(right, [finding.label for finding in findings]) | {"calibration error": error}


def _term_measures(answers: Sequence[Answer]) -> dict[str, Scores]:
    aspects: dict[Place, Aspect] = {
        (n, aspect.span): aspect for n, each in enumerate(answers) for aspect in each.example.aspects or ()
    }
    if not aspects:
        return {}

    analyzers, measures = answers[0].found.keys(), {}
    if "ate" in analyzers:
        measures["terms"] = match_scores(aspects.keys(), _by_place(answers, "ate").keys())
        measures |= _token_measures([pair for answer in answers for pair in answer.tags])
    if {"ate", "polarity"} <= analyzers:
        measures |= _joint_measures(aspects, _by_place(answers, "polarity"))
    if "opinions" in analyzers and any(aspect.opinions for aspect in aspects.values()):
        measures["terms with opinions"] = _pair_scores(aspects, _by_place(answers, "opinions"))
    return measures


def _token_measures(tags: Sequence[tuple[str, str]]) -> dict[str, Scores]:
    right, predicted = zip(*tags, strict=True)
    measures = {"tokens": class_scores(right, predicted)}
    for name, tag in {"tokens that start a term": "start", "tokens inside a term": "inside"}.items():
        places = [{n for n, each in enumerate(side) if each == tag} for side in (right, predicted)]
        measures[name] = match_scores(*places)
    return measures


def _tags(text: str, terms: Iterable[Span]) -> list[str]:
    tokens = [match.span() for match in _TOKEN.finditer(text)]
    tags = ["none"] * len(tokens)
    for start, end in terms:
        covered = [n for n, token in enumerate(tokens) if token[0] < end and start < token[1]]
        for n in covered:
            tags[n] = "start" if n == covered[0] else "inside"
    return tags


def _joint_measures(aspects: dict[Place, Aspect], judged: dict[Place, Finding]) -> dict[str, Scores]:
    """Terms marked as a conflict are left out on both sides."""
    labels = {place: aspect.sentiment for place, aspect in aspects.items() if aspect.sentiment}
    right = set(labels.items())
    predicted = {
        (place, each.label) for place, each in judged.items() if place in labels or place not in aspects
    }

    # Some sets mark only the terms that carry an opinion, and are fairly measured on those alone.
    right_polar = {pair for pair in right if pair[1] != "neutral"}
    predicted_polar = {pair for pair in predicted if pair[1] != "neutral"}
    return {
        "terms with polarity": match_scores(right, predicted),
        "non-neutral terms": match_scores({p for p, _ in right_polar}, {p for p, _ in predicted_polar}),
        "non-neutral terms with polarity": match_scores(right_polar, predicted_polar),
    }


def _pair_scores(aspects: dict[Place, Aspect], found: dict[Place, Finding]) -> Scores:
    right = {(place, span) for place, aspect in aspects.items() for span in aspect.opinions or ()}
    spans = {place: (finding.data or {}).get("spans", ()) for place, finding in found.items()}
    return match_scores(right, {(place, tuple(span)) for place in spans for span in spans[place]})


def _by_place(answers: Sequence[Answer], analyzer: str) -> dict[Place, Finding]:
    return {(n, finding.span): finding for n, each in enumerate(answers) for finding in each.found[analyzer]}
