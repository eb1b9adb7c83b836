"""Giving pre-tokenised text ("do n't", "great .") the spacing of real reviews."""

import re
from bisect import bisect_left

from reviewmill.inference.sentences import Span
from reviewmill.trainer.examples import Example

_ADDED_SPACE = re.compile(
    r" (?=[.,!?;:%)\]]|n't\b|' ?(?:s|t|m|d|re|ve|ll)\b)|(?<=[(\[$]) |(?<=') (?=(?:s|t|m|d|re|ve|ll)\b)",
    re.IGNORECASE,
)


def respace(example: Example) -> Example:
    """The example without the spaces that a tokeniser added, and its spans moved to match."""
    removed = [match.start() for match in _ADDED_SPACE.finditer(example.text)]

    def moved(span: Span) -> Span:
        return span[0] - bisect_left(removed, span[0]), span[1] - bisect_left(removed, span[1])

    return example.reworded(_ADDED_SPACE.sub("", example.text), moved)
