"""Spans as one tag per token, and back."""

from collections.abc import Iterable

import numpy as np

from reviewmill.inference.text.sentences import Span
from reviewmill.inference.text.windows import Integers, Tokens

OUTSIDE, BEGINS, INSIDE = range(3)

REACH = 32
"""How many tokens either side of its first one the heads for a term look at."""


def to_tags(ranges: Iterable[Span], count: int) -> Integers:
    tags = np.full(count, OUTSIDE, dtype=np.int64)
    for start, end in ranges:
        tags[start:end] = INSIDE
        tags[start : min(start + 1, end)] = BEGINS
    return tags


def to_ranges(tagged: Iterable[tuple[int, bool]], tokens: Tokens) -> list[Span]:
    """Ranges of whole words, from each tagged token and whether it goes on with the phrase before it.

    A word is decided by its first token, and no range runs on into the next sentence.
    """
    ranges: list[Span] = []
    for start, is_inside in tagged:
        if tokens.starts_word[start]:
            end = tokens.end_of_word(start)
            if is_inside and ranges and ranges[-1][1] == start and start not in tokens.sentence_starts:
                start = ranges.pop()[0]
            ranges.append((start, end))
    return ranges


_CLOSER_OF = {"(": ")", "[": "]", "“": "”", "‘": "’", "«": "»", '"': '"', "'": "'"}
_OPENER_OF = {closer: opener for opener, closer in _CLOSER_OF.items()}
_PUNCTUATION = "".join([*_CLOSER_OF, *_OPENER_OF, ",;:!?*/&~…–—-"])


def strip_punctuation(text: str, span: Span) -> Span | None:
    """None if nothing else is left. What belongs stays, as in `C++`, `15"` and `fries (large)`."""
    start, end = span
    if text[start].isalnum() and text[end - 1].isalnum():
        return span

    while start < end and _starts_astray(text[start:end]):
        start += 1
    while start < end and _ends_astray(text[start:end]):
        end -= 1
    return (start, end) if start < end else None


def _starts_astray(phrase: str) -> bool:
    first = phrase[0]
    closes_within = first in _CLOSER_OF and _CLOSER_OF[first] in phrase[1:].rstrip(_PUNCTUATION)
    return (first.isspace() or first in _PUNCTUATION) and not closes_within


def _ends_astray(phrase: str) -> bool:
    body, last = phrase[:-1], phrase[-1]
    opens_within = last in _OPENER_OF and _OPENER_OF[last] in body
    is_inches = last in '"”' and body[-1:].isdigit()
    return (last.isspace() or last in _PUNCTUATION or last == ".") and not (opens_within or is_inches)
