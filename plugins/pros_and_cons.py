"""What a dump's columns of likes and dislikes say of the words in them.

"Breakfast" under "disliked" is a complaint. "The room was lovely, but loud" there still praises the room.
"""

import re
from collections.abc import Iterator, Sequence

from reviewmill.contract import Review
from reviewmill.inference.text.sentences import Span, trimmed

COLUMN_ODDS = 10
"""How much likelier a column makes its own verdict."""
TERSE_WORDS = 5

_ITEM = re.compile(r"[^,;]+")
_FILLER = re.compile(r"(?i)(?:\W|\b(?:a|an|and|my|our|the|their)\b)*")
_DENIAL = re.compile(
    r"(?i)\W*(?:nothing|none|nil|not (?:much|really|a thing)|n/?a\b|no\W*$"
    r"|no (?:\w+ )?(?:complaint|con|issue|negative|problem)"
    r"|(?:it was )?(?:all|everything)\b|(?:i |we )?(?:can ?not|can.?t) (?:think|fault|complain))"
)


def sentiment_of_column(review: Review, span: Span) -> str | None:
    """That of the column in which the span begins, if it is in one."""
    columns = {"negative": review.cons, "positive": review.pros}
    return next((name for name, each in columns.items() if each and each[0] <= span[0] < each[1]), None)


def is_bare(text: str, sentence: Span, terms: Sequence[Span]) -> bool:
    """Whether the sentence only lists terms, with no word to judge them by."""
    inner = [edge for term in terms if sentence[0] <= term[0] < sentence[1] for edge in term]
    edges = [sentence[0], *inner, sentence[1]]
    return all(_FILLER.fullmatch(text[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True))


def unstated_items(review: Review, sentences: Sequence[Span], stated: Sequence[Span]) -> Iterator[Span]:
    """What the columns list outside the stated spans: terse items, and all of a column with no such span."""
    for start, end in filter(None, (review.pros, review.cons)):
        own = [
            (max(left, start), min(right, end)) for left, right in sentences if left < end and start < right
        ]
        untouched = [each for each in own if not any(a < each[1] and each[0] < b for a, b in stated)]
        for sentence in untouched:
            if _DENIAL.match(review.text, *sentence):
                continue
            items = [
                span
                for each in _ITEM.finditer(review.text, *sentence)
                if (span := trimmed(review.text, each.span()))
            ]
            is_terse = all(len(review.text[slice(*item)].split()) <= TERSE_WORDS for item in items)
            if is_terse:
                yield from items
            elif untouched == own:
                yield sentence
