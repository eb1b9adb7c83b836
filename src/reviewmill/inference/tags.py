"""Spans as one tag per token, and back."""

from collections.abc import Iterable

import numpy as np

from reviewmill.inference.sentences import Span
from reviewmill.inference.windows import Floats, Integers, Tokens

OUTSIDE, BEGINS, INSIDE = range(3)

REACH = 32
"""How many tokens either side of its first one the heads for a term look at."""


def to_tags(ranges: Iterable[Span], count: int) -> Integers:
    tags = np.full(count, OUTSIDE, dtype=np.int64)
    for start, end in ranges:
        tags[start:end] = INSIDE
        tags[start : min(start + 1, end)] = BEGINS
    return tags


def to_ranges(chances: Floats, tokens: Tokens, first: int, least_chance: float) -> list[Span]:
    """The ranges of whole words that are tagged, where `chances` begins at the token `first`.

    A word is judged by its first token, and no range runs on into the next sentence.
    """
    tagged = (chances[:, OUTSIDE] < 1 - least_chance) & tokens.starts_word[first : first + len(chances)]

    ranges: list[Span] = []
    for row in np.flatnonzero(tagged).tolist():
        start, end = first + row, tokens.end_of_word(first + row)
        follows = ranges and ranges[-1][1] == start and not tokens.starts_sentence[start]
        if follows and chances[row, INSIDE] > chances[row, BEGINS]:
            start = ranges.pop()[0]
        ranges.append((start, end))
    return ranges
