"""The `language` analyzer: names a review's language when that is clear, and says nothing when it is not."""

import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from reviewmill.contract import Analyzer, Batch, Finding, hookimpl
from reviewmill.inference.text.scripts import UNSPACED
from reviewmill.inference.text.titles import readable_title
from reviewmill.plugins.dictionaries import english_lemma

GLANCE_CHARACTERS = 240
READ_CHARACTERS = 1500

# Plain English is settled with no model, by its share of everyday words or of words in the dictionary.
PLAIN_SHARE = 0.2
KNOWN_SHARE = 0.8
PLAIN_CONFIDENCE = 0.99

# The identifier is often wrong on a few words, and a review in a language that no model knows is lost.
# So its odds are weighted by how often reviews are in each language, and by each word that gives one away.
PRIORS = {"en": 5.0} | dict.fromkeys(("de", "es", "fr", "it", "ja", "nl", "pt", "ru", "tr", "zh"), 1.0)
PRIORS |= dict.fromkeys(("ar", "cs", "da", "fi", "hi", "id", "ko", "no", "pl", "ro", "sv", "uk", "vi"), 0.2)
RARE_PRIOR = 0.02
FEWEST_RARE_WORDS = 3
TELLTALE_WEIGHT = 100.0
LEAST_TELLTALE_WEIGHT = 2.0
ACCENT_WEIGHT = 10.0
MAX_TELLTALES = 5
SURELY_ENGLISH = 0.6
SURELY_NOT_ENGLISH = 0.1

# A letter that a language does not use tells Japanese with no kana from Chinese, and Ukrainian from Russian.
CHARACTER_SETS = {"ja": ("cp932",), "zh": ("gb2312", "big5"), "ru": ("koi8_r",)}

_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")
_LINK = re.compile(r"(?:https?://|www\.|@)\S+")
_NOT_LATIN = re.compile(r"[^\W\d_\x00-\u02ff\u1d00-\u1eff]+")
_COMMON_SCRIPTS = f"[{UNSPACED}가-힣а-яء-ي]"
_WORD_NOT_LATIN = re.compile(rf"({_COMMON_SCRIPTS})(?!\1){_COMMON_SCRIPTS}")  # No face or unit: ಥಥ, μΩ.
_ELISION = re.compile(r"\b(?:[cdjlmnst]|qu|dell|all|nell|un)'(?=[aeiouhàéèê])")
_DRAWN_OUT = re.compile(r"(.)\1{3,}")


class Language(Analyzer):
    name = "language"
    version = "3"

    def analyze(self, batch: Batch) -> Iterator[list[Finding]]:
        for review in batch.reviews:
            finding = identify(review.text)
            if not finding and _is_legible(review.text) and (title := readable_title(review.title)):
                finding = identify(f"{title}\n{review.text}")
            yield [finding] if finding else []


def identify(text: str) -> Finding | None:
    """The text's ISO 639-1 code and its probability, or None if the language is not clear."""
    for length in (GLANCE_CHARACTERS, READ_CHARACTERS):
        passage = _middle(text, length)
        words = _WORD.findall(passage)
        telltales = _telltales(words, passage)
        if script := _other_script(passage, telltales):
            return _weigh(_middle(" ".join(script), GLANCE_CHARACTERS), _script_odds("".join(script)))
        if _is_plain_english(words, telltales):
            return Finding("en", confidence=PLAIN_CONFIDENCE)
        if len(text) <= length or (telltales.total() >= MAX_TELLTALES and not telltales["en"]):
            break

    words = _WORD.findall(_DRAWN_OUT.sub(r"\1", _NOT_LATIN.sub(" ", passage)))
    telltales = _telltales(words, passage)
    is_hinglish = telltales["hinglish"] >= max(telltales.values(), default=1)
    is_too_little = len(set(words)) < 2 and not telltales and _are_english(words)  # As "Super" is.
    return None if is_hinglish or is_too_little else _weigh(" ".join(words), _latin_odds(words, telltales))


def is_everyday(word: str) -> bool:
    """Whether it is one of the commonest words of reviews, in any language."""
    return word in _lexicon()


def _is_legible(text: str) -> bool:
    """No model reads a text that is not. With a language, it would seem to have been skipped for that."""
    return any(unicodedata.category(each)[0] in "LNPS" for each in text.replace("\ufffd", ""))


def _middle(text: str, length: int) -> str:
    """Titles and sign-offs are often in another language than the body, so the middle is read."""
    start = max(0, len(text) - length) // 2
    passage = unicodedata.normalize("NFKC", text[start : start + length])
    return _LINK.sub(" ", passage.lower().replace("’", "'"))


def _is_plain_english(words: list[str], telltales: Counter[str]) -> bool:
    english = telltales["en"]
    foreign = max([count for language, count in telltales.items() if language != "en"], default=0)
    if foreign and english <= 2 * foreign:
        return False
    return english >= max(1, PLAIN_SHARE * len(words)) or (len(set(words)) > 1 and _are_english(words))


def _are_english(words: list[str]) -> bool:
    return sum(english_lemma(word) is not None for word in words) >= KNOWN_SHARE * len(words)


def _other_script(passage: str, telltales: Counter[str]) -> list[str]:
    """The runs of letters that are not Latin, if they carry the text. Names of brands often stay in Latin."""
    if passage.isascii():
        return []
    runs = _NOT_LATIN.findall(passage)
    # In bytes, because one Chinese character says as much as several Latin letters.
    is_most = 2 * len("".join(runs).encode()) > len("".join(_WORD.findall(passage)).encode())
    return runs if is_most or (not telltales and _WORD_NOT_LATIN.search(passage)) else []


def _telltales(words: list[str], passage: str) -> Counter[str]:
    lexicon = _lexicon()
    found = [language for word in words for language in lexicon.get(word, ())]
    return Counter(found + ["fr", "it"] * len(_ELISION.findall(passage)) if "'" in passage else found)


def _script_odds(letters: str) -> dict[str, float]:
    odds = _priors() | {"en": 0.0}
    for language, names in CHARACTER_SETS.items():
        lacks = min(letters.encode(name, "replace").count(b"?") for name in names)
        odds[language] /= TELLTALE_WEIGHT ** min(lacks, MAX_TELLTALES)
    return odds


def _latin_odds(words: list[str], telltales: Counter[str]) -> dict[str, float]:
    """Telltales say much against English, but only in a few words do they outweigh the identifier.

    Romanian and Swedish, which have no list, are full of "de", "la" and "en".
    """
    odds = dict(_priors() if len(set(words)) >= FEWEST_RARE_WORDS else PRIORS)
    counts = {code: min(telltales[code], MAX_TELLTALES) for code in telltales.keys() & odds.keys()}
    english, foreign = counts.pop("en", 0), max(counts.values(), default=0)

    weight = max(LEAST_TELLTALE_WEIGHT, TELLTALE_WEIGHT / len(words) ** 2)
    for language, count in counts.items():
        odds[language] *= weight**count
    odds["en"] *= TELLTALE_WEIGHT ** (english - foreign) * weight**foreign
    if not "".join(words).isascii():
        odds["en"] /= ACCENT_WEIGHT
    return odds


def _weigh(passage: str, odds: Mapping[str, float]) -> Finding | None:
    weights = {language: each * odds.get(language, 0) for language, each in _identifier().rank(passage)}
    total = sum(weights.values())
    best = max(weights, key=weights.__getitem__)

    # "Excelente" may be Spanish or Portuguese, and is clearly not English.
    english = weights["en"] / total
    is_clear = english >= SURELY_ENGLISH if best == "en" else english <= SURELY_NOT_ENGLISH
    return Finding(best, confidence=weights[best] / total) if is_clear else None


@cache
def _priors() -> dict[str, float]:
    return dict.fromkeys(_identifier().labels, RARE_PRIOR) | PRIORS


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
    from reviewmill.plugins.identifier import load_identifier

    return load_identifier()


@hookimpl
def register_analyzers(register: Callable[[Analyzer], None]) -> None:
    register(Language())
