"""Folds the ways of writing a term into one readable name, so that "Batteries" counts with "battery"."""

import re
import unicodedata
from functools import lru_cache
from itertools import dropwhile, takewhile

# Letters and digits, with the marks that belong inside or just after a name: "3.5mm", "a/c", "c++".
_WORD = re.compile(r"\w+(?:[./'&]\w+)*[+#]*|&")
DETERMINERS = frozenset({"a", "an", "the", "my", "our", "your", "their", "its", "this", "these", "those"})
_PREPOSITIONS = frozenset({"of", "for", "with", "in", "on", "at", "from", "to"})
_CONJUNCTIONS = frozenset({"and", "or", "&"})

# Words that the dictionary reads as verbs or names, plurals without an -s, and plurals that are things
# of their own.
_SINGULARS = {
    "calves": "calf",
    "children": "child",
    "dvds": "dvd",
    "feet": "foot",
    "halves": "half",
    "leaves": "leaf",
    "lenses": "lens",
    "lives": "life",
    "loaves": "loaf",
    "men": "man",
    "mice": "mouse",
    "poles": "pole",
    "shelves": "shelf",
    "teeth": "tooth",
    "thieves": "thief",
    "wives": "wife",
    "women": "woman",
} | {
    word: word
    for word in (
        *("binoculars", "bios", "clothes", "fries", "goods", "graphics", "grounds", "leggings", "overalls"),
        *("pliers", "settings", "shorts", "surroundings", "tapas", "tights", "tongs", "trousers", "tweezers"),
    )
}

# Compounds that people write open, closed and hyphenated alike, by their letters alone.
_COMPOUNDS = {
    name.replace("-", "").replace(" ", ""): name
    for name in (
        *("bathroom", "bathtub", "bedroom", "check-in", "checkout", "earbud", "email", "front desk"),
        *("headphone", "login", "minibar", "setup", "sign-up", "t-shirt", "touchpad", "touchscreen"),
        *("trackpad", "usb-c", "wait staff", "website", "wifi"),
    )
}


@lru_cache(maxsize=65_536)
def aspect_name(term: str) -> str:
    """The term in lower case, with single spaces, no leading article, and its nouns in the singular."""
    plain = unicodedata.normalize("NFKC", term).lower().replace("’", "'")
    words = list(dropwhile(DETERMINERS.__contains__, _WORD.findall(plain)))
    # Emoji have no words, and scripts that write vowels as marks would be cut up by the pattern.
    if not words or any(unicodedata.category(letter).startswith("M") for letter in plain):
        return " ".join(plain.split())

    # Only a phrase's nouns change: "kids menus" is "kids menu", and "cups of tea" is "cup of tea".
    # A pair is a set phrase, as "fish and chips" is.
    if _CONJUNCTIONS.isdisjoint(words):
        for place, word in enumerate(words):
            if place + 1 == len(words) or words[place + 1] in _PREPOSITIONS:
                words[place] = _singular(word)

    return " ".join(_joined(words))


def head_word(name: str) -> str:
    """The word that says what an aspect is: "life" in "battery life", "view" in "view of the sea"."""
    first, *rest = name.split() or [name]
    return [first, *takewhile(lambda word: word not in _PREPOSITIONS, rest)][-1]


def content_words(name: str) -> list[str]:
    """The words of an aspect that carry its meaning, each in the singular."""
    words = name.split()
    kept = [word for word in words if word not in DETERMINERS | _PREPOSITIONS | _CONJUNCTIONS]
    return [_singular(word) for word in kept or words]


def _singular(word: str) -> str:
    word = word.removesuffix("'s")
    if word in _SINGULARS:
        return _SINGULARS[word]
    if not word.endswith("s") or word.endswith("ss") or len(word) < 3:
        return word

    # Suffix rules make "len" of "lens" and "cooky" of "cookies", so a dictionary decides.
    from simplemma import is_known, lemmatize

    if is_known(word, "en"):
        lemma = lemmatize(word, "en").lower()
        return lemma if len(lemma) < len(word) else word
    return word[:-1] if is_known(word[:-1], "en") else word


def _joined(words: list[str]) -> list[str]:
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] + word in _COMPOUNDS:
            joined[-1] = _COMPOUNDS[joined[-1] + word]
        else:
            joined.append(_COMPOUNDS.get(word, word))
    return joined
