"""Turns what a caller passes into reviews, cleaned as a dump's are."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

from reviewmill.contract import Review
from reviewmill.dumps import Row, open_frame
from reviewmill.dumps.cleaning import clean_text
from reviewmill.dumps.limits import TEXT_LIMIT, TEXT_TOO_LONG
from reviewmill.errors import ReviewmillError
from reviewmill.settings import Settings


def to_reviews(texts: object, settings: Settings) -> list[Review]:
    """One review for each text or row, in order. A missing text is blank."""
    if isinstance(texts, str | Review):
        return [_review(texts, 0)]
    if _is_pandas(texts, "DataFrame"):
        return _from_frame(texts, settings)
    if isinstance(texts, bytes | Mapping) or not isinstance(texts, Iterable):
        raise ReviewmillError(f"Give a string, a list, a Series or a DataFrame, not {type(texts).__name__}.")
    return [_review(value, place) for place, value in enumerate(texts)]


def index_of(texts: Any) -> Any:
    return texts.index if _is_pandas(texts, "Series") or _is_pandas(texts, "DataFrame") else None


def _review(value: object, place: int) -> Review:
    if isinstance(value, Review):
        return replace(value, text=_review(value.text, place).text, title=clean_text(value.title) or None)
    if _is_pandas(value, "NA"):
        value = None
    if not (value is None or isinstance(value, str | Real)):
        raise ReviewmillError(f"Item {place} is {type(value).__name__}, not text. Give strings, or None.")

    text = clean_text(value)
    if len(text) > TEXT_LIMIT:
        raise _unfit(place, TEXT_TOO_LONG)
    return Review(text, review_id=str(place))


def _from_frame(frame: Any, settings: Settings) -> list[Review]:
    if len(frame) == 0:
        return []

    # Nothing is stored, so repeated ids and unclear dates or ratings are no reason to drop or refuse a row.
    unread = dict.fromkeys(("id_column", "date_column", "rating_column"), "none")
    reviews = []
    for place, row in enumerate(open_frame(frame, settings.model_copy(update=unread))):
        if not isinstance(row, Row):
            raise _unfit(place, getattr(row, "reason", "it repeats another row"))
        reviews.append(
            Review(
                row.text,
                review_id=str(place),
                title=row.title,
                product_id=row.product_id,
                pros=row.pros,
                cons=row.cons,
            )
        )
    return reviews


def _unfit(place: int, reason: str) -> ReviewmillError:
    return ReviewmillError(f"Item {place} cannot be scored: {reason}. Mend it, or leave it out.")


def _is_pandas(value: object, name: str) -> bool:
    """Asked without importing pandas: a caller who has one of its objects has imported it."""
    kind: Any = getattr(sys.modules.get("pandas"), name, None)
    return kind is not None and isinstance(value, kind if isinstance(kind, type) else type(kind))
