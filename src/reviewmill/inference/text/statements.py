"""Statements as one tag per token, and back. Each kind has a tag that begins it and one that goes on."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import exp, log

import numpy as np

from reviewmill.contract import STATEMENT_KINDS
from reviewmill.inference.text.sentences import Span
from reviewmill.inference.text.tags import OUTSIDE, strip_punctuation, to_ranges, to_tags
from reviewmill.inference.text.windows import Floats, Integers, Tokens

STATEMENT_TAGS = 1 + 2 * len(STATEMENT_KINDS)

# These gave the best precision and recall on held-out reviews.
INSIDE_THRESHOLD = 0.18
BEGINS_THRESHOLD = 0.55
LEAST_CONFIDENCE = 0.38

# A span's confidence is a logistic regression, fitted on those reviews, on its tokens' mean probability and
# the logarithm of their count. A faint clause is a statement more often than a faint word is.
PROBABILITY_WEIGHT, LENGTH_WEIGHT, BIAS = 5.9, 0.9, -4.9

_WITHIN_A_WORD = re.compile(r"(?<=\w)['’-]?\w|(?<=\w['’-])\w|(?<=\d)[.,:]\d|(?<=\d[.,:])\d")


@dataclass(frozen=True, slots=True)
class TaggedSpan:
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
        tags[start:end] = to_tags([(0, end - start)], end - start) + 2 * STATEMENT_KINDS.index(kind)
    return tags


def to_statements(probabilities: Floats, tokens: Tokens, text: str) -> list[TaggedSpan]:
    """Spans of whole words that do not overlap, and that stay within a sentence."""
    inside = 1 - probabilities[:, OUTSIDE]
    begins = probabilities[:, 1::2].sum(1) > BEGINS_THRESHOLD * inside
    [rows] = (inside > INSIDE_THRESHOLD).nonzero()
    ranges = _whole_words(
        to_ranges(zip(rows.tolist(), (~begins[rows]).tolist(), strict=True), tokens), tokens, text
    )

    statements = []
    for start, end in ranges:
        totals = probabilities[start:end, 1:].sum(0).tolist()
        kinds = {kind: totals[2 * n] + totals[2 * n + 1] for n, kind in enumerate(STATEMENT_KINDS)}
        logit = PROBABILITY_WEIGHT * sum(totals) / (end - start) + LENGTH_WEIGHT * log(end - start) + BIAS
        confidence = 1 / (1 + exp(-logit))
        if confidence >= LEAST_CONFIDENCE and (span := worded_span(text, tokens.in_text((start, end)))):
            statements.append(TaggedSpan(span, (start, end), kinds, confidence))
    return statements


def _whole_words(ranges: Iterable[Span], tokens: Tokens, text: str) -> list[Span]:
    """To the tokenizer "doesn't" and "3.5" are three words. Ranges that meet within such a word are one."""

    def is_within_a_word(token: int) -> bool:
        return 0 < token < len(tokens.starts) and bool(_WITHIN_A_WORD.match(text, tokens.starts[token]))

    widened: list[Span] = []
    for start, end in ranges:
        while is_within_a_word(start):
            start -= 1
        while is_within_a_word(end):
            end += 1
        if widened and start < widened[-1][1]:
            start = widened.pop()[0]
        widened.append((start, end))
    return widened


def worded_span(text: str, span: Span) -> Span | None:
    """The span without stray punctuation, or None if it has no letters."""
    stripped = strip_punctuation(text, span)
    return stripped if stripped and any(map(str.isalpha, text[slice(*stripped)])) else None
