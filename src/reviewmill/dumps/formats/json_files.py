"""JSON: a record or a page a line, or documents of any size, which are read a value at a time."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from pydantic_core import from_json

from reviewmill.dumps.cleaning import as_text
from reviewmill.dumps.columns import OTHER_SIGNS
from reviewmill.dumps.files import DumpFile
from reviewmill.dumps.formats import nesting
from reviewmill.dumps.formats.nesting import Path
from reviewmill.dumps.limits import ROW_LIMIT, ROW_TOO_LONG, TEXT_LIMIT, TOO_DEEP
from reviewmill.dumps.rows import Fields, Record, Reject
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DumpSettings

SUFFIXES = (".json", ".jsonl", ".ndjson")
_DECODER = json.JSONDecoder(strict=False)
_BAD_LINE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
_BLOCK = 1 << 16
_WHOLE_LIMIT = 1 << 20  # A page past this size is read a member at a time.

_START = re.compile(r"""[\s\ufeff]*+(?:\{\s*(?:u?["']|\})|\[\s*(?:[{\[\]]|"))""")
_PYTHON_START = re.compile(r"\{u?'")
_WHOLE_LINE = re.compile(r"^\{.*\}[ \t]*\n(?=\s*\S)|\n\{.*\}$", re.MULTILINE)
_OPEN_DOCUMENT = re.compile(r"\[(?!.*\]\s*\n)|.*[{\[]\s*\n")
_SEPARATORS = re.compile(r"[\s,:\ufeff]*")


def is_json(file: DumpFile) -> bool:
    return file.suffix in SUFFIXES or bool(_START.match(file.text_head))


def read(file: DumpFile, settings: DumpSettings) -> Iterator[Record | Reject]:
    head = file.text_head.lstrip()
    if _PYTHON_START.match(head) or (_WHOLE_LINE.search(head) and not _OPEN_DOCUMENT.match(head)):
        yield from _read_lines(file, settings)
        return

    try:
        with file.open_text() as text:
            found = _path_or_table(file, settings)
            yield from _records(1, found, (), {}) if isinstance(found, list) else _Stream(text).records(found)
    except (ValueError, RecursionError) as error:
        raise ReviewmillError(f"In {file.name}, {_explain(error)}. Export it again.") from error


def _read_lines(file: DumpFile, settings: DumpSettings) -> Iterator[Record | Reject]:
    first = []
    for line in file.text_head.split("\n")[: nesting.OBJECTS_TO_JUDGE_BY]:
        with suppress(*_BAD_LINE):
            first.append(_line_value(line.lstrip("\ufeff")))
    path = nesting.find_path(file.name, first, settings) if first else ()

    for number, line in enumerate(file.lines(), 1):
        try:
            if type(value := [] if line.isspace() else _line_value(line)) is dict and not path:
                yield Record(number, nesting.flatten(value))
            else:
                yield from _records(number, value, path, {})
        except _BAD_LINE as error:
            yield Reject(number, _explain(error), line)


def _line_value(line: str) -> Any:
    if len(line) > ROW_LIMIT:
        raise ValueError(ROW_TOO_LONG)
    try:
        value = from_json(line)
    except ValueError:  # Python's own parser is slower, but takes half a character or a raw tab.
        is_printed = _PYTHON_START.match(line) and len(line) <= TEXT_LIMIT  # As Steam's research dumps are.
        with warnings.catch_warnings(action="ignore"):
            value = _DECODER.decode(json.dumps(ast.literal_eval(line)) if is_printed else line)
    if type(value) is not dict and not nesting.is_list_of(value, dict):
        raise ValueError("a JSON object was expected")
    return value


def _path_or_table(file: DumpFile, settings: DumpSettings) -> Path | list[Fields]:
    """Looks further than the start only if the reviews are not in a usual place there."""
    for size in (_WHOLE_LIMIT, ROW_LIMIT):
        with file.open_text() as text:
            is_whole = len(start := text.read(size)) < size
        # This parser stops where the text does, but refuses half a character.
        outline = from_json(re.sub(r"(?i)\\ud", r"\\u0", start.lstrip("\ufeff")), allow_partial=True)
        if is_whole and nesting.table_in(outline):
            return nesting.table_in(_DECODER.decode(start))
        with suppress(*[] if is_whole else [ReviewmillError]):
            path = nesting.find_path(file.name, [outline], settings)
            if is_whole or settings.records or (nesting.is_usual(path) and not nesting.table_in(outline)):
                return path
    raise ReviewmillError(f"{file.name} is too large to search. Name the key of its reviews with --records.")


def _records(line: int, value: Any, path: Path, inherited: Fields) -> Iterator[Record | Reject]:
    fields, is_record = None, type(value) is dict and not path and not inherited
    for fields in (nesting.flatten(value),) if is_record else nesting.follow(value, path, inherited):
        if type(fields) is not dict:
            yield Reject(line, "a JSON object was expected", as_text(fields))
        elif OTHER_SIGNS.isdisjoint(fields):
            yield Record(line, fields)
    if fields is None and (error := nesting.error_in(value)):
        yield Reject(line, "the page is an API's error", error)
    elif fields is None and path and nesting.seems_to_hold_reviews(value) and path[0] not in (*value, "*"):
        yield Reject(line, f"unlike the other pages, it has nothing under {path[0]}", as_text(value))


def _explain(error: Exception) -> str:
    if isinstance(error, RecursionError) or "recursion" in str(error):
        return TOO_DEEP
    detail = error.msg.removesuffix(" starting at") if isinstance(error, json.JSONDecodeError) else str(error)
    return detail if detail.startswith("the row") else f"the JSON is cut off or not valid: {detail}"


class _Stream:
    def __init__(self, text: IO[str]) -> None:
        self._text, self._buffer, self._at, self._ended = text, "", 0, False
        self._line, self._counted_to = 1, 0

    def records(self, path: Path) -> Iterator[Record | Reject]:
        while self._peek():
            yield from self._along(path, {})

    def _along(self, path: Path, inherited: Fields) -> Iterator[Record | Reject]:
        opening, line = self._buffer[self._at : self._at + 1], self._line_number()
        if opening == "[":
            for _ in self._parts("]"):
                yield from self._along(path, inherited)
        elif value := self._decode(_WHOLE_LIMIT if path and opening == "{" else ROW_LIMIT):
            yield from _records(line, value[0], path, inherited)
        else:
            for key in self._parts("}"):
                if (inner := self._peek()) in ("[", "{") and path[0] in (key, nesting.ANY_KEY):
                    yield from self._along(path[1:], inherited | nesting.outer_key(key, path, inner == "["))
                else:
                    inherited = inherited | nesting.product_of({key: self._decode(ROW_LIMIT)[0]})

    def _parts(self, closing: str) -> Iterator[str]:
        """Stop before each item of a list, or each value of an object with its key, for it to be read."""
        self._at += 1
        while self._peek() != closing:
            yield "" if closing == "]" else str(self._decode(ROW_LIMIT)[0])
        self._at += 1

    def _decode(self, limit: int) -> list[Any]:
        """The next value in a list, which is empty for a page that is past `_WHOLE_LIMIT`."""
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
                if end < len(self._buffer) - 16 or self._ended:  # A number may go on in the next block.
                    self._at = end
                    return [value]
            except json.JSONDecodeError as error:
                ran_out = error.pos > len(self._buffer) - 16 or error.msg.startswith("Unterminated")
                if self._ended or not ran_out:
                    line = self._line_number() + self._buffer.count("\n", self._at, error.pos)
                    raise ValueError(f"{error.msg.removesuffix(' starting at')} at line {line}") from error

            if (ahead := len(self._buffer) - self._at) > ROW_LIMIT:
                raise ValueError(ROW_TOO_LONG)
            if ahead > limit:
                return []
            self._read(min(3 * ahead, limit - ahead) + _BLOCK)

    def _peek(self) -> str:
        """The next character that matters, or nothing at the end."""
        while True:
            self._at = _SEPARATORS.match(self._buffer, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._buffer) or self._ended:
                return self._buffer[self._at : self._at + 1]
            self._read(_BLOCK)

    def _read(self, size: int) -> None:
        more = self._text.read(size)
        self._line, self._ended = self._line_number(), len(more) < size
        self._buffer, self._at, self._counted_to = self._buffer[self._at :] + more, 0, 0

    def _line_number(self) -> int:
        self._line += self._buffer.count("\n", self._counted_to, self._at)
        self._counted_to = self._at
        return self._line
