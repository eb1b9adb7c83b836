"""One file's content, as bytes or as text, wherever it is stored."""

import hashlib
import io
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import IO, NamedTuple

from reviewmill.dumps.limits import ROW_LIMIT
from reviewmill.errors import ReviewmillError

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

_HEAD_SIZE = 1 << 18
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252", "cp1251", "cp932", "cp949", "gb18030"]
_BEYOND_ASCII = re.compile(rb"[\x80-\xff].*")


class NoReviewsError(ReviewmillError):
    """A file holds something other than reviews. In a folder or an archive it is passed over."""


class _Scan(NamedTuple):
    digest: str
    beyond_ascii: bytes
    """The first line that can show an encoding, after some of those before it. It may come gigabytes in."""


@dataclass
class DumpFile:
    """A file, already unpacked. It can be opened any number of times."""

    name: str
    suffix: str
    """In lower case, and without that of any compression: `.csv` for `Reviews.CSV.gz`."""
    open: Opener
    """Opens the bytes, for use in a `with` statement."""
    given_encoding: str | None = None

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
        return self._scan.digest

    @cached_property
    def encoding(self) -> str:
        if self.given_encoding:
            return self.given_encoding

        import chardet

        found = chardet.detect(
            self._scan.beyond_ascii,
            max_bytes=2 * _HEAD_SIZE,
            include_encodings=_ENCODINGS,
            no_match_encoding=None,
        )
        return found["encoding"] or "utf-8"

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        """Open the text, with every kind of line end as a line feed."""
        try:
            with self.open() as stream:
                yield io.TextIOWrapper(stream, self.encoding)
        except UnicodeError as error:
            raise ReviewmillError(
                f"{self.name} is not {self.encoding} text throughout ({error}). "
                "Name its encoding with --encoding or, if it is damaged or cut off, export it again."
            ) from error

    def lines(self) -> Iterator[str]:
        """Each line with its line feed. A line past `ROW_LIMIT` is cut, but stays past it."""
        with self.open_text() as text:
            read_line = partial(text.readline, ROW_LIMIT + 1)
            for line in iter(read_line, ""):
                yield line.removeprefix("\ufeff")

                while len(line) > ROW_LIMIT and not line.endswith("\n"):
                    line = read_line()

    @cached_property
    def _scan(self) -> _Scan:
        content, beyond_ascii = hashlib.sha256(), b""
        with self.open() as stream:
            while block := stream.read(_HEAD_SIZE) + stream.readline(_HEAD_SIZE):
                content.update(block)
                if not beyond_ascii and not block.isascii() and (match := _BEYOND_ASCII.search(block)):
                    beyond_ascii = block[: match.end()]
        return _Scan(content.hexdigest(), beyond_ascii)
