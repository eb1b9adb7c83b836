"""simplemma's dictionaries of words and their lemmas, indexed once into the user's cache.

Indexing one takes up to two seconds, in every process that meets a single review in its language.
simplemma is imported at first need, because commands that score nothing import the plugins too.
"""

import pickle
from collections.abc import Mapping
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from reviewmill.cache import cached

if TYPE_CHECKING:
    from simplemma.strategies.dictionaries.stream_dictionary_factory import StreamMap

Dictionary = Mapping[str, str]

_FILE = "dictionary.pickle"


@cache
def dictionary(language: str) -> Dictionary:
    """It stays packed, which takes a tenth of the memory: at most 20 MB for most languages."""
    from simplemma import __version__

    return cached(f"simplemma-{__version__}/{language}", partial(_packed_type(), language), _save, _load)


@lru_cache(maxsize=16_384)
def english_lemma(word: str) -> str | None:
    """None if the dictionary does not have the word, with or without a capital."""
    from simplemma.strategies import DictionaryLookupStrategy

    return DictionaryLookupStrategy(_Factory()).get_lemma(word, "en")


class _Factory:
    def get_dictionary(self, lang: str) -> Dictionary:
        return dictionary(lang)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> "type[StreamMap]":
        """Whatever the file asks for, so that it can run no code."""
        return _packed_type()


def _packed_type() -> "type[StreamMap]":
    from simplemma.strategies.dictionaries.stream_dictionary_factory import StreamMap

    return StreamMap


def _save(words: Dictionary, folder: Path) -> None:
    with (folder / _FILE).open("wb") as file:
        pickle.dump(words, file)


def _load(folder: Path) -> Dictionary:
    with (folder / _FILE).open("rb") as file:
        words: Dictionary = _Unpickler(file).load()
    return words
