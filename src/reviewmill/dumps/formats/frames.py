"""Tables with typed columns: Parquet files and pandas DataFrames."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from reviewmill.dumps.files import DumpFile
from reviewmill.dumps.formats.header import Header
from reviewmill.dumps.formats.nesting import flatten
from reviewmill.dumps.limits import TOO_DEEP, TooDeepError
from reviewmill.dumps.rows import Record, Reject
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DumpSettings

if TYPE_CHECKING:
    from pandas import DataFrame

_BATCH_SIZE = 1000


def is_parquet(file: DumpFile) -> bool:
    return file.head.startswith(b"PAR1\x15") or file.suffix == ".parquet"


def read_parquet(file: DumpFile, settings: DumpSettings) -> Iterator[Record | Reject]:
    import pyarrow
    import pyarrow.parquet

    with file.open() as stream:
        try:
            table = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            batches = table.iter_batches(_BATCH_SIZE, use_threads=False)
            yield from _records(row for batch in batches for row in batch.to_pylist())
        except (pyarrow.ArrowException, OverflowError, ValueError) as error:
            raise ReviewmillError(
                f"{file.name} is truncated, damaged or not Parquet ({error}). Export it again."
            ) from error


def read_frame(frame: "DataFrame") -> Iterator[Record | Reject]:
    return _records(_frame_rows(frame))


def frame_digest(frame: "DataFrame") -> str:
    content = hashlib.sha256()
    for row in _frame_rows(frame):
        content.update(ascii(row).encode())
    return content.hexdigest()


def _frame_rows(frame: "DataFrame") -> Iterator[dict[str, Any]]:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)

    columns = Header([str(name) for name in frame.columns], first_row=0, roles=0).columns
    for start in range(0, len(frame), _BATCH_SIZE):
        part = frame.iloc[start : start + _BATCH_SIZE].astype(object)
        for cells in part.where(part.notna(), None).to_numpy().tolist():
            yield dict(zip(columns, map(_plain, cells), strict=True))


def _plain(cell: Any) -> Any:
    """NumPy's arrays and numbers as Python's own."""
    return cell.tolist() if hasattr(cell, "tolist") else cell


def _records(rows: Iterable[dict[str, Any]]) -> Iterator[Record | Reject]:
    for number, row in enumerate(rows, 1):
        try:
            yield Record(number, flatten(row))
        except TooDeepError:
            yield Reject(number, TOO_DEEP, "")
