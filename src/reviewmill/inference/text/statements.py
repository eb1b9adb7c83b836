"""Statements as one tag per token, and back. Each kind has tags for its first, inner and last tokens."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from itertools import accumulate
from math import exp, inf, log
from typing import NamedTuple

import numpy as np

from reviewmill.contract import STATEMENT_KINDS
from reviewmill.inference.text.scripts import SPACED_LETTER
from reviewmill.inference.text.sentences import Span
from reviewmill.inference.text.tags import OUTSIDE, JoinedTexts, strip_punctuation, to_ranges
from reviewmill.inference.text.windows import Floats, Integers, Tokens

PLACES = FIRST, INNER, LAST, ONLY = range(4)
STATEMENT_TAGS = 1 + len(PLACES) * len(STATEMENT_KINDS)

# These gave the best precision and recall on held-out reviews.
INSIDE_THRESHOLD = 0.07
BREAK_THRESHOLD = 0.4
LEAST_CONFIDENCE = 0.32
COVERAGE_POWER = 3

# A span's confidence is a logistic regression, fitted on those reviews, on its tokens' mean probability, the
# logarithm of their count, and that of its edges' probability. So a faint clause beats a faint fragment.
PROBABILITY_WEIGHT, LENGTH_WEIGHT, EDGE_WEIGHT, BIAS = 3.3, 0.7, 0.4, -2.05
EDGE_FLOOR = 0.01
"""A sure statement survives an edge that was forced on it, as by the end of a sentence."""

_WITHIN_A_WORD = re.compile(
    rf"(?<={SPACED_LETTER})['’-]?{SPACED_LETTER}|(?<={SPACED_LETTER}['’-]){SPACED_LETTER}"
    r"|(?<=\d)[.,:]\d|(?<=\d[.,:])\d"
)
"""To the tokenizer "doesn't" and "3.5" are three words."""


class TaggedSpan(NamedTuple):
    span: Span
    tokens: Span
    kinds: Mapping[str, float]
    """The odds of each kind of statement."""
    confidence: float
    """That it is a statement at all."""

    @property
    def kind(self) -> str:
        return max(self.kinds, key=self.kinds.__getitem__)


def to_statement_tags(statements: Iterable[tuple[Span, str]], count: int) -> Integers:
    """`statements` holds each one's range of tokens and its kind."""
    tags = np.full(count, OUTSIDE, dtype=np.int64)
    for (start, end), kind in statements:
        places = [FIRST, *[INNER] * (end - start - 2), LAST] if end - start > 1 else [ONLY]
        tags[start:end] = np.add(places, 1 + len(PLACES) * STATEMENT_KINDS.index(kind))
    return tags


def to_statements(probabilities: Floats, joined: JoinedTexts) -> list[list[TaggedSpan]]:
    """Each text's statements: spans of whole words that do not overlap, and that stay within a sentence."""
    by_place = probabilities.T[1:].reshape(len(STATEMENT_KINDS), len(PLACES), -1)
    places, kinds = reduce(np.add, by_place), reduce(np.add, by_place.swapaxes(0, 1))
    inside = (1 - probabilities[:, OUTSIDE]).clip(min=1e-6)
    first, last = places[FIRST] + places[ONLY], places[LAST] + places[ONLY]

    [tagged] = (inside > INSIDE_THRESHOLD).nonzero()
    breaks = (first[tagged] / inside[tagged] + last[tagged - 1] / inside[tagged - 1]) / 2
    ranges: list[list[Span]] = [[] for _ in joined.texts]
    for text, within in joined.locate(to_ranges(tagged, breaks < BREAK_THRESHOLD, joined)):
        ranges[text].append(within)

    rows = np.stack([inside, first, last, *kinds])
    return [
        list(_Tagging(text, tokens, rows[:, start : start + len(tokens.ids)]).statements(own)) if own else []
        for own, start, tokens, text in zip(
            ranges, joined.firsts.tolist(), joined.tokens, joined.texts, strict=False
        )
    ]


class _Tagging(NamedTuple):
    text: str
    tokens: Tokens
    rows: Floats
    """Each token's probability of being in a statement, its first, its last, and in one of each kind."""

    def statements(self, ranges: Iterable[Span]) -> Iterator[TaggedSpan]:
        for start, end in self._whole_words(ranges):
            inside, first, last, *kinds = self.rows[:, start:end].tolist()
            logit = PROBABILITY_WEIGHT * sum(inside) / len(inside) + LENGTH_WEIGHT * log(len(inside)) + BIAS
            if _confidence(logit, max(first) * max(last)) < LEAST_CONFIDENCE:
                continue  # No choice of edges would save it.

            opening, closing = self._likeliest_edges(start, inside, first, last)
            confidence = _confidence(logit, first[opening] * last[closing - 1])
            within = start + opening, start + closing
            span = confidence >= LEAST_CONFIDENCE and worded_span(self.text, self.tokens.in_text(within))
            if span:
                odds = [sum(own[opening:closing]) for own in kinds]
                yield TaggedSpan(span, within, dict(zip(STATEMENT_KINDS, odds, strict=True)), confidence)

    def _likeliest_edges(
        self, start: int, inside: list[float], first: list[float], last: list[float]
    ) -> Span:
        """Counted from `start`: the likeliest first and last words that keep most of the range between them.

        A probability fades over several words, so a threshold alone would stop at "on the phone to".
        """
        before, size = list(accumulate(inside, initial=0)), len(inside)
        total = before[size]
        scores = [first[n] * (total - before[n]) ** COVERAGE_POWER for n in range(size)]
        opening = self._best_edge(start, range(size), scores)

        closings, skipped = range(size, opening, -1), before[opening]
        scores = [last[n - 1] * (before[n] - skipped) ** COVERAGE_POWER for n in closings]
        return opening, self._best_edge(start, closings, scores)

    def _best_edge(self, start: int, edges: range, scores: list[float]) -> int:
        """Of equals, the first. The first of all lies between words, so there is always one."""
        while self._is_within_a_word(start + edges[best := scores.index(max(scores))]):
            scores[best] = -inf
        return edges[best]

    def _whole_words(self, ranges: Iterable[Span]) -> list[Span]:
        """Ranges that meet within a word are one."""
        widened: list[Span] = []
        for start, end in ranges:
            while self._is_within_a_word(start):
                start -= 1
            while self._is_within_a_word(end):
                end += 1
            if widened and start < widened[-1][1]:
                start = widened.pop()[0]
            widened.append((start, end))
        return widened

    def _is_within_a_word(self, token: int) -> bool:
        tokens = self.tokens
        return 0 < token < len(tokens.starts) and not (
            tokens.starts_word[token] and not _WITHIN_A_WORD.match(self.text, tokens.starts[token])
        )


def _confidence(logit: float, of_edges: float) -> float:
    return 1 / (1 + exp(-(logit + EDGE_WEIGHT * log(of_edges + EDGE_FLOOR))))


def worded_span(text: str, span: Span) -> Span | None:
    """The span without stray punctuation, or None if it has no letters."""
    stripped = strip_punctuation(text, span)
    return stripped if stripped and any(map(str.isalpha, text[slice(*stripped)])) else None
