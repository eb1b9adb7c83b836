"""Pictures of what the checkpoint got wrong: confusion matrices, and its most confident mistakes."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from reviewmill.contract import SENTIMENTS
from reviewmill.inference.text.sentences import Span
from reviewmill.marking import split_at_spans
from reviewmill.trainer.evaluation.predictions import Prediction
from reviewmill.trainer.report.distributions import WORD

MISTAKES = 6
CONTEXT = 260


@dataclass(frozen=True)
class Confusion:
    title: str
    classes: Sequence[object]
    counts: Mapping[tuple[object, object], int]
    """By the gold class, then the predicted one."""

    def row(self, gold: object) -> list[int]:
        return [self.counts.get((gold, predicted), 0) for predicted in self.classes]


@dataclass(frozen=True)
class Mistake:
    badness: float
    verdict: str
    pieces: Sequence[tuple[str, str | None]]
    """The text in stretches, each with the kind of highlight that it gets."""


def confusions(predictions: Sequence[Prediction]) -> list[Confusion]:
    rated = [(prediction, prediction.rating) for prediction in predictions if prediction.rating]
    judged = [pair for prediction in predictions for pair in prediction.polarities]
    pairs: dict[str, tuple[Sequence[object], Sequence[tuple[object, object]]]] = {
        "stars": (range(1, 6), [(a.example.stars, a.stars) for a, _ in rated if a.example.stars]),
        "sentiment": (
            SENTIMENTS,
            [(prediction.example.sentiment, rating.label) for prediction, rating in rated],
        ),
        "tokens": (
            ("none", "start", "inside"),
            [pair for prediction in predictions for pair in prediction.tags],
        ),
        "polarity": (SENTIMENTS, [(aspect.sentiment, finding.label) for aspect, finding in judged]),
    }
    return [Confusion(title, classes, Counter(each)) for title, (classes, each) in pairs.items() if each]


def worst_mistakes(
    predictions: Sequence[Prediction], clouds: Mapping[str, Iterable[str]]
) -> dict[str, list[Mistake]]:
    """In a review with no marked terms, the words of the negative and positive clouds are highlighted."""
    tones = {word: tone for tone in ("negative", "positive") for word in clouds.get(tone, ())}
    kinds: dict[str, Callable[[Prediction], Iterator[Mistake]]] = {
        "Stars": partial(_rating_mistakes, tones),
        "Terms": _term_mistakes,
        "Polarity": _polarity_mistakes,
    }
    found = {title: [each for one in predictions for each in find(one)] for title, find in kinds.items()}
    return {title: sorted(each, key=lambda m: -m.badness)[:MISTAKES] for title, each in found.items() if each}


def _rating_mistakes(tones: Mapping[str, str], prediction: Prediction) -> Iterator[Mistake]:
    example, rating = prediction.example, prediction.rating
    if rating and rating.label and example.sentiment and rating.label != example.sentiment:
        distance = abs(SENTIMENTS.index(rating.label) - SENTIMENTS.index(example.sentiment))
        given = f"Given {example.stars} ★" if example.stars else f"Labelled {example.sentiment}"
        terms = {aspect.span: aspect.sentiment or "neutral" for aspect in example.aspects or ()}
        words = {m.span(): tone for m in WORD.finditer(example.text) if (tone := tones.get(m[0].lower()))}
        verdict = f"{given}; predicted {rating.label}, {rating.confidence:.0%} sure"
        yield Mistake(
            distance + (rating.confidence or 0), verdict, _pieces(example.text, terms or words, around=0)
        )


def _term_mistakes(prediction: Prediction) -> Iterator[Mistake]:
    if prediction.example.aspects is None or "ate" not in prediction.found:
        return
    right = {aspect.span for aspect in prediction.example.aspects}
    found = {finding.span for finding in prediction.found["ate"] if finding.span}
    if wrong := right ^ found:
        highlights = dict.fromkeys(right - found, "missed") | dict.fromkeys(found - right, "extra")
        verdict = f"{len(right - found)} missed (dashed), {len(found - right)} found wrongly (struck)"
        pieces = _pieces(
            prediction.example.text, highlights | dict.fromkeys(right & found, "neutral"), min(wrong)[0]
        )
        yield Mistake(len(wrong), verdict, pieces)


def _polarity_mistakes(prediction: Prediction) -> Iterator[Mistake]:
    for aspect, finding in prediction.polarities:
        if finding.label and aspect.sentiment and finding.label != aspect.sentiment:
            verdict = f"Labelled {aspect.sentiment}; predicted {finding.label}, {finding.confidence:.0%} sure"
            pieces = _pieces(prediction.example.text, {aspect.span: aspect.sentiment}, aspect.span[0])
            yield Mistake(finding.confidence or 0, verdict, pieces)


def _pieces(text: str, highlights: Mapping[Span, str], around: int) -> list[tuple[str, str | None]]:
    """The text near a place in it, cut wherever a highlight begins or ends."""
    start = max(around - CONTEXT, 0)
    end = min(start + 2 * CONTEXT, len(text))
    shown = [
        (max(left, start) - start, min(right, end) - start, kind)
        for (left, right), kind in highlights.items()
    ]
    pieces = split_at_spans(
        text[start:end], {(left, right): kind for left, right, kind in shown if left < right}
    )
    return [("…" if start else "", None), *pieces, ("…" if end < len(text) else "", None)]
