"""Text to tokens, cut into the windows that an encoder reads. Training and scoring both go through here."""

import re
from bisect import bisect_right
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from reviewmill.inference.text.sentences import Span, sentence_of, sentence_spans

Integers = NDArray[np.int64]
Floats = NDArray[np.float32]

# Phones curl quotes as they are typed. Each stays one character, so offsets hold.
_STRAIGHT = dict.fromkeys("’‘ʼ´", "'") | dict.fromkeys("“”", '"')
_CURLY_QUOTE = re.compile(f"[{''.join(_STRAIGHT)}]")


@dataclass(frozen=True, slots=True)
class Tokens:
    """One text's tokens, with no special tokens."""

    ids: Integers
    offsets: Integers
    """Each token's half-open span in the text."""
    starts_word: NDArray[np.bool_]
    starts_sentence: NDArray[np.bool_]
    sentences: list[Span]
    """Spans of the text."""
    windows: list[Span]
    """Ranges of tokens. Every token is in exactly one."""

    def covering(self, span: Span) -> Span:
        """The range of tokens that overlap a span of the text. It is empty if none does."""
        first = int(self.offsets[:, 1].searchsorted(span[0], side="right"))
        return first, max(first, int(self.offsets[:, 0].searchsorted(span[1])))

    def in_text(self, tokens: Span) -> Span:
        """The span of the text that a range of tokens stands for."""
        return int(self.offsets[tokens[0], 0]), int(self.offsets[tokens[1] - 1, 1])

    def end_of_word(self, token: int) -> int:
        end = token + 1
        while end < len(self.ids) and not self.starts_word[end]:
            end += 1
        return end

    def window_of(self, token: int) -> Span:
        return self.windows[bisect_right(self.windows, token, key=lambda window: window[0]) - 1]


class WindowTokenizer:
    """Cuts texts into windows of at most `size` tokens, special tokens included."""

    def __init__(self, backend: Tokenizer, size: int) -> None:
        backend.no_padding()
        backend.no_truncation()
        backend.encode_special_tokens = True  # "[SEP]" in a review is text, not a special token.
        self.backend = backend
        self.size = size

        sample = backend.encode("a")
        special = sample.special_tokens_mask
        self._opening = np.array(sample.ids[: special.index(0)], dtype=np.int64)
        self._closing = np.array(sample.ids[len(special) - special[::-1].index(0) :], dtype=np.int64)
        self.content = slice(len(self._opening), -len(self._closing) or None)
        """The part of an encoder's output for a window that stands for the text's own tokens."""

    def tokenize(self, text: str) -> Tokens:
        text = text if text.isascii() else _CURLY_QUOTE.sub(lambda quote: _STRAIGHT[quote[0]], text)
        encoding = self.backend.encode(text, add_special_tokens=False)
        offsets = np.fromiter(chain.from_iterable(encoding.offsets), dtype=np.int64).reshape(-1, 2)
        starts_word = np.diff(np.array(encoding.word_ids, dtype=np.int64), prepend=-1) != 0

        sentences = sentence_spans(text)
        sentence_starts = offsets[:, 1].searchsorted([start for start, _ in sentences], side="right")
        room = self.size - len(self._opening) - len(self._closing)

        return Tokens(
            ids=np.array(encoding.ids, dtype=np.int64),
            offsets=offsets,
            starts_word=starts_word,
            starts_sentence=np.bincount(sentence_starts, minlength=len(offsets))[: len(offsets)] > 0,
            sentences=sentences,
            windows=_windows(len(offsets), room, [sentence_starts, np.flatnonzero(starts_word)]),
        )

    def inputs(self, tokens: Tokens) -> list[Integers]:
        """The encoder's input for each window."""
        return [np.concatenate([self._opening, tokens.ids[a:b], self._closing]) for a, b in tokens.windows]


def _windows(count: int, room: int, places: list[Integers]) -> list[Span]:
    """Ranges of near-equal length, each ended at the first kind of place that occurs within its room."""
    cuts = [0]
    while (left := count - cuts[-1]) > room:
        start = cuts[-1]
        even_cut = start + left // -(-left // room)
        for kind in places:
            within = kind[
                kind.searchsorted(start, side="right") : kind.searchsorted(start + room, side="right")
            ]
            if len(within):
                cuts.append(int(within[np.abs(within - even_cut).argmin()]))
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
