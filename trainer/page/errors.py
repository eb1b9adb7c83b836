"""Pictures of what the checkpoint got wrong: confusion matrices, and its most confident mistakes."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from reviewmill.contract import SENTIMENTS
from reviewmill.inference.sentences import Span
from reviewmill.trainer.evaluation import Answer
from reviewmill.trainer.page.data import WORD

MISTAKES = 6
CONTEXT = 260


@dataclass(frozen=True)
class Confusion:
    title: str
    classes: Sequence[object]
    counts: Mapping[tuple[object, object], int]
    """By the right class, then the predicted one."""

    def row(self, right: object) -> list[int]:
        return [self.counts.get((right, predicted), 0) for predicted in self.classes]


@dataclass(frozen=True)
class Mistake:
    badness: float
    verdict: str
    pieces: Sequence[tuple[str, str | None]]
    """The text in stretches, each with the kind of highlight that it gets."""


def confusions(answers: Sequence[Answer]) -> list[Confusion]:
    rated = [(answer, answer.rating) for answer in answers if answer.rating]
    judged = [pair for answer in answers for pair in answer.polarities]
    pairs: dict[str, tuple[Sequence[object], Sequence[tuple[object, object]]]] = {
        "stars": (range(1, 6), [(a.example.stars, a.stars) for a, _ in rated if a.example.stars]),
        "sentiment": (SENTIMENTS, [(answer.example.sentiment, rating.label) for answer, rating in rated]),
        "tokens": (("none", "start", "inside"), [pair for answer in answers for pair in answer.tags]),
        "polarity": (SENTIMENTS, [(aspect.sentiment, finding.label) for aspect, finding in judged]),
    }
    return [Confusion(title, classes, Counter(each)) for title, (classes, each) in pairs.items() if each]


def worst_mistakes(
    answers: Sequence[Answer], clouds: Mapping[str, Iterable[str]]
) -> dict[str, list[Mistake]]:
    """In a review with no marked terms, the words of the negative and positive clouds are highlighted."""
    tones = {word: tone for tone in ("negative", "positive") for word in clouds.get(tone, ())}
    kinds: dict[str, Callable[[Answer], Iterator[Mistake]]] = {
        "Stars": partial(_rating_mistakes, tones),
        "Terms": _term_mistakes,
        "Polarity": _polarity_mistakes,
    }
    found = {title: [each for answer in answers for each in find(answer)] for title, find in kinds.items()}
    return {title: sorted(each, key=lambda m: -m.badness)[:MISTAKES] for title, each in found.items() if each}


def _rating_mistakes(tones: Mapping[str, str], answer: Answer) -> Iterator[Mistake]:
    example, rating = answer.example, answer.rating
    if rating and rating.label and example.sentiment and rating.label != example.sentiment:
        distance = abs(SENTIMENTS.index(rating.label) - SENTIMENTS.index(example.sentiment))
        given = f"Given {example.stars} ★" if example.stars else f"Labelled {example.sentiment}"
        terms = {aspect.span: aspect.sentiment or "neutral" for aspect in example.aspects or ()}
        words = {m.span(): tone for m in WORD.finditer(example.text) if (tone := tones.get(m[0].lower()))}
        verdict = f"{given}; predicted {rating.label}, {rating.confidence:.0%} sure"
        yield Mistake(
            distance + (rating.confidence or 0), verdict, _pieces(example.text, terms or words, around=0)
        )


def _term_mistakes(answer: Answer) -> Iterator[Mistake]:
    if answer.example.aspects is None or "ate" not in answer.found:
        return
    right = {aspect.span for aspect in answer.example.aspects}
    found = {finding.span for finding in answer.found["ate"] if finding.span}
    if wrong := right ^ found:
        marks = dict.fromkeys(right - found, "missed") | dict.fromkeys(found - right, "extra")
        verdict = f"{len(right - found)} missed (dashed), {len(found - right)} found wrongly (struck)"
        pieces = _pieces(answer.example.text, marks | dict.fromkeys(right & found, "neutral"), min(wrong)[0])
        yield Mistake(len(wrong), verdict, pieces)


def _polarity_mistakes(answer: Answer) -> Iterator[Mistake]:
    for aspect, finding in answer.polarities:
        if finding.label and aspect.sentiment and finding.label != aspect.sentiment:
            verdict = f"Labelled {aspect.sentiment}; predicted {finding.label}, {finding.confidence:.0%} sure"
            pieces = _pieces(answer.example.text, {aspect.span: aspect.sentiment}, aspect.span[0])
            yield Mistake(finding.confidence or 0, verdict, pieces)


def _pieces(text: str, marks: Mapping[Span, str], around: int) -> list[tuple[str, str | None]]:
    """The text near a place in it, cut wherever a mark begins or ends."""
    start = max(around - CONTEXT, 0)
    end = min(start + 2 * CONTEXT, len(text))
    edges = sorted({start, end, *(edge for span in marks for edge in span if start < edge < end)})

    pieces = [
        (text[left:right], next((kind for span, kind in marks.items() if span[0] <= left < span[1]), None))
        for left, right in pairwise(edges)
    ]
    return [("…" if start else "", None), *pieces, ("…" if end < len(text) else "", None)]
