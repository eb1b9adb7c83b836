"""A term's sentence paired with the term, as one window. Training and scoring both go through here."""

from dataclasses import replace

import numpy as np

from reviewmill.inference.sentences import Span, sentence_of
from reviewmill.inference.windows import Integers, Tokens, WindowCutter

PAIR_ROOM = 16
"""How many tokens the term and its closing mark may add to a window."""


def paired_window(cutter: WindowCutter, tokens: Tokens, term: Span) -> Integers:
    """`term` is a range of tokens. Of a sentence longer than a window, the part around the term is read."""
    sentence = tokens.covering(sentence_of(tokens.in_text(term), tokens.sentences))
    window = tokens.window_of(term[0])
    context = max(min(sentence[0], term[0]), window[0]), min(max(sentence[1], term[1]), window[1])

    first, second = cutter.inputs(replace(tokens, windows=[context, term]))
    return np.concatenate([first, second[cutter.unmarked.start :][-PAIR_ROOM:]])
