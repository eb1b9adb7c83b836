"""Cutting a review at its mentions, so that a terminal or a page can mark them in place."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Protocol, TypeVar


class Placed(Protocol):
    @property
    def start_char(self) -> int: ...
    @property
    def end_char(self) -> int: ...


T = TypeVar("T")
M = TypeVar("M", bound=Placed)


def pieces(text: str, mentions: Iterable[M]) -> Iterator[tuple[str, M | None]]:
    return split_at_spans(text, {(each.start_char, each.end_char): each for each in reversed(list(mentions))})


def split_at_spans(text: str, spans: Mapping[tuple[int, int], T]) -> Iterator[tuple[str, T | None]]:
    """The whole text in order. A span that overlaps an earlier one, or is cut off, is left as plain text."""
    place = 0
    for start, end in sorted(spans):
        if place <= start and end <= len(text):
            yield text[place:start], None
            yield text[start:end], spans[start, end]
            place = end
    yield text[place:], None
