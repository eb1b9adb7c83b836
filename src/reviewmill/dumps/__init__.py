"""Files to clean reviews."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reviewmill.dumps.rows import Reject, Repeat, Row
from reviewmill.settings.dumps import DUMP_OPTIONS, DateOrder, DumpSettings

__all__ = ["DUMP_OPTIONS", "DateOrder", "Dump", "Reject", "Repeat", "Row", "open_dumps", "open_frame"]


@dataclass
class Dump:
    name: str
    fingerprint: str
    total: int
    mapping: dict[str, str]
    date_order: DateOrder | None
    unreadable_ratings: int = 0
    unreadable_dates: int = 0

    def __iter__(self) -> Iterator[Row | Repeat | Reject]:
        raise NotImplementedError

    def rows(self) -> Iterator[Row]:
        raise NotImplementedError


def open_dumps(
    paths: Iterable[str | Path],
    settings: DumpSettings | None = None,
    formats: Sequence[Any] = (),
    *,
    remembered_order: DateOrder | None = None,
) -> Iterator[Dump]:
    raise NotImplementedError


def open_frame(frame: Any, settings: DumpSettings | None = None) -> Dump:
    raise NotImplementedError
