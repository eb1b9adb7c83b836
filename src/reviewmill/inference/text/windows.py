"""Text to tokens, cut into the windows that an encoder reads. Training and scoring both go through here."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, models, pre_tokenizers

from reviewmill.inference.text.pieces import Pieces, WordCache, pieces_of, word_starts
from reviewmill.inference.text.scripts import SPACED_LETTER
from reviewmill.inference.text.sentences import Span, sentence_of, sentence_spans

Integers = NDArray[np.int64]
Floats = NDArray[np.float32]
Booleans = NDArray[np.bool_]

# Phones curl quotes as they are typed. Each stays one character, so offsets hold.
_STRAIGHT = dict.fromkeys("’‘ʼ´", "'") | dict.fromkeys("“”", '"')
_CURLY_QUOTE = re.compile(f"[{''.join(_STRAIGHT)}]")

_WORD = re.compile(rf"(?:{SPACED_LETTER}|[\u0300-\u036f])+|\S")


@dataclass(frozen=True, slots=True)
class Tokens:
    """One text's tokens, with no special tokens."""

    ids: Integers
    starts: Sequence[int]
    ends: Sequence[int]
    """Each token's half-open span in the text. These are looked up one at a time, which lists do faster."""
    starts_word: bytes
    """1 for each token that begins a word, and 0 for the others."""
    sentence_starts: Set[int]
    """The tokens that begin a sentence."""
    sentences: list[Span]
    """Spans of the text."""
    windows: list[Span]
    """Ranges of tokens. Every token is in exactly one."""

    @property
    def offsets(self) -> Integers:
        return np.array([self.starts, self.ends], dtype=np.int64).T

    def covering(self, span: Span) -> Span:
        """The range of tokens that overlap a span of the text. It is empty if none does."""
        first = bisect_right(self.ends, span[0])
        return first, max(first, bisect_left(self.starts, span[1]))

    def in_text(self, tokens: Span) -> Span:
        """The span of the text that a range of tokens stands for."""
        return self.starts[tokens[0]], self.ends[tokens[1] - 1]

    def end_of_word(self, token: int) -> int:
        end = token + 1
        while end < len(self.starts_word) and not self.starts_word[end]:
            end += 1
        return end

    def window_of(self, token: int) -> Span:
        return self.windows[bisect_right(self.windows, token, key=itemgetter(0)) - 1]


class WindowTokenizer:
    """Cuts texts into windows of at most `size` tokens, special tokens included."""

    def __init__(self, backend: Tokenizer, size: int) -> None:
        backend.no_padding()
        backend.no_truncation()
        backend.encode_special_tokens = True  # "[SEP]" in a review is text, not a special token.
        self.backend = backend
        self.size = size
        self._splits_at_spaces = isinstance(backend.model, models.Unigram)
        is_bert = isinstance(backend.pre_tokenizer, pre_tokenizers.BertPreTokenizer)
        self._cache = WordCache(backend) if is_bert else None

        sample = backend.encode("a")
        special = sample.special_tokens_mask
        self._opening = np.array(sample.ids[: special.index(0)], dtype=np.int64)
        self._closing = np.array(sample.ids[len(special) - special[::-1].index(0) :], dtype=np.int64)
        self.content = slice(len(self._opening), -len(self._closing) or None)
        """The part of an encoder's output for a window that stands for the text's own tokens."""

    def tokenize(self, text: str) -> Tokens:
        return self.tokenize_all([text])[0]

    def tokenize_all(self, texts: Sequence[str]) -> list[Tokens]:
        texts = list(map(straightened, texts))
        pieces = self._cache.pieces_of(texts) if self._cache and texts else map(self._pieces_of, texts)
        return list(map(self._cut, texts, pieces))

    def inputs(self, tokens: Tokens) -> list[Integers]:
        """The encoder's input for each window."""
        return [np.concatenate([self._opening, tokens.ids[a:b], self._closing]) for a, b in tokens.windows]

    def _pieces_of(self, text: str) -> Pieces:
        pieces = pieces_of(text, self.backend)
        if self._splits_at_spaces:
            return pieces._replace(starts_word=word_starts(_words_at(pieces.starts, text)))
        return pieces

    def _cut(self, text: str, pieces: Pieces) -> Tokens:
        sentences = sentence_spans(text)
        sentence_starts = [bisect_right(pieces.ends, start) for start, _ in sentences]

        count, room = len(pieces.ids), self.size - len(self._opening) - len(self._closing)
        words = list(compress(range(count), pieces.starts_word)) if count > room else []
        return Tokens(
            *pieces, set(sentence_starts), sentences, _windows(count, room, [sentence_starts, words])
        )


def straightened(text: str) -> str:
    return text if text.isascii() else _CURLY_QUOTE.sub(lambda quote: _STRAIGHT[quote[0]], text)


def _words_at(starts: Sequence[int], text: str) -> list[int]:
    """The number of each token's word. To SentencePiece, "good," is one word, as is a line of Chinese.

    Some tokenizers begin a token at the space before its word.
    """
    ends = [word.end() for word in _WORD.finditer(text)]
    return [bisect_right(ends, start) for start in starts]


def _windows(count: int, room: int, places: list[list[int]]) -> list[Span]:
    """Ranges of near-equal length, each ended at the first kind of place that occurs within its room."""
    cuts = [0]
    while (left := count - cuts[-1]) > room:
        start = cuts[-1]
        even_cut = start + left // -(-left // room)
        for kind in places:
            if within := kind[bisect_right(kind, start) : bisect_right(kind, start + room)]:
                distances = [abs(place - even_cut) for place in within]
                cuts.append(within[distances.index(min(distances))])
                break
        else:
            cuts.append(start + room)
    return list(pairwise([*cuts, count])) if count else []


PAIR_ROOM = 16
"""How many tokens the term and its closing token may add to a window."""


def paired_window(tokenizer: WindowTokenizer, tokens: Tokens, term: Span) -> Integers:
    """`term` is a range of tokens. Of a sentence longer than a window, the part around the term is read."""
    sentence = tokens.covering(sentence_of(tokens.in_text(term), tokens.sentences))
    window = tokens.window_of(term[0])
    context = max(min(sentence[0], term[0]), window[0]), min(max(sentence[1], term[1]), window[1])

    first, second = tokenizer.inputs(replace(tokens, windows=[context, term]))
    return np.concatenate([first, second[tokenizer.content.start :][-PAIR_ROOM:]])
