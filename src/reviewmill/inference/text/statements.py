"""Statements as one tag per token, and back. Each kind has a tag that begins it and one that goes on."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import exp, log

import numpy as np

from reviewmill.contract import STATEMENT_KINDS
from reviewmill.inference.text.sentences import Span
from reviewmill.inference.text.tags import OUTSIDE, JoinedTexts, strip_punctuation, to_ranges, to_tags
from reviewmill.inference.text.windows import Floats, Integers, Tokens

STATEMENT_TAGS = 1 + 2 * len(STATEMENT_KINDS)

# These gave the best precision and recall on held-out reviews.
INSIDE_THRESHOLD = 0.12
BEGINS_THRESHOLD = 0.45
LEAST_CONFIDENCE = 0.4

# A span's confidence is a logistic regression, fitted on those reviews, on its tokens' mean probability and
# the logarithm of their count. A faint clause is a statement more often than a faint word is.
PROBABILITY_WEIGHT, LENGTH_WEIGHT, BIAS = 4.9, 0.9, -4.1

# No statement begins or ends with a conjunction, or ends with the start of another clause.
_LOOSE_START = re.compile(r"(?i)(?:(?:and|but|or|because|although|though|however|which|that|plus)\b[\s,]*)+")
_LOOSE_END = re.compile(
    r"(?i)(?:[\s,]+(?:and|but|or|because|although|if|when|as|while|since|which|(?:i|we|they|he|she)(?:['’]\w+)?))+$"
)
_NEEDS_MORE = frozenset(
    {"a", "an", "the", "my", "our", "your", "their", "of", "very", "is", "was", "are", "were"}
)
_SAYS_NOTHING = re.compile(
    r"(?i)(?:\W|\b(?:a|an|and|app|are|at|be|but|for|had|has|have|he|i|if|in|is|it|its|me|most|my|no|not|of|on|s|she|so"
    r"|t|that|the|there|they|this|to|too|very|was|we|were|with|you)\b)*+"
)
MOST_WORDS_ADDED = 4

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


def to_statements(probabilities: Floats, joined: JoinedTexts) -> list[list[TaggedSpan]]:
    """Each text's statements: spans of whole words that do not overlap, and that stay within a sentence."""
    inside = 1 - probabilities[:, OUTSIDE]
    begins = sum(probabilities.T[1::2]) > BEGINS_THRESHOLD * inside
    [tagged] = (inside > INSIDE_THRESHOLD).nonzero()

    ranges: list[list[Span]] = [[] for _ in joined.texts]
    for text, within in joined.locate(to_ranges(tagged, ~begins[tagged], joined)):
        ranges[text].append(within)
    by_text = (probabilities[first:] for first in joined.firsts.tolist())
    return list(map(_statements, ranges, by_text, joined.tokens, joined.texts))


def _statements(ranges: list[Span], probabilities: Floats, tokens: Tokens, text: str) -> list[TaggedSpan]:
    ranges = _whole_words(ranges, tokens, text)

    statements = []
    starts = [*(start for start, _ in ranges), len(tokens.ids)]
    for (start, end), following in zip(ranges, starts[1:], strict=True):
        totals = probabilities[start:end, 1:].sum(0).tolist()
        kinds = {kind: totals[2 * n] + totals[2 * n + 1] for n, kind in enumerate(STATEMENT_KINDS)}
        logit = PROBABILITY_WEIGHT * sum(totals) / (end - start) + LENGTH_WEIGHT * log(end - start) + BIAS
        confidence = 1 / (1 + exp(-logit))
        if confidence < LEAST_CONFIDENCE:
            continue

        last = _completed(end, tokens, text, limit=following)
        if span := _quotable(text, tokens.in_text((start, last))):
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


def _completed(end: int, tokens: Tokens, text: str, limit: int) -> int:
    """The end of a range, moved past the words that "the" or "was" at its end calls for."""
    for _ in range(MOST_WORDS_ADDED):
        is_cut_off = (
            tokens.starts_word[end - 1]
            and text[slice(*tokens.in_text((end - 1, end)))].lower() in _NEEDS_MORE
        )
        if not is_cut_off or end >= limit or end in tokens.sentence_starts:
            break
        end = min(_whole_words([(end, tokens.end_of_word(end))], tokens, text)[0][1], limit)
    return end


def _quotable(text: str, span: Span) -> Span | None:
    """The span without loose ends, or None if it says nothing."""
    start, end = span
    if loose := _LOOSE_START.match(text, start, end):
        start = loose.end()
    if loose := _LOOSE_END.search(text, max(start, end - 40), end):
        end = loose.start()
    return None if _SAYS_NOTHING.fullmatch(text, start, end) else worded_span(text, (start, end))


def worded_span(text: str, span: Span) -> Span | None:
    """The span without stray punctuation, or None if it has no letters."""
    stripped = strip_punctuation(text, span)
    return stripped if stripped and any(map(str.isalpha, text[slice(*stripped)])) else None
