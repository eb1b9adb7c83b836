"""A fixed vector for each common word, so that meaning costs a look-up and no model.

A word of another language has the vector of its nearest English words.
"""

import zlib
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from math import sqrt
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from reviewmill.inference.text.scripts import is_unspaced
from reviewmill.plugins.aspect_names import aspect_name, content_words, head_word

Vectors = NDArray[np.float32]

HEAD_WEIGHT = 1.5

# These say little beside another word: "food quality" and "wine selection" are about food and wine.
LIGHT_WORDS = frozenset(
    {"choice", "experience", "level", "option", "quality", "selection", "system", "variety"}
)
LIGHT_WEIGHT = 0.5

NEAREST_WEIGHTS = np.array([1, 0.6, 0.4], np.float32)
SHORTEST_PART = 4
"""Of a compound in letters, such as "Akkulaufzeit"."""

_FOLDER = Path(__file__).parent


class WordVectors:
    def __init__(self, path: Path) -> None:
        with np.load(path) as table:
            self._vectors = table["vectors"]
            self._words = unpacked(table["words"])
        self.rows = {word: row for row, word in enumerate(self._words)}
        self._of_word = lru_cache(maxsize=16_384)(self._vector_of)

    def of_aspect(self, name: str, language: str = "en") -> Vectors:
        if translations(language):
            parts = self._parts_of_name(name, language)
            return unit(np.sum([self._of_foreign(part, language) for part in parts or [name]], axis=0))

        weights = {head_word(name): HEAD_WEIGHT} | dict.fromkeys(LIGHT_WORDS, LIGHT_WEIGHT)
        weighted = [self._of_word(word) * weights.get(word, 1) for word in content_words(name) or [name]]
        return unit(np.sum(weighted, axis=0))

    def share_known(self, name: str, language: str) -> float:
        known = translations(language) or self.rows
        words = [name] if name in known else content_words(name, language) or [name]
        parts = (_known_parts(word, known) if is_unspaced(word) else {word} & known.keys() for word in words)
        return sum(len(part) for each in parts for part in each) / max(len("".join(words)), 1)

    def in_english(self, text: str, language: str) -> dict[str, set[str]]:
        """For each word of a text, its nearest English words: just one, where that is its translation."""
        known, parts = translations(language), self._parts_of_name(aspect_name(text, language), language)
        return {part: {self._words[row] for row in known.get(part, ())} for part in parts}

    def _parts_of_name(self, name: str, language: str) -> list[str]:
        """Some phrases, such as "petit déjeuner", are in the table whole."""
        if name in translations(language):
            return [name]
        return [part for word in content_words(name, language) for part in self._parts(word, language)]

    def _parts(self, word: str, language: str) -> list[str]:
        known = translations(language)
        is_borrowed = word not in known and word in self.rows
        return [word] if is_borrowed else list(_known_parts(word, known)) or [word]

    def _of_foreign(self, word: str, language: str) -> Vectors:
        if (rows := translations(language).get(word)) is None:
            return self._of_word(word)
        vector = unit(NEAREST_WEIGHTS @ np.stack([unit(self._vectors[row]) for row in rows]))
        return vector * np.float32(LIGHT_WEIGHT if self._words[rows[0]] in LIGHT_WORDS else 1)

    def _vector_of(self, word: str) -> Vectors:
        if word in self.rows:
            return unit(self._vectors[self.rows[word]])

        # A word of the user's own, such as a brand, is like itself and (all but surely) like nothing else.
        seed = zlib.crc32(word.encode(errors="replace"))
        return unit(np.random.default_rng(seed).standard_normal(self._vectors.shape[1]))


def _known_parts(word: str, known: dict[str, int] | dict[str, list[int]]) -> Iterator[str]:
    """The word, or else the longest known words in it, from left to right."""
    if word in known:
        yield word
        return

    shortest, start = 1 if is_unspaced(word) else SHORTEST_PART, 0
    while start < len(word):
        ends = range(min(len(word), start + 30), start + shortest - 1, -1)
        part = next((word[start:end] for end in ends if word[start:end] in known), "")
        start += len(part) or 1
        if part:
            yield part


@cache
def bundled_vectors() -> WordVectors:
    return WordVectors(_FOLDER / "vectors.npz")


@cache
def languages() -> list[str]:
    """Those that have translations."""
    with np.load(_FOLDER / "translations.npz") as table:
        return sorted({name.partition("_")[0] for name in table})


@cache
def translations(language: str) -> dict[str, list[int]]:
    """For each word of a language, the rows of its nearest English words."""
    if language == "en" or language not in languages():
        return {}
    with np.load(_FOLDER / "translations.npz") as table:
        return dict(
            zip(unpacked(table[f"{language}_words"]), table[f"{language}_rows"].tolist(), strict=True)
        )


def packed(words: Sequence[str]) -> NDArray[np.uint8]:
    return np.frombuffer("\n".join(words).encode(), dtype=np.uint8)


def unpacked(words: NDArray[np.uint8]) -> list[str]:
    return words.tobytes().decode().split("\n")


def unit(vector: NDArray[np.generic]) -> Vectors:
    floats = vector.astype(np.float32, copy=False)
    return floats / np.float32(sqrt(floats @ floats))
