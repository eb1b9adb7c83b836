"""Workbooks: xlsx, xls and ods."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from reviewmill.dumps.cleaning import as_text
from reviewmill.dumps.files import DumpFile, NoReviewsError
from reviewmill.dumps.formats.header import ROWS_TO_JUDGE_BY, Header, find_header
from reviewmill.dumps.rows import Record
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DumpSettings


def is_workbook(file: DumpFile) -> bool:
    return file.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read(file: DumpFile, settings: DumpSettings) -> Iterator[Record]:
    yield from ()
