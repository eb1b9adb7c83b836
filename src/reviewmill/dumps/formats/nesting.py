"""Finding the reviews inside a nested value, and flattening each into columns."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from reviewmill.dumps import names
from reviewmill.dumps.limits import NESTING_LIMIT, TooDeepError
from reviewmill.settings.dumps import DumpSettings

Fields = dict[str, Any]

_CONTAINERS = frozenset({dict, list})
_REVIEW_LIST = re.compile(r"(reviews|reviewsdata|reviewdata|reviews?list)$")
_ANY_LIST = frozenset({"data", "items", "results", "records", "rows", "entry", "entries", "edges", "hits"})
_ANSWERS = re.compile(r"repl(y|ies)|respon|answer|error|warning", re.IGNORECASE)


def is_flat(value: Any) -> bool:
    return type(value) is dict and _CONTAINERS.isdisjoint(map(type, value.values()))


def flatten(fields: Fields, prefix: str = "", depth: int = 0) -> Fields:
    """Nested objects as columns with dotted names."""
    if not prefix and is_flat(fields):
        return fields
    if depth > NESTING_LIMIT:
        raise TooDeepError

    flat = {}
    for key, value in fields.items():
        if key == "comments" and _is_list_of(value, dict) and "userComment" in value[0]:  # Google Play's API.
            value = {name: part for comment in value for name, part in comment.items()}
        if type(value) is dict:
            flat.update(flatten(value, f"{prefix}{key}.", depth + 1))
        else:
            flat[f"{prefix}{key}"] = value
    return flat


class ReviewFinder:
    """Tells reviews from the pages, feeds and products that hold them."""

    def __init__(self, settings: DumpSettings) -> None:
        self._settings = settings
        self._are_review_columns = lru_cache(maxsize=256)(self._judge_columns)
        self._name_a_text = lru_cache(maxsize=256)(self._judge_text)
        self.names_reviews = lru_cache(maxsize=256)(self._names_reviews)

    def reviews(self, value: Any, inherited: Fields, depth: int = 0) -> Iterator[Fields | None]:
        """Each review in a value, with the product named around it. None stands for what is no review."""
        if depth > NESTING_LIMIT:
            raise TooDeepError
        if _is_list_of(value, str):
            yield from ({**inherited, "text": text} for text in value)
        elif type(value) is list:
            for item in value:
                yield from self.reviews(item, inherited, depth + 1)
        elif type(value) is not dict:
            yield None
        elif (held := self._held(value, depth)) is None:
            yield {**inherited, **flatten(value)} if inherited else flatten(value)
        else:
            yield from self.reviews(held, inherited | product_of(value), depth + 1)

    def may_hold_reviews(self, key: str) -> bool:
        return self.names_reviews(key) or key.lower() in _ANY_LIST or key == "feed"

    def is_review(self, value: Any) -> bool:
        return type(value) is dict and self._are_review_columns(tuple(flatten(value)))

    def has_text(self, fields: Fields) -> bool:
        return self._name_a_text(tuple(key for key, value in fields.items() if type(value) is str))

    def is_or_holds_reviews(self, key: str, value: Any) -> bool:
        """Judges one member of an object, where the others cannot be seen."""
        if _ANSWERS.search(key) and key != "response":
            return False
        if type(value) is list:
            return not self._settings.records and any(self._has_reviews(item, 0) for item in value[:5])
        if type(value) is dict and self._held(value, 0) is not None:
            return True
        return bool(re.search(r"\d", key)) and self.is_review(value)

    def _names_reviews(self, key: str) -> bool:
        if self._settings.records:
            return key == self._settings.records.rpartition(".")[2]
        return bool(_REVIEW_LIST.search("".join(names.words_of(key))))

    def _judge_columns(self, columns: tuple[str, ...]) -> bool:
        telling = [c for c in columns if not names.is_vague_text(c) and names.key_of(c) not in names.BARE_IDS]
        return not names.roles_among(telling, self._settings).isdisjoint({"text", "rating", "id"})

    def _judge_text(self, columns: tuple[str, ...]) -> bool:
        telling = [column for column in columns if not names.is_vague_text(column)]
        return "text" in names.roles_among(telling, self._settings)

    def _held(self, fields: Fields, depth: int) -> list[Any] | None:
        """What an object holds, or None if it is itself a review."""
        inner = {key: value for key, value in fields.items() if type(value) in _CONTAINERS}
        if not inner:
            return None
        if depth > NESTING_LIMIT:
            raise TooDeepError

        # A review may list others, such as its author's. Only a full list called reviews overrules its text.
        if self.has_text(fields) and not _is_list_of(inner.get(self._settings.records or "reviews"), dict):
            return None

        is_rated = self._are_review_columns(tuple(key for key in fields if key not in inner))
        keys = [key for key in inner if self.names_reviews(key)]
        keys = [key for key in keys if inner[key] or not is_rated or key.lower().startswith("review")]
        named = [self._items(inner[key], depth) for key in keys]
        if lists := [items for items in named if items is not None]:
            return lists
        if (table := self._table(fields)) is not None:
            return table
        if is_rated:
            return None
        if self._is_keyed(fields):
            return list(fields.values())
        if "entry" in inner and type(inner["entry"]) is dict:  # A feed of one entry has no list around it.
            return [inner["entry"]]
        return self._held_further_in(fields, inner, depth)

    def _held_further_in(self, fields: Fields, inner: Fields, depth: int) -> list[Any] | None:
        inner = {key: value for key, value in inner.items() if not _ANSWERS.search(key) or key == "response"}
        lists = [value for value in inner.values() if _is_list_of(value, dict)]
        held = [items for items in lists if any(self._has_reviews(item, depth + 1) for item in items[:5])]
        held += [v for v in inner.values() if type(v) is dict and self._held(v, depth + 1) is not None]
        if held or self.is_review(fields) or _has_prose(fields):
            return held or None
        return [value for key, value in inner.items() if key.lower() in _ANY_LIST] or None

    def _has_reviews(self, item: Any, depth: int) -> bool:
        return type(item) is dict and (self.is_review(item) or self._held(item, depth) is not None)

    def _items(self, value: Any, depth: int) -> list[Any] | None:
        """The reviews under a key that is named for them."""
        if type(value) is list:
            return value
        if self._is_keyed(value):
            return list(value.values())
        return [value] if self._held(value, depth + 1) is not None else None

    def _is_keyed(self, fields: Fields) -> bool:
        """Whether an object holds reviews under their ids."""
        keyed = all(re.search(r"\d", key) and type(value) is dict for key, value in fields.items())
        return keyed and any(map(self.is_review, fields.values()))

    def _table(self, fields: Fields) -> list[Fields] | None:
        """The rows of a table that is stored by column, or apart from its header, as pandas writes them."""
        header, rows = fields.get("columns"), fields.get("data", fields.get("rows"))
        if _is_list_of(header, str) and isinstance(rows, list) and all(type(row) is list for row in rows):
            return [dict(zip(header, row, strict=False)) for row in rows]  # type: ignore[arg-type]

        columns = list(fields.values())
        if all(type(column) is list for column in columns):
            columns = [dict(enumerate(column)) for column in columns]
        elif not all(type(column) is dict and all(map(str.isdigit, column)) for column in columns):
            return None

        aligned = all(column.keys() == columns[0].keys() for column in columns)
        texts = any(type(cell) is str for column in columns for cell in column.values())
        if not (aligned and texts and self._are_review_columns(tuple(fields))):
            return None
        return [dict(zip(fields, (column[row] for column in columns), strict=True)) for row in columns[0]]


def product_of(holder: Fields) -> Fields:
    """The fields by which a page or a product's record says what its reviews are about."""
    fields = dict(holder)
    for key, value in holder.items():
        if type(value) is dict and not _REVIEW_LIST.search(key):
            fields.update((f"{key}.{name}", part) for name, part in value.items())

    simple = ((key, value) for key, value in fields.items() if type(value) not in _CONTAINERS)
    return {key: value for key, value in simple if "product" in names.roles_of(key)}


def _has_prose(fields: Fields) -> bool:
    texts = (value for key, value in fields.items() if type(value) is str and not names.is_vague_text(key))
    return any(text.count(" ") > 3 for text in texts)


def _is_list_of(value: Any, kind: type) -> bool:
    return type(value) is list and bool(value) and all(type(item) is kind for item in value)
