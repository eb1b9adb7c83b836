"""One file's content, as bytes or as text, wherever it is stored."""

import codecs
import hashlib
import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse
from typing import IO, TYPE_CHECKING

from reviewmill.dumps.limits import ROW_LIMIT
from reviewmill.errors import ReviewmillError

if TYPE_CHECKING:
    from reviewmill.dumps.formats import DumpFormat

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

_HEAD_SIZE = 1 << 18
_SAMPLE_SIZE = 1 << 14
_WITHOUT_GAPS = {"ISO-8859-1": "Windows-1252", "ptcp154": "Windows-1251"}
"""One undefined byte rules a code page out, so its twin that defines every byte stands in for it."""
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252", "cp1251", "cp932", "cp949", "gb18030"]
_ENCODINGS += _WITHOUT_GAPS

UNDECODABLE = "\ufdd0"  # Stands for bytes that the encoding does not define. No real text has it.
codecs.register_error("reviewmill", lambda error: (UNDECODABLE, error.end))


class NoReviewsError(ReviewmillError):
    """A file holds something other than reviews. In a folder or an archive it is passed over."""


@dataclass
class DumpFile:
    """A file, already unpacked. It can be opened any number of times."""

    name: str
    suffix: str  # In lower case, and without that of any compression: `.csv` for `Reviews.CSV.gz`.
    open: Opener  # Opens the bytes, for use in a `with` statement.
    given_encoding: str | None = None
    named: bool = False  # Whether the user named this very file, and not its folder or archive.
    listed: bool = False  # Whether it, or the archive that holds it, was found in a folder.
    given_format: "DumpFormat | None" = None  # For a file of our own making.

    @cached_property
    def head(self) -> bytes:
        """The first bytes, by which to recognise a format."""
        with self.open() as stream:
            return stream.read(_HEAD_SIZE)

    @cached_property
    def text_head(self) -> str:
        """The start of the text, which may end in mid-line."""
        with self.open_text() as text:
            return text.read(_HEAD_SIZE)

    @property
    def digest(self) -> str:
        """Of the unpacked bytes. It takes one read, and no parsing."""
        return self._scan[0]

    @property
    def size(self) -> int:
        return self._scan[1]

    @cached_property
    def encoding(self) -> str:
        pieces = self._scan[2]
        if self.given_encoding or not pieces:
            return self.given_encoding or "utf-8"

        import chardet

        # A fair sample leaves out the odd damaged line of UTF-8, which would decide for all the others.
        sound = [piece for piece in pieces if piece.decode(errors="ignore").encode() == piece]
        sample = b"\n".join(dict.fromkeys(sound if 2 * len(sound) >= len(pieces) else pieces))
        header = self.head[:200].partition(b"\n")[0] + b"\n"
        sample = header + sample if header.isascii() else sample
        found = chardet.detect(sample[:_SAMPLE_SIZE], include_encodings=_ENCODINGS, no_match_encoding=None)
        return _WITHOUT_GAPS.get(name := found["encoding"] or "utf-8", name)

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        """Open the text, with every kind of line end as a line feed."""
        try:
            with self.open() as stream:
                yield io.TextIOWrapper(stream, self.encoding, errors="reviewmill")
        except UnicodeError as error:
            raise ReviewmillError(f"{self.name} is not {self.encoding}. Correct --encoding.") from error

    def lines(self) -> Iterator[str]:
        """Each line with its line feed. A line past `ROW_LIMIT` is cut, but stays past it."""
        with self.open_text() as text:
            while line := text.readline(ROW_LIMIT + 1):
                yield line.removeprefix("\ufeff")
                while len(line) > ROW_LIMIT and not line.endswith("\n"):
                    line = text.readline(ROW_LIMIT + 1)

    @cached_property
    def _scan(self) -> tuple[str, int, list[bytes]]:
        """The digest, the size, and the first cells that can show an encoding, which may come late."""
        content, size = hashlib.sha256(), 0
        pieces: list[bytes] = []
        with self.open() as stream:
            while block := stream.read(_HEAD_SIZE) + stream.readline(_HEAD_SIZE):
                content.update(block)
                size += len(block)
                if not block.isascii() and sum(map(len, pieces)) < _SAMPLE_SIZE:
                    pieces += filterfalse(bytes.isascii, block.replace(b'"', b"\n").split(b"\n"))
        return content.hexdigest(), size, pieces
