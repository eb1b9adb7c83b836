"""Which titles a model reads. Training and scoring both go through here."""

import re

_NUMBER = r"(?:\d+(?:[.,]\d)?|zero|no|one|two|three|four|five|ten)"
_RATING = re.compile(
    rf"""(?ix) \b{_NUMBER} \s* (?:/|out\ of) \s* (?:5|10|five|ten)\b (?:\s*stars?\b)?
    | \b{_NUMBER} [\s+-]* (?:stars?\b|[*★⭐]+)
    | [★☆⭐🌟]+"""
)

LONGEST_TITLE = 1000


def readable_title(title: str | None) -> str:
    """The title with any rating in it ("Five Stars") blanked out, so that offsets hold and nothing leaks."""
    blanked = _RATING.sub(lambda rating: " " * len(rating[0]), (title or "")[:LONGEST_TITLE])
    return blanked if blanked == title or any(map(str.isalpha, blanked)) else ""
