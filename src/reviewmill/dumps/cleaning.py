"""Making values into text and JSON that read well and that any database can store."""

import html
import math
import re
import unicodedata
from datetime import time
from html.entities import html5
from typing import Any

import orjson

from reviewmill.dumps.limits import NESTING_LIMIT, TOO_DEEP

_BREAK = re.compile(r"</p>\s*<p>|</?p>|</?br\s*/?>", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:amp;)?(#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|[a-zA-Z]\w{1,31};)")
_TRANSLATION = re.compile(r"\(Translated by Google\)\s*(\S.*?)\s*(?:\(Original\)|\Z)", re.DOTALL)
_NO_COMMENT = (
    r"n\s?[/.]?\s?a|nil|null|\\N|nan|none|no (comments?|review( text)?|text|positive|negative)|"
    r"(there are )?no comments available for this review|(this|the) (guest|user) didn.t (leave|write) a "
    r"(comment|review)(, and has left just a rating)?|this review has been hidden\b.{0,80}|not applicable"
)
_PLACEHOLDER = re.compile(rf"(?:[\s.#-]*+(?:{_NO_COMMENT})[ .!]*+(?:\n|$))*+[\s.-]*+", re.IGNORECASE)
_NOTHING = re.compile(
    r"(absolutely )?(nothing|none|no (complaints|cons|issues|problems|negatives)|nada|rien|nichts|niente|нет)"
    r"( (really|at all|much|so far|yet|in particular|to (dislike|complain about|report|mention|add)))?\W*",
    re.IGNORECASE,
)


def says_nothing(text: str) -> bool:
    """Whether a text is blank, or only the likes of `N/A` or a site's stock sentence for no comment."""
    return len(text) < 250 and bool(_PLACEHOLDER.fullmatch(text))


def lists_nothing(text: str) -> bool:
    """The same for an answer to "What did you dislike?", where "Nothing" is no complaint."""
    return says_nothing(text) or bool(_NOTHING.fullmatch(text))


def read_once(text: str) -> str:
    """The translation alone, of a text that has both Google's translation and the original."""
    return match[1] if "(Translated by" in text and (match := _TRANSLATION.search(text)) else text


def clean_text(value: Any) -> str:
    """A review's text or title, with HTML breaks and entities as the characters that they stand for."""
    text = value if type(value) is str else as_text(value)
    if "<" in text:
        text = _BREAK.sub("\n", text)
    if "&" in text:
        text = _ENTITY.sub(_character, text)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    is_plain = text.isascii() and "\0" not in text
    return (text if is_plain else unicodedata.normalize("NFC", storable(text))).strip()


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
    text = text.replace("\0", "")
    try:
        text.isascii() or text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def as_json(fields: dict[str, Any]) -> str:
    try:
        text = orjson.dumps(fields, default=as_text).decode()
        if "\\u0000" not in text and text.count("[") <= NESTING_LIMIT:
            return text
    except orjson.JSONEncodeError:
        pass
    return orjson.dumps(_storable_value(fields, depth=0), default=as_text).decode()


def _storable_value(value: Any, depth: int) -> Any:
    if depth > NESTING_LIMIT:
        raise RecursionError(TOO_DEEP)
    if isinstance(value, dict):
        return {storable(str(key)): _storable_value(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_storable_value(inner, depth + 1) for inner in value]
    if isinstance(value, str | bytes | time) or (isinstance(value, int) and value.bit_length() > 63):
        return storable(as_text(value))
    return value
