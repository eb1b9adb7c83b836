"""Chinese and Japanese, which put no space between words."""

import re

UNSPACED = "\\u3005\\u3040-\\u30ff\\u3400-\\u9fff\\uf900-\\ufaff\\uff66-\\uff9f"
"""Their characters, as ranges of a pattern."""
SPACED_LETTER = rf"[^\W{UNSPACED}]"
"""A pattern for a word character of any other script."""
CHARACTERS_PER_WORD = 2

_CHARACTER = re.compile(f"[{UNSPACED}]")


def is_unspaced(text: str) -> bool:
    return _CHARACTER.search(text) is not None


def word_count(text: str) -> float:
    """An estimate, where there are no spaces to count."""
    spaced, characters = _CHARACTER.subn(" ", text)
    return len(spaced.split()) + characters / CHARACTERS_PER_WORD
