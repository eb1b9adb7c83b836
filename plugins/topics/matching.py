"""Matches an aspect to the topic whose example terms mean most nearly the same."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from reviewmill.plugins.aspect_names import aspect_name, content_words, head_word

Vectors = NDArray[np.float32]

HEAD_WEIGHT = 1.5

# These say little beside another word: "food quality" and "wine selection" are about food and wine.
LIGHT_WORDS = frozenset(
    {"choice", "experience", "level", "option", "quality", "selection", "system", "variety"}
)
LIGHT_WEIGHT = 0.5


@dataclass(frozen=True, slots=True)
class Match:
    topic: str
    similarity: float


class WordVectors:
    """A fixed vector for each common word, so that meaning costs a look-up and no model."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as table:
            self._vectors = table["vectors"]
            self._rows = {word: row for row, word in enumerate(table["words"].tobytes().decode().split("\n"))}

    def of_aspect(self, name: str) -> Vectors:
        weights = {head_word(name): HEAD_WEIGHT} | dict.fromkeys(LIGHT_WORDS, LIGHT_WEIGHT)
        weighted = [self._of_word(word) * weights.get(word, 1) for word in content_words(name) or [name]]
        return _unit(np.sum(weighted, axis=0))

    def _of_word(self, word: str) -> Vectors:
        if word in self._rows:
            return _unit(self._vectors[self._rows[word]])

        # A word of the user's own, such as a brand, is like itself and (all but surely) like nothing else.
        seed = zlib.crc32(word.encode(errors="replace"))
        return _unit(np.random.RandomState(seed).standard_normal(self._vectors.shape[1]))


class TopicMatcher:
    def __init__(self, topics: Mapping[str, Sequence[str]], threshold: float) -> None:
        self._threshold = threshold
        self._words = _bundled_vectors()

        # A topic's name is one of its examples, unless the user has listed that word under another topic.
        names = {aspect_name(topic.replace("_", " ")): topic for topic in topics}
        terms = {aspect_name(term): topic for topic, listed in topics.items() for term in listed}
        self._listed = names | terms

        examples: dict[str, list[Vectors]] = {}
        for aspect, topic in self._listed.items():
            examples.setdefault(topic, []).append(self._words.of_aspect(aspect))

        self._topics = list(examples)
        self._examples = np.concatenate(list(examples.values()))
        self._first_examples = np.cumsum([0, *map(len, examples.values())])[:-1]
        self._centres = np.stack([_unit(np.mean(vectors, axis=0)) for vectors in examples.values()])

    def match(self, aspect: str) -> Match | None:
        """The aspect's topic, or None if it is close to none. A listed term always has its own topic."""
        if aspect in self._listed:
            return Match(self._listed[aspect], 1.0)

        # The nearest example serves a varied topic; the centre tells which sense of that example is meant.
        vector = self._words.of_aspect(aspect)
        nearest = np.maximum.reduceat(self._examples @ vector, self._first_examples)
        similarities = (nearest + self._centres @ vector) / 2

        best = int(similarities.argmax())
        similarity = round(float(similarities[best]), 3)
        return Match(self._topics[best], similarity) if similarity >= self._threshold else None


@cache
def _bundled_vectors() -> WordVectors:
    return WordVectors(Path(__file__).with_name("vectors.npz"))


def _unit(vector: NDArray[np.generic]) -> Vectors:
    floats = vector.astype(np.float32)
    return floats / np.linalg.norm(floats)
