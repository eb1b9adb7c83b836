"""Where a text's sentences begin and end."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import itemgetter

Span = tuple[int, int]

_ABBREVIATIONS = frozenset(
    "a.m approx apt ave blvd co dept dr e.g esp etc ft hr hrs i.e inc incl jr lb lbs ltd min mins mr mrs "  # noqa: SIM905
    "ms mt oz p.m p.s prof rd sq sr st u.k u.s vs yr yrs".split()
)

_PUNCTUATION = r"""[!?;:*@()\[\]{}"'‘’“”«»]"""
_RUN = r"--+|\.\.+"

# A stop that begins a run of characters or is its last, and what follows it.
_CANDIDATE = re.compile(
    rf"(?<![^ \t-\r])(?=([^ \t-\r]*[.!?])({_PUNCTUATION}|\s+\S+))(?:(?=([.!?])({_PUNCTUATION})))?"
)
_TOKEN = re.compile(
    rf"""{_RUN}|[^\s()\[\]{{}}"`:;&#*@,-]\S*?(?=,?(?:\s|$|{_PUNCTUATION}|{_RUN}))|\S""",
)
_NUMBER = re.compile(r"[.,]?\d[\d,.-]*")
_CLOSERS = re.compile(r"""\s*["')\]}‘’“”«»]+(?=\s|--|$)""")

# Reviews also break at a new line, and in "filthy.The".
_OTHER_BREAKS = re.compile(r"\n|(?<=[a-z0-9)][a-z0-9).!?])[.!?](?=[A-Z][a-z ']|I\b)")

# The patterns backtrack on a very long run of punctuation, so text is searched in bounded pieces.
_PIECE = re.compile(r"(?s).{1,2000}\Z|.{1,2000}[.!?]\s|.{1,2000}\s|.{2000}")


def sentence_spans(text: str) -> list[Span]:
    """The sentences, in order, without the space around them. Every other character is in exactly one.

    Stops are judged by the rules of Kiss and Strunk's Punkt (2006), with a fixed list of abbreviations.
    nltk has those too, but takes over a second to import.
    """
    breaks = {0, len(text), *(match.end() for match in _OTHER_BREAKS.finditer(text))}
    for piece in _PIECE.finditer(text):
        breaks.add(piece.end())
        breaks.update(piece.start() + end for end in _stops(piece[0]))

    return [span for between in pairwise(sorted(breaks)) if (span := trimmed(text, between))]


def _stops(text: str) -> Iterator[int]:
    """Where each stop that ends a sentence does so, after any closing quotes or brackets."""
    for candidate in _CANDIDATE.finditer(text):
        for word, following in (candidate.group(1, 2), candidate.group(3, 4)):
            tokens = _TOKEN.findall(word + following) if word else []
            if any(map(_ends_sentence, tokens, tokens[1:])):
                end = candidate.start() + len(word)
                yield closers.end() if (closers := _CLOSERS.match(text, end)) else end


def _ends_sentence(token: str, following: str) -> bool:
    if token in ".!?":
        return True

    word = token[:-1]
    if token[-1] != "." or word[-1] == "." or word.lower().rpartition("-")[2] in _ABBREVIATIONS:
        return False

    runs_on = following in ";:,.!?" or following[0].islower()
    if len(word) == 1 and word.isalpha():  # An initial.
        return not (runs_on or following[0].isupper())
    return not (runs_on and _NUMBER.fullmatch(word))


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
