"""Finding where JSON keeps its reviews, and flattening each into columns.

Unless the export is known, the reviews are the list that is named for them, or else the outermost list whose
objects have a text or a rating. A path is the keys that lead there, through any lists on the way.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from reviewmill.dumps.columns import names
from reviewmill.dumps.columns.exports import EXPORTS, export_with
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
_TEXTS, _NAMED = 2, 3  # How surely a list holds reviews. One of ratings or sentences alone ranks 1.
_CONTAINERS = frozenset({dict, list})
_REVIEWS = re.compile(r"^review$|reviews$|reviews?[_ -]?(data|list)$", re.IGNORECASE)
_ANY_LIST = frozenset({"data", "items", "results", "records", "rows", "entry", "entries", "edges", "hits"})
_NO_PRODUCT = re.compile(r".{,2}|page.*|\d{4}-\d\d.*", re.IGNORECASE)
_ERROR = re.compile(r"errors?(\b|_|[A-Z])|\bfault\b|\bErrors?\b")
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
    fields = dict(holder)
    for key, value in holder.items():
        if type(value) is dict and not _REVIEWS.search(key) and _shape(key) == key:
            fields.update((f"{key}.{name}", part) for name, part in value.items())

    simple = ((key, value) for key, value in fields.items() if type(value) not in _CONTAINERS)
    return {key: value for key, value in simple if "product" in names.roles_of(key)}


def outer_key(key: str, path: Path, holds_list: bool) -> Fields:
    """A key that several reviews stand under names their product."""
    is_group = path[0] == ANY_KEY and (holds_list or len(path) > 1)
    return {names.OUTER_KEY: key} if is_group and not _NO_PRODUCT.fullmatch(key) else {}


def error_in(value: Any) -> str | None:
    """What an API's answer says, if it reports an error."""
    fields = flatten(value) if type(value) is dict else {}
    said = [str(part) for key, part in fields.items() if part and _ERROR.search(key)]
    return max(said, key=len)[:200] if said else None


def table_in(value: Any) -> list[Fields]:
    """The rows of a table that is stored by column, or apart from its header, as pandas writes them."""
    fields = value if type(value) is dict else {}
    header, rows = fields.get("columns", []), fields.get("data", fields.get("rows")) or []
    if is_list_of(header, str) and is_list_of(rows, list):
        return [dict(zip(header, row, strict=False)) for row in rows]

    columns = [dict(enumerate(part)) if type(part) is list else part for part in fields.values()]
    is_aligned = all(type(column) is dict and column.keys() == columns[0].keys() for column in columns)
    if not (is_aligned and any(map(names.roles_of, fields)) and all(str(n).isdigit() for n in columns[0])):
        return []
    table = [dict(zip(fields, (column[row] for column in columns), strict=True)) for row in columns[0]]
    return table if any(str in map(type, row.values()) for row in table) else []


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

    roles = names.roles_among(columns.get((), {}), settings)
    is_review = _rank((), columns.get((), {}), settings) == _TEXTS
    lists |= {()} if is_review and len(roles) > 1 else set()
    ranks = {path: _rank(path, columns[path], settings) for path in lists & {*columns}}
    if found := _outermost(ranks):
        if len(found) == 1:
            return found[0]
        raise ReviewmillError(
            f"In {dump}, any of the lists {listed(['.'.join(path) or '.' for path in found])} could hold the "
            "reviews. Name the right one with --records, where * stands for every key."
        )

    if all(errors := list(map(error_in, values))):
        raise ReviewmillError(f"{dump} is an API's error, not reviews: {errors[0]!r}. Fetch it again.")
    usual = [
        p for p in paths if p in lists and p and ANY_KEY not in p and (_REVIEWS.search(p[-1]) or is_usual(p))
    ]
    if is_review or (type(document) is list and not usual):
        return ()
    if usual or document == {} or any(tuple(export.page_sign.split(".")) in columns for export in EXPORTS):
        return usual[0] if usual else ("feed", "entry")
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


def _rank(path: Path, columns: Fields, settings: DumpSettings) -> int:
    keys = [key for key in path if key != ANY_KEY]
    if any(map(_ANSWERS.search, keys)):
        return 0
    if keys and _REVIEWS.search(keys[-1]) and (path[-1] != ANY_KEY or names.roles_among(columns, settings)):
        return _NAMED

    cells = {name: cell for name, cell in columns.items() if not names.is_vague_text(name)}
    texts = [name for name, cell in cells.items() if type(cell) is str or cell is None]
    if "text" in names.roles_among(texts, settings) or any(names.states(name, "text") for name in texts):
        return _TEXTS
    has_prose = any((cells[name] or "").count(" ") > 3 for name in texts if not _ERROR.search(name))
    return int(has_prose or "rating" in names.roles_among(cells, settings))


def _outermost(ranks: dict[Path, int]) -> list[Path]:
    """The paths with the best claim. A review may list others, such as its author's."""
    texts = [path for path, rank in ranks.items() if rank == _TEXTS]
    found = [path for path in sorted(ranks) if ranks[path] and not _inside(path, texts)]
    found = [path for path in ranks if path[-1:] == ("reviews",)] or found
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


def _inside(path: Path, others: list[Path]) -> bool:
    return any(len(other) < len(path) and _fits(path[: len(other)], other) for other in others)


def is_list_of(value: Any, kind: type) -> bool:
    return type(value) is list and bool(value) and all(type(item) is kind for item in value)
