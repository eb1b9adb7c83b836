"""Where a text's sentences begin and end."""

import importlib
import importlib.util
import re
import sys
from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from operator import itemgetter
from types import ModuleType
from typing import Any

Span = tuple[int, int]

_ABBREVIATIONS = (
    "a.m approx apt ave blvd co dept dr e.g esp etc ft hr hrs i.e inc incl jr lb lbs ltd min mins mr mrs "
    "ms mt oz p.m p.s prof rd sq sr st u.k u.s vs yr yrs"
)

# Punkt breaks only at a stop with a space after it. Reviews also break at a new line, and in "filthy.The".
_OTHER_BREAKS = re.compile(r"\n|(?<=[a-z0-9)][a-z0-9).!?])[.!?](?=[A-Z][a-z ']|I\b)")

# Punkt's patterns backtrack on a very long run of marks, so text is handed over in bounded pieces.
_PIECE = re.compile(r"(?s).{1,2000}\Z|.{1,2000}[.!?]\s|.{1,2000}\s|.{2000}")


def sentence_spans(text: str) -> list[Span]:
    """The sentences, in order, without the space around them. Every other character is in exactly one."""
    punkt = sentence_splitter()
    breaks = {0, len(text), *(match.end() for match in _OTHER_BREAKS.finditer(text))}
    for piece in _PIECE.finditer(text):
        breaks.update(piece.start() + end for _, end in punkt.span_tokenize(piece[0]))

    return [span for between in pairwise(sorted(breaks)) if (span := trimmed(text, between))]


def sentence_of(span: Span, sentences: Sequence[Span]) -> Span:
    """The sentence, or run of sentences, that holds a span of the text."""
    first = bisect_right(sentences, span[0], key=itemgetter(0)) - 1
    last = bisect_right(sentences, span[1] - 1, key=itemgetter(0)) - 1
    return sentences[first][0], max(span[1], sentences[last][1])


def trimmed(text: str, span: Span) -> Span | None:
    """The span without the space at its ends, or None if it holds nothing else."""
    words = text[slice(*span)].lstrip()
    start = span[1] - len(words)
    return (start, start + len(words.rstrip())) if words else None


@cache
def sentence_splitter() -> Any:
    punkt = _import_punkt()
    parameters = punkt.PunktParameters()
    parameters.abbrev_types = set(_ABBREVIATIONS.split())
    return punkt.PunktSentenceTokenizer(parameters)


def _import_punkt() -> ModuleType:
    """Import Punkt without the rest of nltk, which takes a second and brings scipy and pandas with it."""
    if "nltk" in sys.modules:
        return importlib.import_module("nltk.tokenize.punkt")

    try:
        for package in ("nltk", "nltk.tokenize"):
            if spec := importlib.util.find_spec(package):
                sys.modules[package] = importlib.util.module_from_spec(spec)
        return importlib.import_module("nltk.tokenize.punkt")
    finally:
        # A plugin that imports nltk later must get the whole of it, and not these empty packages.
        for name in [name for name in sys.modules if name.partition(".")[0] == "nltk"]:
            del sys.modules[name]
