"""The `language` analyzer: names a review's language when that is clear, and says nothing when it is not."""

import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from reviewmill.contract import Analyzer, Batch, Finding, hookimpl

GLANCE_CHARACTERS = 240
READ_CHARACTERS = 1500

# Plain English is settled with no model, by its share of everyday words or of words in the dictionary.
PLAIN_SHARE = 0.2
KNOWN_SHARE = 0.8
PLAIN_CONFIDENCE = 0.99

# The identifier is often wrong on a few words, and skipping an English review loses it. So its odds are
# weighted by how often reviews are in each language, and by each word that gives a language away.
PRIORS = {"en": 5.0} | dict.fromkeys(("de", "es", "fr", "it", "ja", "nl", "pt", "ru", "zh"), 1.0)
PRIORS |= dict.fromkeys(("ar", "cs", "da", "fi", "hi", "id", "ko", "no", "pl", "ro", "sv", "tr", "vi"), 0.2)
RARE_PRIOR = 0.02
TELLTALE_WEIGHT = 100.0
MAX_TELLTALES = 5
SURELY_ENGLISH = 0.6
SURELY_NOT_ENGLISH = 0.1

_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")
_LINK = re.compile(r"(?:https?://|www\.|@)\S+")
_NOT_LATIN = re.compile(r"[^\W\d_\x00-\u02ff\u1d00-\u1eff]+")


class Language(Analyzer):
    name = "language"
    version = "2"

    def analyze(self, batch: Batch) -> Iterator[list[Finding]]:
        for review in batch.reviews:
            finding = identify(review.text)
            yield [finding] if finding else []


def identify(text: str) -> Finding | None:
    """The text's ISO 639-1 code and its probability, or None if the language is not clear."""
    for length in (GLANCE_CHARACTERS, READ_CHARACTERS):
        passage = _middle(text, length)
        if _is_plain_english(passage):
            return Finding("en", confidence=PLAIN_CONFIDENCE)

    if _is_in_another_script(passage):
        return _weigh(passage, Counter())

    words = _WORD.findall(_NOT_LATIN.sub(" ", passage))
    telltales = _telltales(words)
    is_hinglish = telltales["hinglish"] >= max(telltales.values(), default=1)
    is_too_little = len(set(words)) < 2 and not telltales
    return None if is_hinglish or is_too_little else _weigh(" ".join(words), telltales)


def _middle(text: str, length: int) -> str:
    """Titles and sign-offs are often in another language than the body, so the middle is read."""
    start = max(0, len(text) - length) // 2
    passage = unicodedata.normalize("NFKC", text[start : start + length])
    return _LINK.sub(" ", passage.lower().replace("’", "'"))


def _is_plain_english(passage: str) -> bool:
    words = _WORD.findall(passage)
    telltales = _telltales(words)
    english, foreign = telltales.pop("en", 0), max(telltales.values(), default=0)
    if (foreign and english <= 2 * foreign) or _is_in_another_script(passage):
        return False
    return english >= max(1, PLAIN_SHARE * len(words)) or _is_in_the_dictionary(words)


def _is_in_the_dictionary(words: list[str]) -> bool:
    from simplemma import is_known

    return len(set(words)) > 1 and sum(is_known(word, "en") for word in words) >= KNOWN_SHARE * len(words)


def _is_in_another_script(passage: str) -> bool:
    if passage.isascii():
        return False
    # In bytes, because one Chinese character says as much as several Latin letters.
    other = len("".join(_NOT_LATIN.findall(passage)).encode())
    return 2 * other > len("".join(_WORD.findall(passage)).encode())


def _telltales(words: list[str]) -> Counter[str]:
    lexicon = _lexicon()
    return Counter(language for word in words for language in lexicon.get(word, ()))


def _weigh(passage: str, telltales: Counter[str]) -> Finding | None:
    weights = {
        language: likelihood
        * PRIORS.get(language, RARE_PRIOR)
        * TELLTALE_WEIGHT ** min(telltales[language], MAX_TELLTALES)
        for language, likelihood in _identifier().rank(passage)
    }
    total = sum(weights.values())
    best = max(weights, key=weights.__getitem__)

    # "Excelente" may be Spanish or Portuguese, and is clearly not English.
    english = weights["en"] / total
    is_clear = english >= SURELY_ENGLISH if best == "en" else english <= SURELY_NOT_ENGLISH
    return Finding(best, confidence=weights[best] / total) if is_clear else None


@cache
def _lexicon() -> dict[str, list[str]]:
    table = tomllib.loads((files("reviewmill.plugins") / "language_words.toml").read_text("utf-8"))
    lexicon: dict[str, list[str]] = {}
    for language, words in table.items():
        for word in set(words.split()):
            lexicon.setdefault(word, []).append(language)
    return lexicon


@cache
def _identifier() -> Any:
    """Loaded at first need, and not in `setup`, because most reviews are settled without it."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages([code for code in identifier.labels if len(code) == 2])
    return identifier


@hookimpl
def register_analyzers(register: Callable[[Analyzer], None]) -> None:
    register(Language())
