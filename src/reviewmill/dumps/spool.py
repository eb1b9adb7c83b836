"""A temporary copy of what cannot be read again cheaply. It has no name, so not even a kill leaves it."""

import io
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from reviewmill.errors import ReviewmillError

BLOCK_BYTES = 1 << 23


class Spool:
    """Written once, and then opened by any number of readers at a time. It goes with the last of them."""

    def __init__(self) -> None:
        with _writing():
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.size = 0

    @classmethod
    def of(cls, stream: IO[bytes]) -> "Spool":
        shutil.copyfileobj(stream, spool := cls(), BLOCK_BYTES)
        return spool

    def write(self, block: bytes) -> None:
        with _writing():
            while block:
                written = os.pwrite(self.fileno(), block, self.size)
                self.size, block = self.size + written, block[written:]

    def truncate(self, size: int) -> None:
        self.size = self._file.truncate(size)

    def fileno(self) -> int:
        return self._file.fileno()

    def open(self) -> IO[bytes]:
        return io.BufferedReader(_Reader(self), 1 << 16)


class _Reader(io.RawIOBase):
    """Keeps a position of its own in the file that all readers share."""

    def __init__(self, spool: Spool) -> None:
        self._spool, self._position = spool, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if (position := (0, self._position, self._spool.size)[whence] + offset) < 0:
            raise OSError("negative position")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        count = os.preadv(self._spool.fileno(), [buffer], self._position)
        self._position += count
        return count


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "Free some space, or point TMPDIR elsewhere"
        raise ReviewmillError(f"A temporary file could not be written ({error}). {remedy}.") from None
