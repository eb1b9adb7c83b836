"""Copies the built-in analyzers' findings into the columns that the views read.

A plugin may replace a built-in and give less, so nothing here insists on a finding's shape.
"""

from collections.abc import Collection
from typing import Any

from reviewmill.contract import Finding
from reviewmill.worker.results import Results, unpack

HEADLINE_ANALYZERS = frozenset({"language", "stars"})
MENTION_ANALYZERS = frozenset({"ate", "polarity", "opinions", "topics"})

LONGEST_NAME = 200  # These are indexed, and PostgreSQL limits the size of an index's keys.

_NOTHING = Finding()


def review_status(results: Results) -> str:
    """A review is skipped when the models would not judge it, not when one plugin passes it by."""
    statuses = {name: result.status for name, result in results.items()}
    if "failed" in statuses.values():
        return "failed"

    judges = [statuses[name] for name in ("stars", "ate") if name in statuses]
    judges = judges or [status for name, status in statuses.items() if name != "language"]
    return "skipped" if judges and "scored" not in judges else "scored"


def headline(results: Results) -> dict[str, Any]:
    language = next(iter(_findings(results, "language")), _NOTHING)
    stars = next(iter(_findings(results, "stars")), _NOTHING)
    predicted = _datum(stars, "stars")
    if predicted not in range(1, 6):
        predicted = None if stars.value is None else min(max(stars.value, 1), 5)

    return {
        "language": language.label,
        "predicted_stars": predicted and round(predicted),
        "expected_stars": stars.value,
        "sentiment": stars.label,
        "confidence": stars.confidence,
        "model_version": None if stars is _NOTHING else results["stars"].version,
    }


def mention_rows(review_key: int, text: str, results: Results) -> list[dict[str, Any]]:
    polarities, opinions, topics = (
        {finding.span: finding for finding in _findings(results, name)}
        for name in ("polarity", "opinions", "topics")
    )

    rows = []
    for position, found in enumerate(_findings(results, "ate")):
        if found.span is None:
            continue
        start, end = found.span
        polarity = polarities.get(found.span, _NOTHING)
        sentence_start, sentence_end = _sentence(found, len(text))
        rows.append(
            {
                "review_key": review_key,
                "position": position,
                "term": text[start:end],
                "aspect": _name(found.label or text[start:end].lower()),
                "topic": _name(topics.get(found.span, _NOTHING).label),
                "polarity": _name(polarity.label),
                "score": polarity.value,
                "confidence": (found if polarity is _NOTHING else polarity).confidence,
                "opinion": opinions.get(found.span, _NOTHING).label,
                "start_char": start,
                "end_char": end,
                "sentence_start": sentence_start,
                "sentence_end": sentence_end,
            }
        )
    return rows


def _findings(results: Results, analyzer: str) -> Collection[Finding]:
    return unpack(results[analyzer]).findings if analyzer in results else ()


def _datum(finding: Finding, key: str) -> Any:
    return finding.data.get(key) if isinstance(finding.data, dict) else None


def _sentence(term: Finding, length: int) -> tuple[int, int] | tuple[None, None]:
    match _datum(term, "sentence"):
        case [int(start), int(end)] if 0 <= start <= end <= length:
            return int(start), int(end)
        case _:
            return None, None


def _name(label: str | None) -> str | None:
    return label and label[:LONGEST_NAME]
