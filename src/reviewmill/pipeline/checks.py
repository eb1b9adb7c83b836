"""Holds analyzers to the contract, and turns what they give into plain values that any database can store."""

import re
from collections.abc import Iterable, Mapping
from math import isfinite
from operator import index
from pathlib import Path
from reprlib import repr as brief
from traceback import walk_tb
from typing import Any

from reviewmill.contract import Analyzer, Finding, Review
from reviewmill.errors import ReviewmillError

MAX_ERROR_CHARACTERS = 1000
MAX_VECTOR_BYTES = 256
ROUNDING = 1e-6  # A sum of float32 probabilities can pass 1 by this much.

_NAME = re.compile(r"[A-Za-z][\w.-]{0,63}", re.ASCII)
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_MACHINERY = ("reviewmill.pipeline.", "pluggy.", "importlib")
_INTEGER_LIMIT = 2**63


class BadOutputError(ReviewmillError):
    """An analyzer gave something that the contract does not allow."""


def check_analyzer(analyzer: object) -> None:
    if isinstance(analyzer, type):
        raise ReviewmillError(f"Give an instance, {analyzer.__name__}(), in place of the class.")
    if not isinstance(analyzer, Analyzer):
        raise ReviewmillError(f"{brief(analyzer)} is not an analyzer. Subclass reviewmill.Analyzer.")

    title = type(analyzer).__name__
    name = getattr(analyzer, "name", None)
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise ReviewmillError(
            f'{title} needs a name of up to 64 letters, digits or _-., as in name = "refunds".'
        )

    version = getattr(analyzer, "version", None)
    if not (isinstance(version, str) and version and version.isprintable()):
        raise ReviewmillError(f'{title} needs a version that is a string, as in version = "1".')

    for attribute in ("needs", "uses"):
        names = getattr(analyzer, attribute)
        if not (isinstance(names, tuple | list) and all(isinstance(each, str) for each in names)):
            raise ReviewmillError(
                f'{title}.{attribute} must be a tuple of names, as in ("ate",), with its comma.'
            )

    versions = analyzer.versions
    parts = [*versions, *versions.values()] if isinstance(versions, Mapping) else [None]
    if not all(isinstance(part, str) and part and part.isprintable() for part in parts):
        raise ReviewmillError(f'{title}.versions must give strings by language, as in {{"de": "2"}}.')
    if versions and "language" not in (*analyzer.needs, *analyzer.uses):
        raise ReviewmillError(f'{title} has versions by language, so it must declare: uses = ("language",)')


def check_format(dump_format: object) -> None:
    if not (isinstance(getattr(dump_format, "name", None), str) and hasattr(dump_format, "read")):
        raise ReviewmillError(
            f"{brief(dump_format)} is not a dump format. Give a reviewmill.dumps.DumpFormat."
        )


def checked_findings(findings: object, review: Review) -> tuple[Finding, ...]:
    """One review's findings, copied into the types that they have when read back from SQL."""
    if type(findings) is not list and (
        isinstance(findings, str | dict) or not isinstance(findings, Iterable)
    ):
        raise BadOutputError(
            f"It gave {brief(findings)} for a review. Give a list of findings, or [] for none."
        )

    return tuple([_finding(finding, review) for finding in findings])


def describe(error: BaseException) -> str:
    """What went wrong, and on which line of the plugin, as text that can be stored."""
    message = str(error)[:MAX_ERROR_CHARACTERS]
    if not isinstance(error, ReviewmillError):
        message = f"{type(error).__name__}: {message}{_place(error)}."
    return _UNSTORABLE.sub("\ufffd", message)


def _place(error: BaseException) -> str:
    """The deepest line in the first file that the pipeline called, which is the plugin's own."""
    places = [
        (frame.f_code.co_filename, line)
        for frame, line in walk_tb(error.__traceback__)
        if not frame.f_globals.get("__name__", "").startswith(_MACHINERY)
    ]
    own = [f" ({Path(file).name}, line {line})" for file, line in places if file == places[0][0]]
    return own[-1] if own else ""


def _finding(finding: object, review: Review) -> Finding:
    if not isinstance(finding, Finding):
        raise BadOutputError(f"It gave {brief(finding)} in place of a Finding.")

    label, value, confidence, span = finding.label, finding.value, finding.confidence, finding.span
    field, vector = finding.field, finding.vector
    if field not in ("text", "title"):
        raise BadOutputError(f'A finding\'s field must be "text" or "title", not {brief(field)}.')
    if not (vector is None or (type(vector) is bytes and 0 < len(vector) <= MAX_VECTOR_BYTES)):
        raise BadOutputError(
            f"A finding's vector must be 1 to {MAX_VECTOR_BYTES} bytes, not {brief(vector)}."
        )

    # Most findings are plain and sound as they are, and this runs some thirty times for every review.
    is_plain = finding.data is None
    if not (label is None or (type(label) is str and label.isprintable())):
        label, is_plain = _text(label, "label"), False
    if not (value is None or (type(value) is float and isfinite(value))):
        value, is_plain = _number(value, "value"), False
    if not (confidence is None or (type(confidence) is float and 0 <= confidence <= 1)):
        confidence, is_plain = _confidence(confidence), False
    if span is not None:
        start, end = span if type(span) is tuple and len(span) == 2 else (None, None)
        length = len(review.text if field == "text" else review.field(field))
        if not (type(start) is int and type(end) is int and 0 <= start <= end <= length):
            span, is_plain = _span(span, field, length), False

    return (
        finding if is_plain else Finding(label, value, confidence, span, _json(finding.data), field, vector)
    )


def _text(text: object, role: str) -> str:
    if not isinstance(text, str):
        raise BadOutputError(f"A finding's {role} must be a string, not {brief(text)}.")
    if not text.isprintable() and _UNSTORABLE.search(text):
        raise BadOutputError(f"A finding's {role} holds a NUL or half a surrogate pair: {brief(text)}.")
    return str.__str__(text)  # Plain str() gives a member's name, not its value, for a string enum.


def _number(number: Any, role: str) -> float:
    try:
        if isfinite(number):
            return float(number)
    except (TypeError, ValueError, OverflowError):
        pass
    raise BadOutputError(f"A finding's {role} must be a finite number, not {brief(number)}.")


def _confidence(number: object) -> float:
    confidence = _number(number, "confidence")
    if not 0 <= confidence <= 1 + ROUNDING:
        raise BadOutputError(f"A finding's confidence must be from 0 to 1, not {confidence}.")
    return min(confidence, 1.0)


def _span(span: Any, field: str, length: int) -> tuple[int, int]:
    try:
        first, last = span
        start, end = index(first), index(last)
    except (TypeError, ValueError):
        raise BadOutputError(f"A finding's span must be two integers, not {brief(span)}.") from None

    if not 0 <= start <= end <= length:
        raise BadOutputError(
            f"The span ({start}, {end}) is reversed or outside the {field} of {length} characters."
        )
    return start, end


def _json(data: Any) -> Any:
    kind = type(data)
    if isinstance(data, dict):
        return {
            key if type(key) is str and key.isprintable() else _text(key, "data key"): _json(item)
            for key, item in data.items()
        }
    if isinstance(data, (list, tuple)):
        return [item if type(item) is int and abs(item) < _INTEGER_LIMIT else _json(item) for item in data]
    if data is None or kind is bool or (kind is int and -_INTEGER_LIMIT <= data < _INTEGER_LIMIT):
        return data
    if isinstance(data, str):
        return _text(data, "data")
    if isinstance(data, float):
        return _number(data, "data")
    if hasattr(data, "tolist"):  # NumPy's numbers and arrays, and torch's tensors.
        return _json(data.tolist())
    raise BadOutputError(f"A finding's data must be JSON, and {brief(data)} ({kind.__name__}) is not.")
