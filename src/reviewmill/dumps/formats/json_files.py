"""JSON: a record a line, an array, records under a key, or one record after another."""

import ast
import io
import json
import re
import warnings
from collections.abc import Iterable, Iterator

from reviewmill.dumps.cleaning import as_text
from reviewmill.dumps.files import DumpFile
from reviewmill.dumps.formats.json_stream import DECODER, JsonStream, LostError, Value, explain
from reviewmill.dumps.formats.nesting import ReviewFinder, is_flat
from reviewmill.dumps.limits import ROW_LIMIT, ROW_TOO_LONG, TEXT_LIMIT, TOO_DEEP, TooDeepError
from reviewmill.dumps.rows import Record, Reject
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DumpSettings

_START = re.compile(r"""(?:[\s\ufeff]|//.*\n|```.*\n)*+(?:\{\s*(?:u?["']|\})|\[\s*(?:[{\[\]]|"))""")
_PYTHON_START = re.compile(r"\{u?'")
_MAY_HOLD_OBJECTS = re.compile(r"\s*(\{|\[\s*[{\]]|//|```|$)")
_WHOLE_LINE = re.compile(r"^\{.*\}[ \t]*\n", re.MULTILINE)
_OPEN_DOCUMENT = re.compile(r"\[(?!.*\]\s*\n)|.*[{\[]\s*\n")


def is_json(file: DumpFile) -> bool:
    return file.suffix in (".json", ".jsonl", ".ndjson") or bool(_START.match(file.text_head))


def read(file: DumpFile, settings: DumpSettings) -> Iterator[Record | Reject]:
    finder = ReviewFinder(settings)
    head = file.text_head.lstrip()
    if _PYTHON_START.match(head) or (_WHOLE_LINE.search(head) and not _OPEN_DOCUMENT.match(head)):
        yield from _records(_line_values(file, finder), finder)
        return

    try:
        with file.open_text() as text:
            yield from _records(JsonStream(text, finder), finder)
    except LostError as error:
        raise ReviewmillError(
            f"{file.name} cannot be read past {error}. Correct it, or export it again as JSON lines."
        ) from error
    except TooDeepError as error:
        raise ReviewmillError(f"In {file.name}, {TOO_DEEP}. Export the reviews in a flatter form.") from error


def _records(values: Iterable[Value | Reject], finder: ReviewFinder) -> Iterator[Record | Reject]:
    for item in values:
        if isinstance(item, Reject):
            yield item
        elif is_flat(item.value) and not item.inherited:
            yield Record(item.line, item.value)
        else:
            yield from _records_inside(item, finder)


def _records_inside(item: Value, finder: ReviewFinder) -> Iterator[Record | Reject]:
    try:
        for fields in finder.reviews(item.value, item.inherited):
            if fields is None:
                yield Reject(item.line, "a JSON object was expected", as_text(item.value) or "null")
            else:
                yield Record(item.line, fields)
    except TooDeepError:
        yield Reject(item.line, TOO_DEEP, "")


def _line_values(file: DumpFile, finder: ReviewFinder) -> Iterator[Value | Reject]:
    for number, line in enumerate(file.lines(), 1):
        if len(line) > ROW_LIMIT:
            yield Reject(number, ROW_TOO_LONG, line)
            continue

        try:
            value, end = DECODER.raw_decode(line)
        except (ValueError, RecursionError):
            value, end = None, 0

        if type(value) is dict and not line[end:].strip():
            yield Value(number, value, {})
        else:
            yield from _unusual_line(number, line, finder)


def _unusual_line(number: int, line: str, finder: ReviewFinder) -> list[Value | Reject]:
    """A line that is blank, damaged, several values, or written by Python's `print`."""
    try:
        if _PYTHON_START.match(line) and len(line) <= TEXT_LIMIT:
            with warnings.catch_warnings(action="ignore"):
                return [Value(number, json.loads(json.dumps(ast.literal_eval(line))), {})]
        if not _MAY_HOLD_OBJECTS.match(line):
            return [Reject(number, "a JSON object was expected", line)]
        return list(JsonStream(io.StringIO(line), finder, number))
    except LostError as error:
        return [Reject(number, error.reason, line)]
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
        return [Reject(number, explain(error), line)]
