"""Labelled text, as every kind of training and test data is held."""

import re
import zlib
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from reviewmill.contract import SENTIMENTS, Field
from reviewmill.inference.ratings import SENTIMENT_OF
from reviewmill.inference.text.scripts import UNSPACED
from reviewmill.inference.text.sentences import Span


@dataclass(frozen=True, slots=True)
class Aspect:
    span: Span
    polarity: tuple[float, ...] | None
    """Each sentiment's probability: certain from a person, graded from a teacher, None for a conflict."""
    opinions: tuple[Span, ...] | None = None
    """None where the data does not mark opinion words."""
    probability: float = 1
    """That it is a term at all: below 1 only from a teacher."""

    @property
    def sentiment(self) -> str | None:
        return SENTIMENTS[self.polarity.index(max(self.polarity))] if self.polarity else None


def certain(sentiment: str) -> tuple[float, ...]:
    """A polarity as a person gives it."""
    return tuple(float(sentiment == each) for each in SENTIMENTS)


@dataclass(frozen=True, slots=True)
class Statement:
    field: Field
    span: Span
    kind: str
    theme: str | None = None
    vector: bytes | None = None
    """From a teacher, in place of a theme."""


@dataclass(frozen=True, slots=True)
class Denial:
    """A span that is no term, or no statement."""

    task: str
    field: Field
    span: Span


@dataclass(frozen=True, slots=True)
class Example:
    """A text and its labels. None means not labelled, while no aspects means that the text has none."""

    text: str
    stars: int | None = None
    aspects: tuple[Aspect, ...] | None = None
    label: str | None = field(default=None, repr=False)
    """The sentiment, in data that has three classes and no stars."""
    exact_stars: float | None = field(default=None, repr=False)
    """The rating before it was rounded, from 0.5 to 5.5."""
    phrases: tuple["Example", ...] = field(default=(), repr=False)
    """Parts of the text that have labels of their own."""
    title: str | None = None
    statements: tuple[Statement, ...] | None = None
    denied: tuple[Denial, ...] | None = None
    """Set where the spans that are labelled may not be all. Only these are then known to be none."""
    pair: str | None = field(default=None, repr=False)
    """The same for a text and its translations."""
    business: str | None = field(default=None, repr=False)
    """Where a file holds many kinds, the one whose themes this text's are to be told from."""

    def quote(self, statement: Statement) -> str:
        return (self.text if statement.field == "text" else self.title or "")[slice(*statement.span)]

    @property
    def sentiment(self) -> str | None:
        return SENTIMENT_OF[self.stars] if self.stars else self.label

    def reworded(self, text: str, moved: Callable[[Span], Span]) -> "Example":
        """The same labels on a changed text, where `moved` gives each span's new place."""
        aspects = self.aspects and tuple(
            replace(each, span=moved(each.span), opinions=each.opinions and tuple(map(moved, each.opinions)))
            for each in self.aspects
        )
        statements = self.statements and tuple(
            replace(each, span=moved(each.span)) if each.field == "text" else each for each in self.statements
        )
        return replace(self, text=text, aspects=aspects, statements=statements)

    @property
    def fingerprint(self) -> int:
        """The same for copies of a text that differ only in case, spacing and punctuation."""
        return zlib.crc32((re.sub(r"\W+", "", self.text.lower()) or self.text).encode())


def rated(text: str, rating: float, title: str | None = None) -> Example:
    return Example(text, stars=int(rating + 0.5), exact_stars=rating, title=title)


_ADDED_SPACE = re.compile(
    r" (?=[.,!?;:%)\]]|n't\b|' ?(?:s|t|m|d|re|ve|ll)\b)|(?<=[(\[$]) |(?<=') (?=(?:s|t|m|d|re|ve|ll)\b)"
    rf"| (?=[{UNSPACED}\u3000-\u303f\uff00-\uff20])|(?<=[{UNSPACED}]) ",
    re.IGNORECASE,
)


def respace(example: Example) -> Example:
    """The example without the spaces that a tokeniser added, and its spans moved to match."""
    removed = [match.start() for match in _ADDED_SPACE.finditer(example.text)]

    def moved(span: Span) -> Span:
        return span[0] - bisect_left(removed, span[0]), span[1] - bisect_left(removed, span[1])

    return example.reworded(_ADDED_SPACE.sub("", example.text), moved)
