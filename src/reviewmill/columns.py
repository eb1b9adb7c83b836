"""Reads the built-in analyzers' findings as the columns of the views, for SQL and for Python alike.

A plugin may replace a built-in and give less, so nothing here insists on a finding's shape.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from reviewmill.contract import STATEMENT_KINDS, Finding

HEADLINE_ANALYZERS = frozenset({"language", "stars"})
MENTION_ANALYZERS = frozenset({"ate", "polarity", "opinions", "topics"})

PHRASE_SEPARATOR = "; "  # Between the phrases of one `opinion`.
LONGEST_NAME = 200  # These are indexed, and PostgreSQL limits the size of an index's keys.

Found = Mapping[str, Iterable[Finding]]
"""One review's findings, by analyzer."""

_NOTHING = Finding()


def review_status(statuses: Mapping[str, str]) -> Literal["scored", "skipped", "failed"]:
    """A review is skipped when the models would not judge it, not when one plugin passes it by."""
    if "failed" in statuses.values():
        return "failed"

    judges = [statuses[name] for name in ("stars", "ate") if name in statuses]
    judges = judges or [status for name, status in statuses.items() if name != "language"]
    return "skipped" if judges and "scored" not in judges else "scored"


def headline_columns(found: Found) -> dict[str, Any]:
    """The predictions in a row of `review_sentiment`."""
    language = next(iter(found.get("language", ())), _NOTHING)
    stars = next(iter(found.get("stars", ())), _NOTHING)
    predicted = _datum(stars, "stars")
    if predicted not in range(1, 6):
        predicted = None if stars.value is None else min(max(stars.value, 1), 5)

    return {
        "language": language.label,
        "predicted_stars": predicted and round(predicted),
        "expected_stars": stars.value,
        "sentiment": stars.label,
        "confidence": stars.confidence,
    }


def mention_columns(text: str, found: Found) -> list[dict[str, Any]]:
    """A review's rows of `aspect_sentiment`, with each sentence as offsets."""
    polarities, opinions, topics = (
        {finding.span: finding for finding in found.get(name, ())}
        for name in ("polarity", "opinions", "topics")
    )

    rows = []
    for term in found.get("ate", ()):
        if term.span is None or term.field != "text":
            continue
        start, end = term.span
        polarity = polarities.get(term.span, _NOTHING)
        sentence_start, sentence_end = _sentence(term, len(text))
        rows.append(
            {
                "term": text[start:end],
                "aspect": _name(term.label or text[start:end].lower()),
                "topic": _name(topics.get(term.span, _NOTHING).label),
                "polarity": _name(polarity.label),
                "score": polarity.value,
                "confidence": (term if polarity is _NOTHING else polarity).confidence,
                "opinion": opinions.get(term.span, _NOTHING).label,
                "start_char": start,
                "end_char": end,
                "sentence_start": sentence_start,
                "sentence_end": sentence_end,
            }
        )
    return rows


def statement_columns(text: str, title: str | None, found: Found) -> list[dict[str, Any]]:
    """A review's rows of `review_statements`, before they have themes."""
    fields = {"text": text, "title": title or ""}
    return [
        {
            "field": finding.field,
            "start_char": finding.span[0],
            "end_char": finding.span[1],
            "quote": fields[finding.field][slice(*finding.span)],
            "kind": finding.label,
            "confidence": finding.confidence,
            "vector": finding.vector,
        }
        for finding in found.get("statements", ())
        if finding.span and finding.label in STATEMENT_KINDS
    ]


def _datum(finding: Finding, key: str) -> Any:
    return finding.data.get(key) if isinstance(finding.data, dict) else None


def _sentence(term: Finding, length: int) -> tuple[int, int] | tuple[None, None]:
    match _datum(term, "sentence"):
        case [int(start), int(end)] if 0 <= start <= end <= length:
            return start, end
        case _:
            return None, None


def _name(label: str | None) -> str | None:
    return label and label[:LONGEST_NAME]
