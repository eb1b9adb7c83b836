"""Texts to a tokenizer's ids and offsets. Reviews repeat their words, so each is tokenized only once."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import ne
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

MOST_CHARACTERS = 500_000
"""Of remembered words. That many take about 12 MB."""

_TOKEN = np.dtype([("id", np.int32), ("start", np.int32), ("end", np.int32), ("starts_word", np.bool_)])


class Pieces(NamedTuple):
    ids: NDArray[np.int64]
    starts: Sequence[int]
    ends: Sequence[int]
    starts_word: bytes


def pieces_of(text: str, backend: Tokenizer) -> Pieces:
    encoding = backend.encode(text, add_special_tokens=False)
    starts, ends = zip(*offsets, strict=True) if (offsets := encoding.offsets) else ((), ())
    return Pieces(np.array(encoding.ids, dtype=np.int64), starts, ends, word_starts(encoding.word_ids))


def word_starts(words: Sequence[int | None]) -> bytes:
    """From the number of each token's word, whether it is the first of it."""
    return bytes(map(ne, words, [None, *words]))


class WordCache:
    """Gives what `pieces_of` does, for a tokenizer that reads what lies between two spaces on its own."""

    def __init__(self, backend: Tokenizer) -> None:
        self._backend = backend
        self._known: dict[str, bytes] = {}
        self._characters = 0

    def pieces_of(self, texts: Sequence[str]) -> Iterator[Pieces]:
        if self._characters > MOST_CHARACTERS:
            self._known, self._characters = {}, 0
        known = self._known  # Another thread may put a new one in its place.

        words = " ".join(texts).replace("\n", " ").split(" ")
        if new := list(set(words).difference(known)):
            known.update(zip(new, self._tokenize(new), strict=True))
            self._characters += sum(map(len, new))

        entries = list(map(known.__getitem__, words))
        tokens = np.frombuffer(b"".join(entries), _TOKEN)
        word_places = _places(words)[:-1].repeat(_lengths(entries) // _TOKEN.itemsize)
        edges, shifts = _owners(word_places, texts)

        ids, starts_word = tokens["id"].astype(np.int64), tokens["starts_word"].tobytes()
        starts, ends = (tokens[side] + word_places - shifts for side in ("start", "end"))
        for a, b in pairwise(edges.tolist()):
            yield Pieces(ids[a:b], starts[a:b].tolist(), ends[a:b].tolist(), starts_word[a:b])

    def _tokenize(self, words: Sequence[str]) -> list[bytes]:
        """Each word's tokens, with offsets into it."""
        pieces = pieces_of(" ".join(words), self._backend)
        starts, ends = np.array([pieces.starts, pieces.ends], dtype=np.int64)
        edges, shifts = _owners(starts, words)

        tokens = np.empty(len(starts), _TOKEN)
        tokens["id"], tokens["start"], tokens["end"] = pieces.ids, starts - shifts, ends - shifts
        tokens["starts_word"] = np.frombuffer(pieces.starts_word, np.bool_)
        packed = tokens.tobytes()
        return [packed[a:b] for a, b in pairwise((edges * _TOKEN.itemsize).tolist())]


def _lengths(parts: Sequence[str] | Sequence[bytes]) -> NDArray[np.int64]:
    return np.fromiter(map(len, parts), np.int64, len(parts))


def _places(parts: Sequence[str]) -> NDArray[np.int64]:
    """Where each part begins when they are joined with spaces, and where one more would."""
    return np.concatenate([[0], (_lengths(parts) + 1).cumsum()])


def _owners(places: NDArray[np.int64], parts: Sequence[str]) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """From tokens' places in the joined parts: each part's first token, and each token's part's place."""
    begins = _places(parts)
    edges = places.searchsorted(begins)
    return edges, begins[:-1].repeat(np.diff(edges))
