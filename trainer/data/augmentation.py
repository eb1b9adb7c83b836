"""Varying a training text by swapping, deleting and substituting words, with its labels kept true."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

from reviewmill.inference.text.sentences import Span, overlaps
from reviewmill.trainer.data.examples import Example
from reviewmill.trainer.recipe import Augmentation

_PIECE = re.compile(r"([\w'’]+|\S)(\s*)")
_TURNS_A_VERDICT = re.compile(r"not?|never|nothing|none|nor|cannot|hardly|without|but|too|\w*n['’]t", re.I)


@dataclass
class _Piece:
    start: int
    word: str
    space: str
    is_free: bool
    """It is no punctuation, no negation, and no part of a labelled term, opinion or statement."""


def vary(example: Example, settings: Augmentation, random: Random) -> Example:
    pieces = _pieces(example)
    free = [index for index, piece in enumerate(pieces) if piece.is_free]
    if len(free) < 2:
        return example

    for _ in range(min(max(1, round(settings.strength * len(free))), len(free) - 1)):
        change = random.choice(settings.changes)
        if change == "delete":
            deleted = pieces[random.choice(free)]
            deleted.word = deleted.space = ""
        elif change == "swap":
            _swap([(pieces[n], pieces[n + 1]) for n in free[:-1] if pieces[n + 1].is_free], random)
        elif known := [pieces[index] for index in free if pieces[index].word.lower() in _synonyms()]:
            piece = random.choice(known)
            piece.word = random.choice(_synonyms()[piece.word.lower()])
    return _joined(example, pieces)


def _pieces(example: Example) -> list[_Piece]:
    marked = [span for aspect in example.aspects or () for span in (aspect.span, *(aspect.opinions or ()))]
    marked += [each.span for each in example.statements or () if each.field == "text"]

    def is_free(match: re.Match[str]) -> bool:
        is_marked = overlaps(match.span(1), marked)
        return match[1][0].isalnum() and not is_marked and not _TURNS_A_VERDICT.fullmatch(match[1])

    return [_Piece(m.start(), m[1], m[2], is_free(m)) for m in _PIECE.finditer(example.text)]


def _swap(neighbours: list[tuple[_Piece, _Piece]], random: Random) -> None:
    if present := [(left, right) for left, right in neighbours if left.word and right.word]:
        left, right = random.choice(present)
        left.word, right.word = right.word, left.word


def _joined(example: Example, pieces: list[_Piece]) -> Example:
    """The pieces as a text, with the example's spans moved to match."""
    text, shifts = "", {}
    for piece in pieces:
        shifts[piece.start] = len(text) - piece.start
        text += piece.word + piece.space

    def moved(span: Span) -> Span:
        shift = next(shift for start, shift in reversed(shifts.items()) if start < span[1])
        return max(span[0] + shift, 0), span[1] + shift

    return example.reworded(text, moved)


@cache
def _synonyms() -> dict[str, list[str]]:
    groups = [
        line.split() for line in Path(__file__).with_name("synonyms.txt").read_text("utf-8").splitlines()
    ]
    return {word: [other for other in group if other != word] for group in groups for word in group}
