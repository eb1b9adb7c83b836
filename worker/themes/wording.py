"""The words of names and quotes: which carry meaning, and whether a quote can stand as a name."""

import re
from functools import lru_cache
from itertools import permutations

from reviewmill.inference.text.scripts import word_count
from reviewmill.plugins.language import is_everyday
from reviewmill.plugins.topics import TopicSettings
from reviewmill.plugins.topics.vectors import bundled_vectors


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


# A phrase that ends in one of these was cut short.
_DANGLING = _words(
    "a about after although an and any are as at be because been before being but by can could even for "
    "from had has have he her his i i'd i'll i'm i've if into is it's its just like my of only or our "
    "really she so some still such than that the their then these they this those to too until very was "
    "we were what when where which while who will with would you your"
)
_GRAMMAR = _DANGLING | _words(
    "again all also always am anything bit can't cannot cant couldn't day days did didn't do does doesn't "
    "doesnt don't dont down ever everything get gets got him hour hours how in isn't it keep keeps little "
    "lot many me minute minutes month months more much never no not nothing now off on one out over quite "
    "should something them there thing things time times up us wasn't way week weeks won't wont wouldn't "
    "year years"
)
# A name says in these what customers say in a hundred ways, so they need not occur in its statements.
_VERDICTS = _words(
    "amazing awful bad badly best better difficult easy enough excellent fail failed fails good great "
    "hard helpful horrible issue issues lacks limited love missing nice perfect poor poorly problem "
    "problems quality terrible unhelpful unreliable wanted well worse worst"
)

# Embeddings hold these nearly alike, and a business must tell them apart.
_PAIRS = (
    "big/small large/small long/short loose/tight loosely/tightly narrow/wide thick/thin heavy/light "
    "hot/cold loud/quiet high/low fast/slow hard/soft firm/soft bright/dim bright/dark strong/weak"
)
_OPPOSITES = [(one, other) for pair in _PAIRS.split() for one, other in permutations(pair.split("/"))]

# Embeddings hold these apart, and a business takes them for the same.
_SYNONYMS = {
    "support": "customer (?:service|support|care)",
    "response": "reply|replies|answers?",
    "fees": "charges",
    "poor": "bad",
    "delivered": "arrived",
    "color": "colour",
    "not": "no|never|(?:does|do|did) not",
    "": "an?|the|is|are|was|from|after|made it",
}

_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*")
_ENDING = re.compile(r"(?<=...)(?:ing|ed|es|ly|ies|y|s|e)$")
_PLAIN = re.compile(rf"{_WORD.pattern}(?: {_WORD.pattern}){{1,7}}")
_LEAD_IN = re.compile(r"^(?:(?:and|but|so|also|then|now|however|because|that|which|as|just) )+")
_JUDGING = re.compile(
    r"n't\b|\b(?:no|not|never|cannot|cant|wont|too|keeps?|please|wish|needs?|should|stop\w*)\b"
)
_THING = re.compile(
    r"\b(?:the|my|a|an|your|their|our|no) ([a-z]{3,})(?=$|[^\w '’-]| (?:is|was|are|were|has|have|does|did|"
    r"and|to|in|on|for|that|at|with|but)\b)"
)
_EVERYDAY_THINGS = {each for topic, terms in TopicSettings().examples.items() for each in (topic, *terms)}
_SHORTEST_SUBJECT = 5  # In bytes, so two Chinese characters will do.
_COURTESY = re.compile(r"\b(?:Herrn?|Frau|Dr)\b|さん|様|氏|先生|小姐|女士|师傅|님")
_UNFIT_START = _words(
    "about are at by can do does for from he her him his how if in is me of on or she than to was were "
    "what when where while who why with"
)


def words(text: str) -> list[str]:
    return _WORD.findall(text.replace("’", "'"))


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """Rough, but it has only to tell whether a name's word occurs in some quotes."""
    return _ENDING.sub("", word.lower())[:6]


@lru_cache(maxsize=10_000)
def subjects(text: str) -> frozenset[str]:
    """The stems of the words that say what a phrase is about."""
    return frozenset(
        stem(word) for word in words(text.lower()) if word not in _GRAMMAR and word not in _VERDICTS
    )


@lru_cache(maxsize=10_000)
def with_glosses(text: str, language: str) -> str:
    """The text, and guesses at each word in English. That tells whether a name's words are said."""
    guesses = sorted(set().union(*_glosses(text, language).values()))
    return " ".join([text, *guesses, *(f"{word}s" for word in guesses if len(word) < 3)])


def foreign_subjects(text: str, language: str) -> list[str]:
    """The words that may say what it is about. Where a word's translation is known, that stands for it."""
    return [
        min(guesses) if len(guesses) == 1 else word
        for word, guesses in _glosses(text, language).items()
        if len(guesses) == 1 or (len(word.encode()) >= _SHORTEST_SUBJECT and not is_everyday(word))
    ]


def foreign_things(text: str, language: str) -> set[str]:
    """In English, the everyday things that it surely speaks of."""
    return {
        min(guesses) for guesses in _glosses(text, language).values() if len(guesses) == 1
    } & _EVERYDAY_THINGS


@lru_cache(maxsize=10_000)
def _glosses(text: str, language: str) -> dict[str, set[str]]:
    return bundled_vectors().in_english(text, language)


def name_key(name: str) -> frozenset[str]:
    """The same for names that differ only in case, order, endings, articles and common synonyms."""
    name = name.lower()
    for word, others in _SYNONYMS.items():
        name = re.sub(rf"\b(?:{others})\b", word, name)
    return frozenset(map(stem, re.findall(r"[\w']+", name)))


def opposites(name: str) -> list[str]:
    """The name with a word turned round, as "runs large" is to "runs small"."""
    own = name.split()
    return [
        " ".join(other if word == one else word for word in own) for one, other in _OPPOSITES if one in own
    ]


def things(text: str) -> set[str]:
    """The words that their neighbours show to be nouns."""
    return {found[1] for found in _THING.finditer(text.lower()) if subjects(found[1])}


def as_phrase(quote: str) -> str | None:
    """The quote in lower case, if it is a few plain words that are not cut short: no number or address."""
    phrase = _LEAD_IN.sub("", " ".join(quote.replace("’", "'").lower().split()))
    if not _PLAIN.fullmatch(phrase):
        return None

    first, *_, last = phrase.split()
    if first in _UNFIT_START or last in _DANGLING or not subjects(phrase):
        return None
    return re.sub(r"\bi\b", "I", phrase)


def as_foreign_phrase(quote: str, language: str) -> str | None:
    """The quote in lower case, if it is a few plain words, none of which may be a person's name."""
    phrase = " ".join(quote.split())
    own = phrase.split()
    if not (all(map(_WORD.fullmatch, own)) and 2 <= word_count(phrase) <= 8) or _COURTESY.search(phrase):
        return None
    capitalised = [word.lower() for word in own if word != word.lower()]
    are_common = (is_everyday(word) or foreign_things(word, language) for word in capitalised)
    return phrase.lower() if all(are_common) else None


def gives_a_verdict(phrase: str) -> bool:
    """Whether its words alone show that it complains, asks or praises."""
    return bool(_JUDGING.search(phrase)) or not _VERDICTS.isdisjoint(phrase.split())
