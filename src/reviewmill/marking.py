"""Cutting a review at its mentions, so that a terminal or a page can mark them in place."""

from collections.abc import Iterable, Iterator
from typing import Protocol, TypeVar


class Placed(Protocol):
    @property
    def start_char(self) -> int: ...
    @property
    def end_char(self) -> int: ...


M = TypeVar("M", bound=Placed)


def pieces(text: str, mentions: Iterable[M]) -> Iterator[tuple[str, M | None]]:
    """The whole text in order. A mention that overlaps an earlier one, or is cut off, is left unmarked."""
    place = 0
    for mention in sorted(mentions, key=lambda mention: mention.start_char):
        if place <= mention.start_char and mention.end_char <= len(text):
            yield text[place : mention.start_char], None
            yield text[mention.start_char : mention.end_char], mention
            place = mention.end_char
    yield text[place:], None
