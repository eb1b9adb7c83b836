"""Reading ratings, and never taking another scale for five stars."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from reviewmill.dumps.cleaning import as_text

FIVE_STARS = 5.0

_NUMBER = r"\d{1,3}(?:[.,]\d+)?(?:e[+-]?\d{1,2})?"
_STARS = r"(?:stars?|sternen?|étoiles?|estrellas?|estrelas?|stelle|sterren|bubbles|points?|[★⭐*]\ufe0f?)"
_RATING = re.compile(
    rf"(?:(?:rated|rating|scored?):? )?(?P<value>-?{_NUMBER})(?P<percent> ?%)?[ -]?(?P<unit>{_STARS})?"
    rf"(?: ?(?:/|out of|of|von|sur|de|su|van) ?(?P<scale>{_NUMBER}|five) ?{_STARS}?)?(?: rating)?[.,]?"
)
_DRAWN = re.compile(r"((?:[★⭐*]\ufe0f? ?){1,10})((?:☆ ?)*)")
_BUBBLES = re.compile(r"(?:ui_bubble_rating )?bubble_([1-5][05])")  # TripAdvisor's class names.
_WORD = re.compile(r"^(one|two|three|four|five)\b")
_WORDS = {"one": "1", "two": "2", "three": "3", "four": "4", "five": "5"}
_SCALE_IN_NAME = re.compile(r"(?:out[ _]of|[01] ?(?:-|to)|/)[ _]?(\d+)\b", re.IGNORECASE)


class Rating(NamedTuple):
    value: float
    scale: float | None
    """The best possible rating, if the cell itself says so."""


def parse_rating(cell: Any) -> Rating | None:
    return _parse(as_text(cell)[:80])


@lru_cache(maxsize=1024)
def _parse(text: str) -> Rating | None:
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    if drawn := _DRAWN.fullmatch(text):
        filled = len(drawn[1].replace("\ufe0f", "").replace(" ", ""))
        return Rating(filled, filled + drawn[2].count("☆") if drawn[2] else None)

    if bubbles := _BUBBLES.fullmatch(text):
        return Rating(int(bubbles[1]) / 10, FIVE_STARS)

    match = _RATING.fullmatch(_WORD.sub(lambda word: _WORDS[word[0]], text))
    if not match:
        return None

    scale = "100" if match["percent"] else _WORDS.get(match["scale"], match["scale"])
    return Rating(float(match["value"].replace(",", ".")), float(scale.replace(",", ".")) if scale else None)


def stars_of(rating: Rating | None, scale: float | None) -> float | None:
    """A rating as 1 to 5 stars. `scale` is the column's, or None if that is unknown."""
    best = scale if rating is None or rating.scale is None else rating.scale
    if rating is None or not best or not 0 <= rating.value <= best:
        return None
    if best == FIVE_STARS:
        return max(1.0, float(rating.value)) if rating.value >= 0.5 else None  # 0 stands for "not rated".
    return max(1.0, round(rating.value * FIVE_STARS / best, 2))


@dataclass
class RatingSurvey:
    """What a column's plain numbers say about its scale."""

    _counts: Counter[int] = field(default_factory=Counter)

    def add(self, cells: Iterable[Any]) -> None:
        for cell, times in Counter(map(as_text, cells)).items():
            rating = parse_rating(cell)
            if rating and not rating.scale:
                self._counts[0 if rating.value < 1 else min(101, math.ceil(rating.value))] += times

    def scale(self, column: str) -> float | None:
        """The column's scale, or None if it is not five stars and nothing says what it is."""
        if (named := _SCALE_IN_NAME.search(column)) and int(named[1]) > 1:
            return float(named[1])

        # A stray 11 or 99 is a typing mistake or a placeholder, and says nothing about the other rows.
        total = self._counts.total()
        to_ten = sum(self._counts[value] for value in range(6, 11))
        to_hundred = sum(self._counts[value] for value in range(11, 101))
        thumbs = self._counts[0] > 0 and self._counts[0] + self._counts[1] == total
        other = to_ten > total / 100 or to_hundred > max(1, total / 4) or to_hundred == total > 0 or thumbs
        return None if other else FIVE_STARS
