"""Finding where JSON keeps its reviews, and flattening each into columns.

Unless the export is known, the reviews are the list that is named for them, or else the outermost list whose
objects have a text or a rating. A path is the keys that lead there, through any lists on the way.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from reviewmill.dumps.cleaning import as_text
from reviewmill.dumps.columns import EXPORTS, export_with, names
from reviewmill.dumps.columns.finding import listed
from reviewmill.dumps.files import NoReviewsError
from reviewmill.dumps.limits import NESTING_LIMIT, TOO_DEEP
from reviewmill.dumps.rows import Fields
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DumpSettings

Path = tuple[str, ...]

ANY_KEY = "*"
OBJECTS_TO_JUDGE_BY = 50

_DEEPEST = 10
_USUAL, _PROSE, _EMPTY, _TEXTS, _NAMED = range(1, 6)  # How strong a claim a list has to hold the reviews.
_CONTAINERS = frozenset({dict, list})
_REVIEWS = re.compile(r"^review$|reviews$|reviews?[_ -]?(data|list)$", re.IGNORECASE)
_ANY_LIST = frozenset({"data", "items", "results", "records", "rows", "entry", "entries", "edges", "hits"})
_NO_PRODUCT = re.compile(r".{,2}|page.*|\d{4}-\d\d.*", re.IGNORECASE)
_ERROR = re.compile(r"errors?(\b|_|[A-Z])|\bfault\b|\bErrors?\b")
_FAILURE = re.compile(r"(success|ok)=false|status=(error|fail(ed|ure)?)", re.IGNORECASE)
_ANSWERS = re.compile(r"repl(y|ies)|responses|answer|error|warning", re.IGNORECASE)


def flatten(fields: Fields, prefix: str = "", depth: int = 0) -> Fields:
    """Nested objects as columns with dotted names."""
    if not prefix and _CONTAINERS.isdisjoint(map(type, fields.values())):
        return fields
    if depth > NESTING_LIMIT:
        raise RecursionError(TOO_DEEP)

    flat = {}
    for key, value in fields.items():
        if key == "comments" and is_list_of(value, dict) and "userComment" in value[0]:  # Google Play's API.
            value = {name: part for comment in value for name, part in comment.items()}
        if key == "ratingValue" and value and as_text(fields.get("bestRating")) not in ("", "5"):
            value = f"{value}/{fields['bestRating']}"  # As schema.org gives a scale.
        if type(value) is dict:
            flat.update(flatten(value, f"{prefix}{key}.", depth + 1))
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def follow(value: Any, path: Path, inherited: Fields) -> Iterator[Any]:
    """What lies at a path, each object as columns, with the product that is named around it."""
    if type(value) is list:
        for item in value:
            yield from follow(item, path, inherited)
    elif type(value) is dict and not path:
        yield inherited | flatten(value) if inherited else flatten(value)
    elif not path:
        yield inherited | {"text": value} if type(value) is str else value
    elif type(value) is dict:
        inherited = inherited | product_of(value)
        for key in value if path[0] == ANY_KEY else path[:1]:
            if type(inner := value.get(key)) in _CONTAINERS:
                yield from follow(inner, path[1:], inherited | outer_key(key, path, type(inner) is list))


def product_of(holder: Fields) -> Fields:
    """The fields by which a page or a product's record says what its reviews are about."""
    own = {key: part for key, part in holder.items() if _shape(key) == key and not _REVIEWS.search(key)}
    fields = holder | {f"{k}.{name}": v for k in own if type(own[k]) is dict for name, v in own[k].items()}
    return {k: v for k, v in fields.items() if type(v) not in _CONTAINERS and "product" in names.roles_of(k)}


def outer_key(key: str, path: Path, holds_list: bool) -> Fields:
    """A key that several reviews stand under names their product."""
    is_group = path[0] == ANY_KEY and (holds_list or len(path) > 1)
    return {names.OUTER_KEY: key} if is_group and not _NO_PRODUCT.fullmatch(key) else {}


def error_in(value: Any) -> str | None:
    """What an API's answer says, if it reports an error."""
    value = value[0] if type(value) is list and len(value) == 1 else value
    fields = flatten(value) if type(value) is dict else {}
    has_failed = any(
        _FAILURE.fullmatch(f"{key}={part}") for key, part in fields.items() if type(part) in (bool, str)
    )
    said = (
        str(v)[:200]
        for k, v in fields.items()
        if (v and _ERROR.search(k)) or (has_failed and type(v) is not list)
    )
    return max(said, key=len, default=None)


def seems_to_hold_reviews(value: Any) -> bool:
    fields = value if type(value) is dict else {}
    return any(part and (names.is_sure_text(key) or key.lower() in _ANY_LIST) for key, part in fields.items())


def table_in(value: Any) -> list[Fields]:
    """The rows of a table that is stored by column, as pandas writes one."""
    fields = value if type(value) is dict and any(map(names.roles_of, value)) else {}
    columns = [dict(enumerate(part)) if type(part) is list else part for part in fields.values()]
    if not columns or not all(type(part) is dict and part.keys() == columns[0].keys() for part in columns):
        return []
    rows = [dict(zip(fields, (c[n] for c in columns), strict=True)) for n in columns[0] if str(n).isdigit()]
    return rows if any(str in map(type, row.values()) for row in rows) else []


def is_usual(path: Path) -> bool:
    """Whether a path is so usual a place for reviews that no other need be looked for."""
    return not path or ANY_KEY in path or path[-1].lower() in {*_ANY_LIST, "reviews", "features"}


def find_path(dump: str, values: list[Any], settings: DumpSettings) -> Path:
    """Where the reviews are, judged by the first values of a file."""
    columns: dict[Path, Fields] = {}
    lists: set[Path] = set()
    document = values[0] if len(values) == 1 else values
    _gather(document, (), columns, lists)
    paths = sorted({*columns, *lists}, key=lambda path: (len(path), path))
    if settings.records:
        return _named_path(dump, paths, lists, settings.records)
    for path, cells in columns.items():
        if (export := export_with(cells)) and ".".join(path) in export.records:
            return path

    # An object with a text and another part of a review is one, though it stands in no list.
    top = columns.get((), {})
    is_review = _rank((), top, settings) == _TEXTS
    lists |= {()} if is_review and len(names.roles_among(top, settings)) > 1 else set()
    ranks = {path: _rank(path, columns.get(path), settings, _inside(path, lists)) for path in lists}
    found = _outermost(ranks)
    if len(found) > 1 and ranks[found[0]] != _EMPTY:
        raise ReviewmillError(
            f"In {dump}, any of the lists {listed(['.'.join(path) or '.' for path in found])} could hold the "
            "reviews. Name the right one with --records, where * stands for every key."
        )
    if not (found and ranks[found[0]] > _USUAL and found[0] in columns) and all(map(error_in, values)):
        raise ReviewmillError(f"{dump} is an API's error ({error_in(values[0])!r}). Fetch the page again.")
    if found or is_review:
        return found[0] if found else ()
    if document == {} or any(tuple(export.page_sign.split(".")) in columns for export in EXPORTS):
        return ("feed", "entry")
    raise NoReviewsError(f"{dump} has no list of reviews. If it does, name its key with --records.")


def _gather(value: Any, path: Path, columns: dict[Path, Fields], lists: set[Path]) -> None:
    """Note the columns of the objects at each path. An object whose keys are ids or names is a list too."""
    if type(value) is list or path[-1:] == (ANY_KEY,):
        lists.add(path)
    if type(value) is list:
        for item in value[:OBJECTS_TO_JUDGE_BY]:
            if type(item) is list and str in map(type, item) and len(path) < 2 and is_usual(path):
                raise ValueError("the rows are lists, so their columns have no names")
            is_text = type(item) is str and path[-1:] in ((), ("reviews",))
            _gather({"text": item} if is_text else item, path, columns, lists)
    elif type(value) is dict and len(path) < _DEEPEST:
        inner = {key: _shape(key) for key, part in value.items() if type(part) in _CONTAINERS}
        with suppress(RecursionError):
            own = flatten({key: part for key, part in value.items() if inner.get(key) != ANY_KEY})
            columns[path] = columns.get(path, {}) | own
        for key, shape in inner.items():
            _gather(value[key], (*path, shape), columns, lists)


def _rank(path: Path, columns: Fields | None, settings: DumpSettings, in_a_list: bool = False) -> int:
    keys = [key for key in path if key != ANY_KEY]
    is_usual_place = is_usual(path) and ANY_KEY not in path and not in_a_list
    if columns is None or any(map(_ANSWERS.search, keys)):
        return _EMPTY if columns is None and (is_usual_place or keys[-1:] == ["reviews"]) else 0
    if keys and _REVIEWS.search(keys[-1]) and (path[-1] != ANY_KEY or names.roles_among(columns, settings)):
        return _NAMED

    cells = {name: cell for name, cell in columns.items() if names.key_of(name) not in names.VAGUE_TEXTS}
    texts = [name for name, cell in cells.items() if type(cell) is str or cell is None]
    if "text" in names.roles_among(texts, settings) or any(names.states(name, "text") for name in texts):
        return _TEXTS
    has_prose = any((cells[name] or "").count(" ") > 3 for name in texts if not _ERROR.search(name))
    return _PROSE if has_prose or "rating" in names.roles_among(cells, settings) else is_usual_place * _USUAL


def _outermost(ranks: dict[Path, int]) -> list[Path]:
    """The paths with the best claim. A review may list others, such as its author's."""
    texts = [path for path, rank in ranks.items() if rank == _TEXTS]
    named = [p for p in ranks if ranks[p] == _NAMED and p[-1] == "reviews" and not _inside(p[:-1], texts)]
    found = sorted(named or (path for path in ranks if ranks[path] and not _inside(path, texts)))
    found = [path for path in found if ranks[path] == max(map(ranks.__getitem__, found))]
    return [p for p in found if not any(p != other and _fits(p[: len(other)], other) for other in found)]


def _named_path(dump: str, paths: list[Path], lists: set[Path], records: str) -> Path:
    """The first path that ends as the user says."""
    tail = tuple(filter(None, records.split(".")))
    for path in paths:
        if (start := len(path) - len(tail)) >= 0 and _fits(path[start:], tuple(map(_shape, tail))):
            is_keyed = path not in lists and (*path, ANY_KEY) in lists
            return path[:start] + tail + (ANY_KEY,) * is_keyed
    keys = [".".join(path) for path in paths if path in lists]
    raise NoReviewsError(f"{dump} has no list called {records}. Give --records one of: {listed(keys)}.")


def _shape(key: str) -> str:
    """A field's name as it is, and `ANY_KEY` for a key that is an id or a product's name."""
    return key if re.fullmatch(r"[A-Za-z_@$:]*|.*[Rr]eview.*", key) else ANY_KEY


def _fits(path: Path, pattern: Path) -> bool:
    return len(path) == len(pattern) and all(b in (a, ANY_KEY) for a, b in zip(path, pattern, strict=True))


def _inside(path: Path, others: Iterable[Path]) -> bool:
    return any(len(other) < len(path) and _fits(path[: len(other)], other) for other in others)


def is_list_of(value: Any, kind: type) -> bool:
    return type(value) is list and bool(value) and all(type(item) is kind for item in value)
