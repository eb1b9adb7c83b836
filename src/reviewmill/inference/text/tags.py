"""Spans as one tag per token, and back."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from reviewmill.inference.text.sentences import Span
from reviewmill.inference.text.windows import Booleans, Integers, Tokens

OUTSIDE, BEGINS, INSIDE = range(3)

REACH = 32
"""How many tokens either side of its first one the heads for a term look at."""


class JoinedTexts:
    """Several texts, with their tokens numbered end to end, so that all their tags are decoded at once."""

    def __init__(self, texts: Sequence[str], tokens: Sequence[Tokens]) -> None:
        self.texts = texts
        self.tokens = tokens
        self.firsts: Integers = np.cumsum([0, *(len(each.ids) for each in tokens)])
        """Each text's first token, and then the count of all."""
        self.count = int(self.firsts[-1])

    def starts_word(self) -> Booleans:
        return np.frombuffer(b"".join([each.starts_word for each in self.tokens]), np.bool_)

    def starts_sentence(self) -> Booleans:
        starts = np.zeros(self.count + 1, np.bool_)
        by_text = zip(self.firsts.tolist(), self.tokens, strict=False)
        starts[[first + start for first, each in by_text for start in each.sentence_starts]] = True
        starts[self.firsts] = True
        return starts[:-1]

    def locate(self, ranges: Integers) -> Iterator[tuple[int, Span]]:
        """For each row's range of tokens, the number of its text and its range in that text."""
        owners = self.firsts.searchsorted(ranges[:, 0], "right") - 1
        starts, ends = (ranges.T - self.firsts[owners]).tolist()
        return zip(owners.tolist(), zip(starts, ends, strict=True), strict=True)


def to_tags(ranges: Iterable[Span], count: int) -> Integers:
    tags = np.full(count, OUTSIDE, dtype=np.int64)
    for start, end in ranges:
        tags[start:end] = INSIDE
        tags[start : min(start + 1, end)] = BEGINS
    return tags


def to_ranges(tagged: Integers, goes_on: Booleans, joined: JoinedTexts) -> Integers:
    """Rows of ranges of whole words, from the tagged tokens and whether each goes on with a phrase.

    A word is decided by its first token, and no range runs on into the next sentence. Where the texts are
    tagged several times over, each tagging numbers their tokens on from where the last one ended.
    """
    starts_word = joined.starts_word()
    decides = starts_word[tagged % joined.count]
    starts = tagged[decides]
    tokens = starts % joined.count

    words = np.append(starts_word.nonzero()[0], joined.count)
    ends = starts + words[words.searchsorted(tokens, "right")] - tokens

    # One more than there are words: whether each is the first of a range, and so the one before it the last.
    is_first = np.ones(len(starts) + 1, np.bool_)
    is_first[1:-1] = (starts[1:] != ends[:-1]) | (~goes_on[decides] | joined.starts_sentence()[tokens])[1:]
    return np.stack([starts[is_first[:-1]], ends[is_first[1:]]], axis=1)


_CLOSER_OF = {"(": ")", "[": "]", "“": "”", "‘": "’", "«": "»", '"': '"', "'": "'"}
_CLOSER_OF |= {"「": "」", "『": "』", "（": "）", "【": "】", "《": "》"}
_OPENER_OF = {closer: opener for opener, closer in _CLOSER_OF.items()}
_PUNCTUATION = "".join([*_CLOSER_OF, *_OPENER_OF, ",;:!?*/&~…–—-¿¡„、。，．！？；：・～،؟"])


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
