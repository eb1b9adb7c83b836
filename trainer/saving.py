"""Writing a run's files so that a kill leaves each either whole or as it was."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """The path to write to. It takes the file's place when the block ends."""
    file.parent.mkdir(parents=True, exist_ok=True)
    unfinished = file.with_suffix(".part")
    yield unfinished
    unfinished.replace(file)
