"""What a dump's columns of likes and dislikes say of the words in them.

"Breakfast" under "disliked" is a complaint. "The room was lovely, but loud" there still praises the room.
"""

import re
from collections.abc import Sequence
from functools import cache

from reviewmill.contract import Review
from reviewmill.inference.text.scripts import word_count
from reviewmill.inference.text.sentences import Span, trimmed
from reviewmill.plugins.grammar import grammar_of, grammars

COLUMN_ODDS = 10
"""How much likelier a column makes its own verdict."""
TERSE_WORDS = 3
"""In a list of items this short, the column alone decides."""


def sentiment_of_column(review: Review, span: Span) -> str | None:
    """That of the column in which the span begins, if it is in one."""
    columns = {"negative": review.cons, "positive": review.pros}
    return next((name for name, each in columns.items() if each and each[0] <= span[0] < each[1]), None)


def is_denial(text: str, span: Span) -> bool:
    """Whether the span begins by saying that there is nothing to list."""
    return _denial().match(text, *span) is not None


def listed_sentences(review: Review, sentences: Sequence[Span]) -> list[Span]:
    """The sentences in the columns, less those that deny that there is anything to list."""
    return [
        each for each in sentences if sentiment_of_column(review, each) and not is_denial(review.text, each)
    ]


def terse_items(review: Review, sentences: Sequence[Span], language: str | None) -> list[Span]:
    """The items of each listed sentence whose items all have only a few words."""
    text, terse = review.text, []
    for start, end in listed_sentences(review, sentences):
        edges = [
            start,
            *(edge for each in _separator(language).finditer(text, start, end) for edge in each.span()),
            end,
        ]
        items = [span for each in zip(edges[::2], edges[1::2], strict=True) if (span := trimmed(text, each))]
        if all(word_count(text[slice(*item)]) <= TERSE_WORDS for item in items):
            terse += items
    return terse


@cache
def _separator(language: str | None) -> re.Pattern[str]:
    conjunctions = [rf"\b{word}\b(?!-)" for word in grammar_of(language).conjunctions - {"&", "or"}]
    return re.compile("|".join(["[,;、，；]", " & ", *conjunctions]), re.IGNORECASE)


@cache
def _denial() -> re.Pattern[str]:
    """In any language, because "Nada" is too short to tell that by."""
    denials = "|".join(grammar.denials for grammar in grammars().values() if grammar.denials)
    return re.compile(rf"(?ix) [¡¿]? (?:{denials}) \s* (?:[,.;:!–、。，！-]|$)")
