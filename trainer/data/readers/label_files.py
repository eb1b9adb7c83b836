"""The project's own label files, which hold the labels of public reviews without their text."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_hexdigest

from reviewmill.dumps import DumpFile
from reviewmill.errors import ReviewmillError
from reviewmill.trainer.data.examples import Example
from reviewmill.trainer.data.readers.spans import to_example

log = logging.getLogger(__name__)

STATEMENT_KEYS = ("field", "start", "end", "kind", "theme")
ASPECT_KEYS = ("start", "end", "polarity")


def digest_of(review: dict[str, Any]) -> str:
    """Of the exact title and text, since offsets point into them."""
    return xxh3_64_hexdigest(json.dumps([review.get("title") or "", review["text"]]).encode())


def read_labelled_reviews(reviews: DumpFile, label_file: Path) -> Iterator[Example]:
    """Those of the file's JSON lines, or of their passages, that the label file has labels for."""
    try:
        rows = [json.loads(line) for line in label_file.read_text("utf-8").splitlines()]
        labels = {digest: marks for digest, *marks in rows}
        for review in map(json.loads, reviews.lines()):
            if (marks := labels.pop(digest_of(review), None)) is not None:
                yield from (to_example(each, str(label_file)) for each in _records(review, marks))
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise ReviewmillError(
            f"{label_file} cannot be joined to {reviews.name}: {error}. Both must be JSON lines, and a "
            "recipe's labels are looked for from the current folder."
        ) from error

    if labels:
        log.warning(f"{len(labels):,} reviews of {label_file} are not in {reviews.name}, and are left out.")


def _records(review: dict[str, Any], marks: list[Any]) -> list[dict[str, Any]]:
    """A review's marks are its statements, as lists, or else passages with their aspects."""
    if all(isinstance(each, list) for each in marks):
        return [review | {"statements": [dict(zip(STATEMENT_KEYS, each, strict=True)) for each in marks]}]
    return [
        {
            "text": review["text"][slice(*each["passage"])],
            "aspects": [dict(zip(ASPECT_KEYS, aspect, strict=True)) for aspect in each["aspects"]],
        }
        for each in marks
    ]
