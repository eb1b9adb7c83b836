"""Making values into text and JSON that read well and that any database can store."""

import html
import math
import re
import unicodedata
from html.entities import html5
from typing import Any

import orjson

from reviewmill.dumps.limits import NESTING_LIMIT, RAW_LIMIT, TooDeepError
from reviewmill.dumps.rows import Reject

_BREAK = re.compile(r"</p>\s*<p>|</?p>|</?br\s*/?>", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:amp;)?(#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|[a-zA-Z]\w{1,31};)")


def clean_text(value: Any) -> str:
    """A review's text or title, with HTML breaks and entities as the characters that they stand for."""
    text = as_text(value)
    if "<" in text:
        text = _BREAK.sub("\n", text)
    if "&" in text:
        text = _ENTITY.sub(_character, text)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", storable(text)).strip()


def _character(entity: re.Match[str]) -> str:
    name = entity[1]
    return html.unescape("&" + name) if name[0] == "#" or name in html5 else entity[0].replace("&amp;", "&")


def as_text(value: Any) -> str:
    """Any cell as text. Spreadsheets and pandas hold the id 100 as 100.0."""
    if type(value) is str:
        return value
    if value is None:
        return ""
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(value).removesuffix(".0")
    if isinstance(value, list):
        return "\n".join(map(as_text, value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)


def storable(text: str) -> str:
    """The text without NUL, and with U+FFFD for each half of a character."""
    if "\0" in text:
        text = text.replace("\0", "")
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def as_json(fields: dict[str, Any]) -> str:
    try:
        text = orjson.dumps(fields, default=as_text).decode()
    except orjson.JSONEncodeError:
        text = None

    if text is None or "\\u0000" in text or text.count("[") > NESTING_LIMIT:
        return orjson.dumps(_storable_value(fields, depth=0), default=as_text).decode()
    return text


def _storable_value(value: Any, depth: int) -> Any:
    if depth > NESTING_LIMIT:
        raise TooDeepError
    if isinstance(value, dict):
        return {storable(str(key)): _storable_value(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_storable_value(inner, depth + 1) for inner in value]
    if isinstance(value, str | bytes) or (isinstance(value, int) and value.bit_length() > 63):
        return storable(as_text(value))
    return value


def reject(line: int, reason: str, raw: str) -> Reject:
    return Reject(line, storable(reason), storable(raw[:RAW_LIMIT]).rstrip("\n"))
