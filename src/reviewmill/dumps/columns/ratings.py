"""Reading ratings, and never taking another scale for five stars."""

import math
import re
import unicodedata
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from reviewmill.errors import ReviewmillError

FIVE_STARS = 5.0
UNKNOWN_SCALE = 0.0  # Not five stars, and nothing says what else.

_NUMBER = r"\d{1,3}(?:[.,]\d+)?(?:e[+-]?\d{1,2})?"
_STARS = r"(?:stars?|sternen?|étoiles?|estrellas?|estrelas?|stelle|sterren|bubbles|points?|[★⭐*]\ufe0f?)"
_RATING = re.compile(
    rf"(?:(?:rated|rating|scored?):? )?(?P<value>-?{_NUMBER})(?P<percent> ?%)?[ -]?(?P<unit>{_STARS})?"
    rf"(?: ?(?:/|out of|of|von|sur|de|su|van) ?(?P<scale>{_NUMBER}|five) ?{_STARS}?)?(?: rating)?[.,]?"
)
_DRAWN = re.compile(r"((?:[★⭐*]\ufe0f? ?){1,10})((?:☆ ?)*)")
_BUBBLES = re.compile(r"(?:ui_bubble_rating )?bubble_([1-5][05])")  # TripAdvisor's class names.
_BEST_FIRST = re.compile(rf"({_NUMBER})つ星のうち ?({_NUMBER})")  # Amazon Japan.
_WORD = re.compile(r"^(one|two|three|four|five)\b")
_WORDS = {"one": "1", "two": "2", "three": "3", "four": "4", "five": "5"}
_SCALE_IN_NAME = re.compile(r"(?:out[ _]of|[01] ?(?:-|to)|/)[ _]?(\d+)\b", re.IGNORECASE)


class Rating(NamedTuple):
    value: float
    scale: float | None  # The best possible rating, if the cell itself says so.


@lru_cache(maxsize=1024)
def parse_rating(cell: str) -> Rating | None:
    text = " ".join(unicodedata.normalize("NFKC", cell[:80]).casefold().split())
    if drawn := _DRAWN.fullmatch(text):
        filled = len(drawn[1].replace("\ufe0f", "").replace(" ", ""))
        return Rating(filled, filled + drawn[2].count("☆") if drawn[2] else None)

    if bubbles := _BUBBLES.fullmatch(text):
        return Rating(int(bubbles[1]) / 10, FIVE_STARS)

    text = _BEST_FIRST.sub(r"\2/\1", text)
    if not (match := _RATING.fullmatch(_WORD.sub(lambda word: _WORDS[word[0]], text))):
        return None

    scale = "100" if match["percent"] else _WORDS.get(match["scale"], match["scale"])
    return Rating(float(match["value"].replace(",", ".")), float(scale.replace(",", ".")) if scale else None)


@lru_cache(maxsize=1024)
def stars_of(cell: str, scale: float) -> tuple[float | None, bool]:
    """A rating as 1 to 5 stars, given its column's scale, and whether the stars say all that it does."""
    value, own_scale = parse_rating(cell) or (-1, None)
    best = scale if own_scale is None else own_scale
    if not best or not 0 <= value <= best or (best == FIVE_STARS and value < 0.5):  # 0 is "not rated".
        return None, not cell.strip()
    is_five = best == FIVE_STARS
    return max(1.0, float(value) if is_five else round(value * FIVE_STARS / best, 2)), is_five


def scale_of(dump: str, column: str, cells: Counter[str], remembered: float | None) -> float | None:
    """A column's scale, by its name, its source's earlier dumps or its plain numbers. None if it has none."""
    if (named := _SCALE_IN_NAME.search(column)) and int(named[1]) > 1:
        return float(named[1])

    counts: Counter[int] = Counter()
    for cell, times in cells.items():
        if (rating := parse_rating(cell)) and not rating.scale:
            counts[0 if rating.value < 1 else min(101, math.ceil(rating.value))] += times

    # A stray 11 or 99 is a typing mistake or a placeholder, and says nothing about the other rows.
    total = counts.total()
    to_ten = sum(counts[value] for value in range(6, 11))
    to_hundred = sum(counts[value] for value in range(11, 101))
    past_five = to_ten > total / 100 or to_hundred > max(1, total / 4) or to_hundred == total > 0
    if past_five and remembered == FIVE_STARS:
        cause = f"the ratings in {column} go past 5, but the source's earlier dumps were read as 1 to 5 stars"
        raise ReviewmillError(f"In {dump}, {cause}. Give the best possible rating with --rating-scale.")
    if remembered is not None or not total:
        return remembered
    thumbs = counts[0] > 0 and counts[0] + counts[1] == total
    return UNKNOWN_SCALE if past_five or thumbs else FIVE_STARS
