"""Folds the ways of writing a term into one readable name, so that "Batteries" counts with "battery".

A name stays in its own language. Raise the `revision` of `ate` when a change here alters any.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import dropwhile, takewhile

from reviewmill.plugins.dictionaries import dictionary, english_lemma
from reviewmill.plugins.grammar import Grammar, grammar_of

# Letters and digits, with the marks that belong inside or just after a name: "3.5mm", "a/c", "c++".
_WORD = re.compile(r"\w+(?:[./'&]\w+)*[+#]*|&")
_ELIDED = re.compile(r"\b(\w{1,4}')(?=\w)")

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
def aspect_name(term: str, language: str | None = None) -> str:
    """The term in lower case, with single spaces, no leading article, and its nouns in the singular."""
    grammar = grammar_of(language)
    plain = _lower(unicodedata.normalize("NFKC", term), language).replace("’", "'")
    words = list(dropwhile(grammar.determiners.__contains__, _words(plain, grammar)))
    # Emoji have no words, and scripts that write vowels as marks would be cut up by the pattern.
    if not words or any(unicodedata.category(letter).startswith("M") for letter in plain):
        return " ".join(plain.split())

    # A pair is a set phrase, as "fish and chips" is.
    if grammar.conjunctions.isdisjoint(words):
        for place in _nouns(words, grammar):
            words[place] = _singular(words[place], language)
    return "".join(word if word.endswith("'") else f"{word} " for word in _joined(words)).rstrip()


def head_word(name: str) -> str:
    """The word that says what an English aspect is: "life" in "battery life", "view" in "view of the sea"."""
    return _before_a_preposition(name.split() or [name], grammar_of("en"))[-1]


def content_words(name: str, language: str | None = None) -> list[str]:
    """The words of an aspect that carry its meaning, each in the singular."""
    grammar = grammar_of(language)
    words = [word for part in name.split() for word in _unelided(part, grammar)]
    small = grammar.determiners | grammar.prepositions | grammar.conjunctions
    return [_singular(word, language) for word in [word for word in words if word not in small] or words]


def _lower(term: str, language: str | None) -> str:
    """The small letter of a Turkish I has no dot, unless the word is borrowed, as "WIFI" is."""
    term = term.replace("İ", "i")
    if language == "tr" and (dotless := term.replace("I", "ı").lower()) in dictionary("tr"):
        return dotless
    return term.lower()


def _words(plain: str, grammar: Grammar) -> list[str]:
    return [word for part in _WORD.findall(plain) for word in _unelided(part, grammar)]


def _unelided(word: str, grammar: Grammar) -> list[str]:
    """There are two words in "l'application"."""
    elided = _ELIDED.match(word)
    is_two = elided and elided[1] in grammar.determiners | grammar.prepositions
    return [elided[1], word[elided.end() :]] if elided and is_two else [word]


def _before_a_preposition(words: list[str], grammar: Grammar) -> list[str]:
    return [words[0], *takewhile(lambda word: word not in grammar.prepositions, words[1:])]


def _nouns(words: list[str], grammar: Grammar) -> list[int]:
    """The places of the words that can change without spoiling the phrase."""
    if grammar.nouns == "english":  # "kids menus" is "kids menu", and "cups of tea" is "cup of tea".
        following = [*words[1:], "of"]
        return [place for place, word in enumerate(following) if word in grammar.prepositions]

    # A dictionary's form of an adjective would not agree with its noun, as in "винный карта".
    count = len(_before_a_preposition(words, grammar))
    return list(range(count)) if count == 1 or grammar.nouns != "dictionary" else []


def _singular(word: str, language: str | None) -> str:
    grammar = grammar_of(language)
    if grammar.nouns == "english":
        return _english_singular(word)
    if word in grammar.kept or len(word) < 3:
        return word
    if language and grammar.nouns and word.endswith(tuple(grammar.endings) or ""):
        return (_without_s if grammar.nouns == "s" else _dictionary_form)(word, language)

    suffix = next((each for each in grammar.suffixes if word.endswith(each)), "")
    return word.removesuffix(suffix) if len(word) > len(suffix) + 2 else word


def _without_s(word: str, language: str) -> str:
    """The dictionary alone would make the verb "entregar" of "entregas", and a man of "camareras"."""
    lemmas, stem = dictionary(language), word.removesuffix("s")
    lemma, of_stem = lemmas.get(word), lemmas.get(stem)
    is_alike = of_stem and (lemma in (None, of_stem, stem) or stem.endswith(("a", "o", "je")))
    if is_alike and lemma != word != stem:
        return stem
    return lemma.lower() if lemma and len(lemma) <= len(word) else word


def _dictionary_form(word: str, language: str) -> str:
    """The word stays as it is where the dictionary takes it for a verb, whose lemma is longer as a rule."""
    lemma = dictionary(language).get(word.capitalize() if language == "de" else word, word).lower()
    if language == "tr" and word.startswith((f"{lemma}ma", f"{lemma}me")):  # A noun made of a verb.
        return word[: len(lemma) + 2]

    may_grow = not word.isascii()  # As "цен" does to "цена".
    is_verb = len(lemma) > len(word) + may_grow or lemma.endswith(tuple(grammar_of(language).verbs))
    return word if is_verb else lemma


def _english_singular(word: str) -> str:
    word = word.removesuffix("'s")
    if word in _SINGULARS:
        return _SINGULARS[word]
    if not word.endswith("s") or word.endswith("ss") or len(word) < 3:
        return word

    # Suffix rules make "len" of "lens" and "cooky" of "cookies", so a dictionary decides.
    if lemma := english_lemma(word):
        return lemma.lower() if len(lemma) < len(word) else word
    return word[:-1] if english_lemma(word[:-1]) else word


def _joined(words: list[str]) -> list[str]:
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] + word in _COMPOUNDS:
            joined[-1] = _COMPOUNDS[joined[-1] + word]
        else:
            joined.append(_COMPOUNDS.get(word, word))
    return joined
