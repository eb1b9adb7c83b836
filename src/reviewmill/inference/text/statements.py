"""Statements as one tag per token, and back. Each kind has a tag that begins it and one that goes on."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from reviewmill.contract import STATEMENT_KINDS
from reviewmill.inference.text.sentences import Span
from reviewmill.inference.text.tags import OUTSIDE, strip_punctuation, to_tags
from reviewmill.inference.text.windows import Floats, Integers, Tokens

STATEMENT_TAGS = 1 + 2 * len(STATEMENT_KINDS)

# These gave the best precision and recall on held-out reviews.
INSIDE_THRESHOLD = 0.35
BEGINS_THRESHOLD = 0.5
LEAST_CONFIDENCE = 0.5

_WITHIN_A_WORD = re.compile(r"(?<=\w)['’-]?\w|(?<=\w['’-])\w|(?<=\d)[.,:]\d|(?<=\d[.,:])\d")


@dataclass(frozen=True, slots=True)
class TaggedSpan:
    span: Span
    tokens: Span
    kinds: Mapping[str, float]
    """The probability of each kind of statement. What is left is that of its being none."""

    @property
    def kind(self) -> str:
        return max(self.kinds, key=self.kinds.__getitem__)

    @property
    def confidence(self) -> float:
        return min(sum(self.kinds.values()), 1.0)


def to_statement_tags(statements: Iterable[tuple[Span, str]], count: int) -> Integers:
    """`statements` holds each one's range of tokens and its kind."""
    tags = np.full(count, OUTSIDE, dtype=np.int64)
    for (start, end), kind in statements:
        tags[start:end] = to_tags([(0, end - start)], end - start) + 2 * STATEMENT_KINDS.index(kind)
    return tags


def to_statements(probabilities: Floats, tokens: Tokens, text: str) -> list[TaggedSpan]:
    """Spans of whole words that do not overlap, and that stay within a sentence."""
    words = np.flatnonzero(tokens.starts_word)
    inside = (1 - probabilities[words, OUTSIDE]).tolist()
    begins = probabilities[words, 1::2].sum(1).tolist()
    starts, characters = [*words.tolist(), len(tokens.ids)], tokens.offsets[words, 0].tolist()
    starts_sentence = tokens.starts_sentence[words].tolist()

    ranges: list[list[int]] = []
    is_open = False
    for word, probability in enumerate(inside):
        if (is_open or probability > INSIDE_THRESHOLD) and _WITHIN_A_WORD.match(text, characters[word]):
            pass  # "doesn't" is three words to the tokenizer, and the first decides.
        elif probability <= INSIDE_THRESHOLD:
            is_open = False
        elif not is_open or starts_sentence[word] or begins[word] > BEGINS_THRESHOLD * probability:
            ranges.append([starts[word], starts[word]])
            is_open = True
        if is_open:
            ranges[-1][1] = starts[word + 1]

    statements = []
    for start, end in ranges:
        totals = probabilities[start:end, 1:].sum(0).tolist()
        kinds = {
            kind: (totals[2 * n] + totals[2 * n + 1]) / (end - start)
            for n, kind in enumerate(STATEMENT_KINDS)
        }
        if sum(kinds.values()) >= LEAST_CONFIDENCE and (
            span := worded_span(text, tokens.in_text((start, end)))
        ):
            statements.append(TaggedSpan(span, (start, end), kinds))
    return statements


def worded_span(text: str, span: Span) -> Span | None:
    """The span without stray punctuation, or None if it has no letters."""
    stripped = strip_punctuation(text, span)
    return stripped if stripped and any(map(str.isalpha, text[slice(*stripped)])) else None
