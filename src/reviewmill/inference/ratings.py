"""How five stars, three sentiments and finer grades map to each other."""

from collections.abc import Sequence

from reviewmill.contract import SENTIMENTS

STARS_OF = {"negative": (1, 2), "neutral": (3,), "positive": (4, 5)}
SENTIMENT_OF = {stars: sentiment for sentiment, members in STARS_OF.items() for stars in members}

_NAMES = {name: sentiment for sentiment in SENTIMENTS for name in (sentiment, sentiment[:3])}


def sentiment_named(label: str) -> str | None:
    """The sentiment that a label such as "Positive" or "NEG" means."""
    return _NAMES.get(label.strip().lower())


def class_ratings(classes: int) -> Sequence[float]:
    """The stars that each of a head's classes stands for. 25 classes cut each star in five."""
    if classes == len(SENTIMENTS):
        return (1, 3, 5)
    return [0.5 + 5 * (index + 0.5) / classes for index in range(classes)]
