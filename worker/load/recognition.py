"""What a file is to its source: one that was loaded before, more of one that was, or a new one."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

import sqlalchemy as sa

from reviewmill.dumps import Dump, DumpFile, Layout
from reviewmill.schema import ledger
from reviewmill.worker.store import files, loads
from reviewmill.worker.store.database import Database
from reviewmill.worker.store.files import SeenFile
from reviewmill.worker.store.loads import Load

BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class Origin:
    """What the loader needs to know of a dump's file."""

    size: int | None = None
    is_listed: bool = False
    """It was found in a folder, and not named by the user."""
    beginnings: frozenset[int] = frozenset()
    """The earlier loads whose whole file is the start of this one."""
    cut: frozenset[int] = frozenset()
    """Those of them that ended in the middle of one of its lines."""
    turn: int | None = None
    """For a dump that was refused or cut before, the last load ahead of it then."""
    cursor: str | None = None
    """For a query with a cursor column, how far it has read."""
    continues: bool = False
    """It is what a query has gained since an earlier load. Any stored review in it is then an edit."""


NO_FILE = Origin()


@dataclass(frozen=True)
class Memory:
    """A source's loads, and the files that they came from."""

    loads: dict[int, Load] = field(default_factory=dict)
    files: Sequence[SeenFile] = ()

    def recognise(self, file: DumpFile) -> int | None:
        """The load that finished with this very file, even if that was then forgotten. Nothing is parsed.

        A file with the same bytes under another name is a new dump, as a feed may say again what it once
        said. One that has only moved to another folder is not.
        """
        last = self.seen_at(file)
        if not (last and last.load_id):
            namesakes = (
                seen for seen in reversed(self.files) if seen.load_id and _same_name(seen.path, file.name)
            )
            last = next(namesakes, None)
        if last and last.digest == file.digest:
            load = self.loads.get(last.load_id or 0)
            return last.load_id if load is None or load.loaded_at or load.replaced_by else None
        return self._forgotten(file.digest)

    def seen_at(self, file: DumpFile) -> SeenFile | None:
        path = files.path_of(file.name)
        return next((seen for seen in self.files if seen.path == path), None)

    def turn_of(self, file: DumpFile) -> int:
        """The turn of a file that cannot be loaded now."""
        seen = self.seen_at(file)
        return seen.turn if seen and seen.turn is not None else max(self.loads, default=0)

    def layouts_for(self, file: DumpFile) -> list[Layout]:
        """A file is read as it was before, and a new one as its source's dumps have been."""
        earlier = [load for load in self.loads.values() if load.digest == file.digest]
        own = [load.layout for load in (earlier or self._undigested(file.name))[-1:] if load.layout]
        return list(map(Layout.model_validate_json, own)) or self.layouts()

    def layouts(self) -> list[Layout]:
        return list(map(Layout.model_validate_json, loads.layouts(self.loads.values())))

    def recognise_parsed(self, dump: Dump) -> int | None:
        """Like `recognise`, for a load from before digests were kept."""
        same = [load for load in self._undigested(dump.name) if load.fingerprint == dump.fingerprint]
        return same[-1].id if same and same[-1].loaded_at else self._forgotten(dump.fingerprint)

    def origin_of(self, file: DumpFile, *, is_listed: bool) -> Origin:
        shorter = [load for load in self.loads.values() if 0 < (load.size or 0) < file.size]
        starts = _starts_of(file, sorted({load.size or 0 for load in shorter})) if shorter else {}
        beginnings = {
            load.id: starts[load.digest] for load in shorter if load.digest and load.digest in starts
        }
        cut = frozenset(load_id for load_id, is_cut in beginnings.items() if is_cut)
        turn = None
        if seen := self.seen_at(file):
            turn = seen.turn if is_listed or seen.refusal else None  # To name it again is the last word.
            turn = seen.load_id if turn is None and seen.load_id in cut else turn
        return Origin(file.size, is_listed, frozenset(beginnings), cut, turn)

    def _forgotten(self, digest: str) -> int | None:
        last = next((seen.load_id for seen in reversed(self.files) if seen.digest == digest), None)
        return None if last in self.loads else last

    def _undigested(self, name: str) -> list[Load]:
        namesakes = [load for load in self.loads.values() if _same_name(load.file or "", name)]
        return [load for load in namesakes if load.digest is None]


def recall(database: Database, source: str) -> Memory:
    def read(connection: sa.Connection) -> Memory:
        by_id = {load.id: load for load in loads.of_source(connection, source)}
        return Memory(by_id, files.find(connection, ledger.files.c.source == source))

    if not database.with_retries(database.exists):
        return Memory()
    database.with_retries(database.prepare)
    return database.read(read)


def adopt(connection: sa.Connection, load_id: int, dump: Dump, size: int) -> None:
    """Give a load from before digests and layouts were kept those of its dump."""
    loads.update(
        connection, load_id, {"digest": dump.digest, "size": size, "layout": dump.layout.model_dump_json()}
    )


def _same_name(path: str, other: str) -> bool:
    return path.endswith(name := PurePath(other).name) and PurePath(path).name == name


def _starts_of(file: DumpFile, sizes: Sequence[int]) -> dict[str, bool]:
    """The digest of the file's first so many bytes, for each size, and whether they end in mid-line."""
    starts, content, read, tail = {}, hashlib.sha256(), 0, b""
    with file.open() as stream:
        ahead = stream.read(2)  # Two bytes on each side, because of UTF-16.
        for size in sizes:
            while read < size and ahead:
                wanted = min(BLOCK_BYTES, size - read)
                taken = ahead + stream.read(wanted)
                block, ahead = taken[:wanted], taken[wanted:]
                content.update(block)
                read, tail = read + len(block), (tail + block[-2:])[-2:]
            edges = tail.rstrip(b"\0")[-1:] + ahead.lstrip(b"\0")[:1]
            starts[content.hexdigest()] = b"\n" not in edges and b"\r" not in edges
    return starts
