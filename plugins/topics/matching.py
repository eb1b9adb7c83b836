"""Matches an aspect to the topic whose example terms mean most nearly the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reviewmill.plugins.aspect_names import aspect_name
from reviewmill.plugins.topics.vectors import Vectors, bundled_vectors, languages, unit

NEARLY_ALL = 0.9


@dataclass(frozen=True, slots=True)
class Match:
    topic: str
    similarity: float


class TopicMatcher:
    """For the aspects of reviews in one language. The examples may be in any."""

    def __init__(self, topics: Mapping[str, Sequence[str]], threshold: float, language: str = "en") -> None:
        self._threshold = threshold
        self._language = language
        self._words = bundled_vectors()

        # A topic's name is one of its examples, unless the user has listed that word under another topic.
        listed = [
            *((topic.replace("_", " "), topic) for topic in topics),
            *((term, topic) for topic, terms in topics.items() for term in terms),
        ]
        self._listed = {aspect_name(term, language): topic for term, topic in listed}

        own = _languages_of([term for term, _ in listed])
        named = {(aspect_name(term, own[term]), own[term]): topic for term, topic in listed}
        examples: dict[str, list[Vectors]] = {}
        for aspect, topic in named.items():
            examples.setdefault(topic, []).append(self._words.of_aspect(*aspect))

        self._topics = list(examples)
        self._examples = np.concatenate(list(examples.values()))
        self._first_examples = np.cumsum([0, *map(len, examples.values())])[:-1]
        self._centres = np.stack([unit(np.mean(vectors, axis=0)) for vectors in examples.values()])

    def match(self, aspect: str) -> Match | None:
        """The aspect's topic, or None if it is close to none. A listed term always has its own topic."""
        if aspect in self._listed:
            return Match(self._listed[aspect], 1.0)

        # The nearest example serves a varied topic; the centre tells which sense of that example is meant.
        vector = self._words.of_aspect(aspect, self._language)
        nearest = np.maximum.reduceat(self._examples @ vector, self._first_examples)
        similarities = (nearest + self._centres @ vector) / 2

        best = int(similarities.argmax())
        similarity = round(float(similarities[best]), 3)
        return Match(self._topics[best], similarity) if similarity >= self._threshold else None


def _languages_of(terms: Sequence[str]) -> dict[str, str]:
    """For each term, the language whose table knows it best, and among equals, knows the most of the others.

    So "pan" is bread beside "comida", and a pot beside "kettle". Topics that are nearly all English stay so.
    """

    def known_in(language: str) -> list[float]:
        return [bundled_vectors().share_known(aspect_name(term, language), language) for term in terms]

    shares = {"en": known_in("en")}
    if sum(shares["en"]) >= NEARLY_ALL * len(terms) and "".join(terms).isascii():
        return dict.fromkeys(terms, "en")

    shares |= {language: known_in(language) for language in languages()}
    ranked = sorted(shares, key=lambda language: -sum(shares[language]))
    return {term: max(ranked, key=lambda each: shares[each][n]) for n, term in enumerate(terms)}
