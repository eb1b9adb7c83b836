"""Walking JSON of any size a value at a time, and carrying on after a damaged record."""

import json
import re
from collections.abc import Generator, Iterator
from itertools import chain, islice
from typing import IO, Any, NamedTuple

from reviewmill.dumps.formats.nesting import Fields, ReviewFinder, product_of
from reviewmill.dumps.limits import NESTING_LIMIT, ROW_LIMIT, ROW_TOO_LONG, TOO_DEEP
from reviewmill.dumps.rows import Reject

DECODER = json.JSONDecoder(strict=False)

_BLOCK = 1 << 16
_WHOLE_LIMIT = 1 << 20
"""An object past this size is read a member at a time."""

_FILLER = re.compile(r"(?:[\s,\ufeff]+|//[^\n]*\n|```\w*)*")
_COLON = re.compile(r"\s*:\s*")
_ROW_OF_CELLS = re.compile(r"\[\s*[^\s{\[\]]")
_OPENING = re.compile(r'\{\s*"[^"\n]*"')


class Value(NamedTuple):
    line: int
    value: Any
    inherited: Fields


class LostError(Exception):
    """The text is damaged in a way that leaves no telling where the next record starts."""

    def __init__(self, line: int, reason: str) -> None:
        super().__init__(f"line {line}: {reason}")
        self.reason = reason


class _TooLongError(ValueError):
    pass


class JsonStream:
    """Gives the values at the top of a text, and the items of any list there or under a key for reviews."""

    def __init__(self, text: IO[str], finder: ReviewFinder, first_line: int = 1) -> None:
        self._text, self._finder = text, finder
        self._buffer, self._at = "", 0
        self._line, self._counted_to = first_line, 0
        self._ended = self._gave_up = False
        self._decoded_size = 0

    def __iter__(self) -> Iterator[Value | Reject]:
        while self._peek():
            yield from self._value({}, depth=0)

    def _value(self, inherited: Fields, depth: int) -> Iterator[Value | Reject]:
        line = self._line_number()
        if depth > NESTING_LIMIT:
            raise LostError(line, TOO_DEEP)

        if self._buffer[self._at] == "[":
            yield from self._items(inherited, depth)
            return

        is_object = self._buffer[self._at] == "{"
        try:
            yield Value(line, self._decode(_WHOLE_LIMIT if is_object else ROW_LIMIT), inherited)
        except (ValueError, RecursionError) as error:
            if is_object and (isinstance(error, _TooLongError) or self._opens_a_holder()):
                yield from self._members(inherited, depth)
            else:
                yield self._skip_damage(error)

    def _items(self, inherited: Fields, depth: int) -> Iterator[Value | Reject]:
        self._at += 1
        bare_texts = self._peek() == '"'
        while opening := self._peek().strip("]"):
            if opening == "[" and _ROW_OF_CELLS.match(self._buffer, self._at):
                raise LostError(self._line_number(), "the rows are lists, so their columns have no names")

            for item in self._value(inherited, depth + 1):
                if bare_texts and isinstance(item, Value) and isinstance(item.value, str):
                    item = item._replace(value={"text": item.value})
                yield item
        yield from self._close()

    def _members(self, inherited: Fields, depth: int) -> Iterator[Value | Reject]:
        """Read an object that is too large or too damaged to decode whole."""
        fields: Fields = {}
        line, size, holds = self._line_number(), 0, False
        self._at += 1
        while self._peek() not in ("}", ""):
            key, start = self._key(), self._line_number()
            opening = self._peek()
            if opening in ("[", "{") and self._finder.may_hold_reviews(key):
                holds = True
                yield from self._value(inherited | product_of(fields), depth + 1)
                continue

            try:
                value = self._decode(_WHOLE_LIMIT if opening == "[" else ROW_LIMIT)
            except (ValueError, RecursionError) as error:
                if opening != "[" or not isinstance(error, _TooLongError):
                    raise LostError(start, explain(error)) from error
                holds |= yield from self._long_list(key, inherited | product_of(fields), depth + 1)
                continue

            if self._finder.is_or_holds_reviews(key, value):
                holds = True
                yield Value(start, value, inherited)
            elif (size := size + len(key) + self._decoded_size) <= ROW_LIMIT:
                fields[key] = value
            else:
                raise LostError(line, ROW_TOO_LONG)

        if self._peek() and (not holds or self._finder.has_text(fields)):
            yield Value(line, fields, inherited)
        yield from self._close()

    def _long_list(self, key: str, inherited: Fields, depth: int) -> Generator[Value | Reject, None, bool]:
        """The items of a list under an unusual key, if its first show it to hold reviews."""
        items = self._value(inherited, depth)
        first = list(islice(items, 5))
        holds = self._finder.is_or_holds_reviews(
            key, [item.value for item in first if isinstance(item, Value)]
        )
        yield from (item for item in chain(first, items) if holds or isinstance(item, Reject))
        return holds

    def _key(self) -> str:
        try:
            key = self._decode(_WHOLE_LIMIT)
        except (ValueError, RecursionError) as error:
            raise LostError(self._line_number(), explain(error)) from error

        self._fill(_BLOCK)
        colon = _COLON.match(self._buffer, self._at)
        if not isinstance(key, str) or not colon:
            raise LostError(self._line_number(), "the JSON is not valid: a key and a colon were expected")
        self._at = colon.end()
        return key

    def _close(self) -> Iterator[Reject]:
        if self._peek():
            self._at += 1
        elif not self._gave_up:
            self._gave_up = True
            yield Reject(self._line_number(), "the JSON is cut off here, so rows may be missing", "")

    def _opens_a_holder(self) -> bool:
        keys = re.compile(r'"([^"\n]*)"\s*:\s*\[\s*\{').findall(
            self._buffer, self._at, self._end_of_value()[0]
        )
        return any(map(self._finder.may_hold_reviews, keys))

    def _skip_damage(self, error: Exception) -> Reject:
        line = self._line_number()
        end, found = self._end_of_value()
        if not found and not self._ended:
            raise LostError(line, explain(error))

        raw = self._buffer[self._at : end]
        self._at, self._gave_up = end, not found
        return Reject(line, explain(error), raw)

    def _end_of_value(self) -> tuple[int, bool]:
        """Where the next record starts: at the same indentation or, within a line, with the same key."""
        self._fill(_WHOLE_LIMIT)
        margin = self._buffer[max(0, self._at - 200) : self._at].rpartition("\n")[2]
        opening = _OPENING.match(self._buffer, self._at)
        if not margin.strip():
            sibling = rf"\n{margin}(?=\{{)"
        else:
            sibling = rf"\}}\s*,?\s*(?={re.escape(opening[0]) if opening else '[{]'})"

        match = re.compile(sibling).search(self._buffer, self._at)
        return (match.end(), True) if match else (len(self._buffer), False)

    def _decode(self, limit: int) -> Any:
        while True:
            try:
                value, end = DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                ran_out = error.pos > len(self._buffer) - 16 or error.msg.startswith("Unterminated")
                if self._ended or not ran_out:
                    raise
            else:
                if end < len(self._buffer) - 16 or self._ended:  # A number may go on in the next block.
                    self._decoded_size, self._at = end - self._at, end
                    return value

            ahead = len(self._buffer) - self._at
            if ahead > limit:
                raise _TooLongError
            self._fill(min(ahead * 4, limit) + _BLOCK)

    def _peek(self) -> str:
        """The next character that matters, or nothing at the end."""
        while True:
            self._fill(1024)
            start, self._at = self._at, _FILLER.match(self._buffer, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._buffer) - 512 or self._at == start:
                return self._buffer[self._at : self._at + 1]

    def _fill(self, ahead: int) -> None:
        """Have so many characters ready, keeping a few behind to show the indentation."""
        missing = ahead - (len(self._buffer) - self._at)
        if missing <= 0 or self._ended:
            return

        self._line_number()
        keep = max(0, self._at - 200)
        more = self._text.read(missing + _BLOCK)
        self._ended = len(more) < missing + _BLOCK
        self._buffer = self._buffer[keep:] + more
        self._at = self._counted_to = self._at - keep

    def _line_number(self) -> int:
        self._line += self._buffer.count("\n", self._counted_to, self._at)
        self._counted_to = self._at
        return self._line


def explain(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return TOO_DEEP
    if isinstance(error, _TooLongError):
        return ROW_TOO_LONG
    detail = error.msg.removesuffix(" starting at") if isinstance(error, json.JSONDecodeError) else str(error)
    return f"the JSON is cut off or not valid: {detail}"
