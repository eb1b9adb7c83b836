"""Writing a file and reading it back as a dump, in one step."""

from dataclasses import dataclass

import pytest

from reviewmill.dumps import Dump, Reject, Repeat, Row, open_dumps
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DumpSettings


@dataclass
class Outcome:
    dump: Dump
    rows: list[Row]
    repeats: list[Repeat]
    rejects: list[Reject]

    def column(self, name):
        return [getattr(row, name) for row in self.rows]

    @property
    def texts(self):
        return self.column("text")

    @property
    def ids(self):
        return self.column("review_id")

    @property
    def rejected_lines(self):
        return [reject.line for reject in self.rejects]


@pytest.fixture
def read(tmp_path):
    def read(content, name="reviews.csv", *, formats=(), remembered=(), **settings):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        (dump,) = open_dumps([path], DumpSettings(**settings), formats, remembered)

        items = list(dump)
        rows, repeats, rejects = ([i for i in items if isinstance(i, kind)] for kind in (Row, Repeat, Reject))
        assert len(items) == dump.total
        assert len({row.review_id for row in rows}) == len(rows)
        return Outcome(dump, rows, repeats, rejects)

    return read


@pytest.fixture
def refusal(read):
    """The message with which a file is refused."""

    def refusal(*arguments, **settings):
        with pytest.raises(ReviewmillError) as refused:
            read(*arguments, **settings)
        return str(refused.value)

    return refusal
