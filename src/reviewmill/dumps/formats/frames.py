"""Tables with typed columns: Parquet files and pandas DataFrames."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from reviewmill.dumps.files import DumpFile
from reviewmill.dumps.formats.header import Header
from reviewmill.dumps.formats.nesting import flatten
from reviewmill.dumps.limits import ROW_LIMIT, ROW_TOO_LONG, TOO_DEEP
from reviewmill.dumps.rows import Record, Reject
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DumpSettings

_BATCH_SIZE = 1000
_BATCH_BYTES = 100_000_000


def is_parquet(file: DumpFile) -> bool:
    return file.head.startswith(b"PAR1\x15") or file.suffix == ".parquet"


def read_parquet(file: DumpFile, settings: DumpSettings) -> Iterator[Record | Reject]:
    import pyarrow.parquet

    with file.open() as stream:
        try:
            table = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            yield from map(record_of, count(1), _parquet_rows(file.name, table))
        except (pyarrow.ArrowException, OverflowError, ValueError) as error:
            cause = f"is truncated, damaged or not Parquet ({error})"
            raise ReviewmillError(f"{file.name} {cause}. Export it again.") from error


def _parquet_rows(name: str, table: Any) -> Iterator[dict[str, Any]]:
    """In batches that fit in memory, by what the footer says of each row group."""
    for number, group in enumerate(map(table.metadata.row_group, range(table.num_row_groups))):
        packed = unpacked = row_size = 0
        for column in map(group.column, range(group.num_columns)):
            packed += column.total_compressed_size
            unpacked += (size := column.total_uncompressed_size)
            row_size += (size + 8 * column.num_values) / max(1, group.num_rows)
            if column.has_dictionary_page:  # At worst, a dictionary is one value that every row repeats.
                dictionary = column.data_page_offset - column.dictionary_page_offset
                row_size += size * dictionary / column.total_compressed_size
        if unpacked > min(ROW_LIMIT * max(1, group.num_rows), ROW_LIMIT + 1000 * packed):
            raise ReviewmillError(f"In {name}, {ROW_TOO_LONG} once unpacked. Export it without that row.")

        budget = _BATCH_BYTES * min(1, 20 * packed / max(1, unpacked))  # Real text packs far less tightly.
        rows = min(_BATCH_SIZE, 1 + int(budget / max(1, row_size)))
        for batch in table.iter_batches(rows, row_groups=[number], use_threads=False):
            yield from batch.to_pylist()


def read_frame(frame: Any) -> Iterator[Record | Reject]:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)

    columns = Header([str(name) for name in frame.columns], first_row=0, roles=0).columns
    for start in range(0, len(frame), _BATCH_SIZE):
        part = frame.iloc[start : start + _BATCH_SIZE].astype(object)
        for number, cells in enumerate(part.where(part.notna(), None).to_numpy().tolist(), start + 1):
            plain = (cell.tolist() if hasattr(cell, "tolist") else cell for cell in cells)  # Not NumPy's.
            yield record_of(number, dict(zip(columns, plain, strict=True)))


def record_of(number: int, row: dict[str, Any]) -> Record | Reject:
    try:
        return Record(number, flatten(row))
    except RecursionError:
        return Reject(number, TOO_DEEP, "")
