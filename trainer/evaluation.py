"""Measuring analyzers against labelled examples. A review that is skipped counts as wrong."""

from collections.abc import Sequence
from statistics import fmean

from reviewmill.contract import SENTIMENTS, Finding
from reviewmill.inference.ratings import SENTIMENT_OF
from reviewmill.inference.sentences import Span
from reviewmill.pipeline import Pipeline
from reviewmill.trainer.examples import Aspect, Example
from reviewmill.trainer.metrics import Scores, calibration_error, class_scores, match_scores
from reviewmill.trainer.predictions import Found, predict

Place = tuple[int, Span | None]
"""A text's number, and a span of it."""

_NOTHING = Finding(confidence=0)


def evaluate(pipeline: Pipeline, examples: Sequence[Example]) -> dict[str, Scores]:
    """Every measure that these labels and analyzers allow."""
    analyzers = pipeline.analyzers.keys()
    measures: dict[str, Scores] = {}

    rated = [example for example in examples if example.stars]
    if rated and "stars" in analyzers:
        measures |= _rating_measures(rated, predict(pipeline, rated))

    marked = [example for example in examples if example.aspects is not None]
    aspects: dict[Place, Aspect] = {
        (n, a.span): a for n, each in enumerate(marked) for a in each.aspects or ()
    }
    if aspects and "ate" in analyzers:
        found = predict(pipeline, marked)
        measures["terms"] = match_scores(aspects.keys(), _by_place(found, "ate").keys())
        if "polarity" in analyzers:
            on_marked = predict(pipeline, marked, on_marked_terms=True)
            measures["polarity"] = _polarity_scores(aspects, _by_place(on_marked, "polarity"))
            measures |= _joint_measures(aspects, _by_place(found, "polarity"))
        if "opinions" in analyzers and any(aspect.opinions for aspect in aspects.values()):
            measures["terms with opinions"] = _pair_scores(aspects, _by_place(found, "opinions"))
    return measures


def _rating_measures(rated: Sequence[Example], found: Sequence[Found]) -> dict[str, Scores]:
    given = [example.stars or 0 for example in rated]
    findings = [(each["stars"] or [_NOTHING])[0] for each in found]
    measures = {"sentiment": _label_scores([SENTIMENT_OF[stars] for stars in given], findings)}

    predicted = [(finding.data or {}).get("stars") for finding in findings]
    if any(predicted):
        near = fmean(
            bool(guess) and abs(guess - stars) <= 1 for guess, stars in zip(predicted, given, strict=True)
        )
        measures = {"stars": class_scores(given, predicted) | {"within one": near}} | measures
    return measures


def _polarity_scores(aspects: dict[Place, Aspect], judged: dict[Place, Finding]) -> Scores:
    labels = _labels(aspects)
    return _label_scores(list(labels.values()), [judged.get(place, _NOTHING) for place in labels])


def _joint_measures(aspects: dict[Place, Aspect], judged: dict[Place, Finding]) -> dict[str, Scores]:
    """Terms marked as a conflict are left out on both sides."""
    labels = _labels(aspects)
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


def _label_scores(right: Sequence[str], findings: Sequence[Finding]) -> Scores:
    if not right:
        return {}
    correct = [finding.label == label for finding, label in zip(findings, right, strict=True)]
    error = calibration_error(correct, [finding.confidence or 0 for finding in findings])
    return class_scores(right, [finding.label for finding in findings]) | {"calibration error": error}


def _labels(aspects: dict[Place, Aspect]) -> dict[Place, str]:
    chances = {place: aspect.polarity for place, aspect in aspects.items() if aspect.polarity}
    return {place: SENTIMENTS[each.index(max(each))] for place, each in chances.items()}


def _by_place(found: Sequence[Found], analyzer: str) -> dict[Place, Finding]:
    return {(n, finding.span): finding for n, each in enumerate(found) for finding in each[analyzer]}
