"""Any dump that has ratings, a column of sentiments, or quoted terms or statements."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path

from reviewmill.dumps import Dump, Reject, Row, open_dumps
from reviewmill.errors import ReviewmillError
from reviewmill.inference.ratings import sentiment_named
from reviewmill.settings.dumps import DumpSettings
from reviewmill.trainer.data.examples import Example, rated
from reviewmill.trainer.data.readers.sheets import Cells, is_sheet, read_sheet

log = logging.getLogger(__name__)

LABEL_COLUMNS = ("sentiment", "label", "polarity", "class")


def read_tables(
    path: Path, settings: DumpSettings, label_column: str | None
) -> Iterator[tuple[str, list[Example]]]:
    # Ids and dates play no part in training, so they must not be a reason to refuse a file or a row.
    unused = ["id_column", "date_column", *(["rating_column"] if label_column else [])]
    for dump in open_dumps([path], settings.model_copy(update=dict.fromkeys(unused, "none"))):
        rows = list(_rows(dump))
        cells = list(map(_cells, rows))
        if is_sheet(cells):
            yield dump.name, read_sheet(rows, cells, dump.name)
            continue

        if any(row.given_stars for row in rows):
            examples = [
                rated(row.text, row.given_stars, row.title) if row.given_stars else Example(row.text)
                for row in rows
            ]
        else:
            examples = _with_labels(rows, cells, dump.name, label_column)

        if 0 < (unlabelled := sum(not example.sentiment for example in examples)) < len(examples):
            log.warning(f"{unlabelled:,} texts of {dump.name} have no rating or label that can be read.")
        yield dump.name, examples


def _rows(dump: Dump) -> Iterator[Row]:
    for row in dump:
        if isinstance(row, Reject):
            log.warning(f"Left out line {row.line} of {dump.name}: {row.reason}")
        elif isinstance(row, Row) and row.text:
            yield row


def _cells(row: Row) -> Cells:
    cells = {name.strip().lower().replace(" ", "_"): value for name, value in json.loads(row.extra).items()}
    return {name: "" if value is None else str(value).strip() for name, value in cells.items()}


def _with_labels(rows: list[Row], cells: list[Cells], file: str, named: str | None) -> list[Example]:
    for column in [named.lower().replace(" ", "_")] if named else LABEL_COLUMNS:
        labels = [sentiment_named(each.get(column, "")) for each in cells]
        if any(labels):
            return [
                Example(row.text, label=label, title=row.title)
                for row, label in zip(rows, labels, strict=True)
            ]

    if named:
        raise ReviewmillError(
            f"{file} has no column {named} that holds negative, neutral or positive. Check the name. "
            "For a column of stars use --rating-column, and write other numbers as those words."
        )
    return [Example(row.text) for row in rows]
