"""Plain text: a review a line, or blocks of labelled lines as in Amazon's oldest research dumps."""

import re
from collections.abc import Iterator

from reviewmill.dumps.files import DumpFile
from reviewmill.dumps.limits import ROW_LIMIT, ROW_TOO_LONG
from reviewmill.dumps.rows import Record, Reject
from reviewmill.settings.dumps import DumpSettings

_LABELLED = re.compile(r"(\w+/\w+):(.*)", re.DOTALL)


def read_lines(file: DumpFile, settings: DumpSettings) -> Iterator[Record | Reject]:
    for number, line in enumerate(file.lines(), 1):
        if len(line) > ROW_LIMIT:
            yield Reject(number, ROW_TOO_LONG, line)
        elif line.strip():
            yield Record(number, {"text": line})


def is_labelled(file: DumpFile) -> bool:
    return bool(_LABELLED.match(file.text_head)) and "\nreview/text:" in file.text_head


def read_labelled(file: DumpFile, settings: DumpSettings) -> Iterator[Record | Reject]:
    """A record ends where one of its labels comes again."""
    record, label = Record(1, {}), ""
    for number, line in enumerate(file.lines(), 1):
        if match := _LABELLED.match(line):
            label = match[1]
            if label in record.fields:
                yield record
                record = Record(number, {})
            record.fields[label] = match[2].strip()
        elif line.strip() and len(value := record.fields.get(label, "")) <= ROW_LIMIT:
            record.fields[label] = f"{value}\n{line.strip()}"
    yield record
