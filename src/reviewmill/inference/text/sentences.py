"""Where a text's sentences begin and end."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import itemgetter

from reviewmill.inference.text.scripts import UNSPACED

Span = tuple[int, int]

_ABBREVIATIONS = frozenset(
    "a.m approx apt ave blvd co dept dr e.g esp etc ft hr hrs i.e inc incl jr lb lbs ltd min mins mr mrs "  # noqa: SIM905
    "ms mt oz p.m p.s prof rd sq sr st u.k u.s vs yr yrs "
    "aprox bijv bzgl bzw d.h d.w.z evtl ggf inkl mme nr o.a p.ej sra u.a z.b z.t т.е т.к т.ч напр".split()
)

# A run of stops with any closing quotes, and the first character after the space that follows.
_STOP = re.compile(r"""([.!?](?<![.!?].)[.!?]*+)["')\]}’”»]*+(?=\s++(\S)|[(\["“«*¿¡])""")
_LAST_WORD = re.compile(r"(?<![^\W_]|[.'’])[\w.'’]{1,12}\Z")

# German writes "the 3rd time" as "das 3. Mal".
_AFTER_AN_ORDINAL = re.compile(
    r"\s+(?:Mal|Tag|Stock|Etage|Versuch|Januar|Februar|März|Mai|Ju[nl]i|Oktober|Dezember)\b"
)

# Reviews also break at a new line, at a full-width stop, and in "filthy.The".
_OTHER_BREAKS = re.compile(r"\n|[.!?](?<=[a-z0-9)][a-z0-9).!?].)(?=[A-Z][a-z ']|I\b)")
_BREAKS_BEYOND_ASCII = re.compile(
    rf"""(?x) [。｡！？؟।] [。｡！？!?]*+ [」』）)”]*+ (?!(?<=[」』）)])[とっ])  # Not in 「最高！」と思った.
    | [!?]++ (?=[{UNSPACED}]) | (?<=[{UNSPACED}]) [.．] (?=[{UNSPACED}])
    | (?<=[a-zß-ÿа-яё]{{2}}) [.!?]++ (?=[A-ZÀ-ÝА-ЯЁİŞ][a-zß-ÿа-яёığş ])"""
)


def sentence_spans(text: str) -> list[Span]:
    """The sentences, in order, without the space around them. Every other character is in exactly one."""
    breaks = {0, len(text), *(match.end() for match in _OTHER_BREAKS.finditer(text))}
    if not text.isascii():
        breaks.update([match.end() for match in _BREAKS_BEYOND_ASCII.finditer(text)])
    breaks.update([stop.end() for stop in _STOP.finditer(text) if _ends_sentence(stop)])
    return [span for between in pairwise(sorted(breaks)) if (span := trimmed(text, between))]


def _ends_sentence(stop: re.Match[str]) -> bool:
    """All do but an ellipsis, and the full stop of an abbreviation, an initial, or a number in a list."""
    if stop[1] != ".":
        return not stop[1].endswith("..")

    before = _LAST_WORD.search(stop.string, max(stop.start() - 12, 0), stop.start())
    word, following = before[0].lower() if before else "", stop[2] or ""
    if len(word) == 1 and word.isalpha():
        return not following.isalpha()
    if word[-1:].isdigit():
        return not (following.islower() or _AFTER_AN_ORDINAL.match(stop.string, stop.end()))
    return word not in _ABBREVIATIONS and not (word == "ca" and following.isdigit())


def sentence_of(span: Span, sentences: Sequence[Span]) -> Span:
    """The sentence, or run of sentences, that holds a span of the text."""
    first = bisect_right(sentences, span[0], key=itemgetter(0)) - 1
    last = bisect_right(sentences, span[1] - 1, key=itemgetter(0)) - 1
    return sentences[first][0], max(span[1], sentences[last][1])


def overlaps(span: Span, others: Iterable[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)


def trimmed(text: str, span: Span) -> Span | None:
    """The span without the space at its ends, or None if it holds nothing else."""
    words = text[slice(*span)].lstrip()
    start = span[1] - len(words)
    return (start, start + len(words.rstrip())) if words else None
