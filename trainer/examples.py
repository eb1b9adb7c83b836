"""Labelled text, as every kind of training and test data is held."""

import re
import zlib
from dataclasses import dataclass

from reviewmill.inference.sentences import Span
from reviewmill.trainer.recipe import Task


@dataclass(frozen=True, slots=True)
class Aspect:
    span: Span
    polarity: tuple[float, ...] | None
    """The chance of each sentiment: certain from a person, graded from a teacher, None for a conflict."""
    opinions: tuple[Span, ...] | None = None
    """None where the data does not mark opinion words."""


@dataclass(frozen=True, slots=True)
class Example:
    """A text and its labels. None means not labelled, while no aspects means that the text has none."""

    text: str
    stars: int | None = None
    aspects: tuple[Aspect, ...] | None = None

    def has_labels_for(self, task: Task) -> bool:
        aspects = self.aspects or ()
        return {
            "stars": self.stars is not None,
            "ate": self.aspects is not None,
            "polarity": any(aspect.polarity for aspect in aspects),
            "opinions": any(aspect.opinions is not None for aspect in aspects),
        }[task]

    @property
    def fingerprint(self) -> int:
        """The same for copies of a text that differ only in case, spacing and punctuation."""
        return zlib.crc32((re.sub(r"\W+", "", self.text.lower()) or self.text).encode())
