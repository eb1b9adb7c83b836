"""Takes in the files at some paths. Each is loaded, passed over or refused on its own."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

import sqlalchemy as sa

from reviewmill.dumps import Dump, DumpFile, DumpFormat, Layout, NoReviewsError, Row, files_at, open_dump
from reviewmill.errors import ReviewmillError
from reviewmill.settings import Settings
from reviewmill.settings.dumps import DumpSettings
from reviewmill.worker.load.recognition import Memory, Origin, adopt, recall
from reviewmill.worker.store import files
from reviewmill.worker.store.database import Database, OutageError
from reviewmill.worker.store.loads import Load
from reviewmill.worker.store.reviews import forgotten

IDS_AT_A_TIME = 5000

Unloaded = dict[str, tuple[str | None, int]]
"""By a file's name, its refusal if any, and its turn."""

log = logging.getLogger(__name__)


@dataclass
class Intake:
    database: Database
    settings: Settings
    formats: Sequence[DumpFormat]
    load: Callable[[Dump, Origin], Load | None]
    dry_run: bool = False

    loaded: list[Load] = field(default_factory=list)
    finished: list[int] = field(default_factory=list)
    """The loads of the dumps that were passed over."""
    forgotten: list[str] = field(default_factory=list)
    """The dumps that were passed over because their loads were forgotten."""
    refusals: dict[str, str] = field(default_factory=dict)

    _memory: Memory | None = None
    _previewed: list[Layout] = field(default_factory=list)
    _overtakers: dict[int, int] = field(default_factory=dict)
    """The loads that went ahead of a folder's dump while it was refused or cut, each with that dump's load.
    Their dumps that come after it are loaded again, so that the outcome is that of the folder's order."""

    def take(self, path: str) -> None:
        unloaded: Unloaded = {}
        why_empty: str | None = f"{path} holds no dumps. Check the path."
        self._overtakers = {}
        try:
            for file in files_at(path, self.settings.encoding):
                memory = self._memory = self._memory or recall(self.database, self.settings.source)
                try:
                    self._take_file(file, memory)
                except OutageError:
                    raise
                except ReviewmillError as error:
                    if isinstance(error, NoReviewsError) and not file.named:
                        log.warning("Passed over: %s", error)
                        unloaded[file.name] = None, memory.turn_of(file)
                        why_empty = why_empty and str(error)
                        continue
                    self.refusals[file.name] = str(error)
                    unloaded[file.name] = str(error), memory.turn_of(file)
                    self._write(files.note_refused, self.settings.source, file.name, *unloaded[file.name])
                why_empty = None
            self._write(self._settle, path, unloaded)
        except OutageError:
            raise
        except ReviewmillError as error:
            why_empty = str(error)

        if why_empty:
            self.refusals[path] = why_empty

    def _take_file(self, file: DumpFile, memory: Memory) -> None:
        load_id = memory.recognise(file) if file.listed else None
        if load_id and load_id not in self._overtakers:
            self._pass_over(file, load_id, memory)
            return

        layouts = [*memory.layouts_for(file), *self._previewed]
        if load_id:
            dump = self._reopen(file, layouts, memory.loads.get(self._overtakers[load_id]))
        else:
            dump = open_dump(file, self.settings, self.formats, layouts)
        if file.listed and not load_id and (parsed_id := memory.recognise_parsed(dump)):
            self._write(adopt, parsed_id, dump, file.size)
            self._pass_over(file, parsed_id, memory)
            return

        self._carry_forgetting(file, dump, memory)
        origin = memory.origin_of(file, is_listed=file.listed and not load_id)
        self._memory = None
        if load := self.load(dump, origin):
            self.loaded.append(load)
            self._note_overtakers(origin.turn, load.id, memory)
        else:
            self._previewed.append(dump.layout)

    def _reopen(self, file: DumpFile, layouts: list[Layout], mended: Load | None) -> Dump:
        """Like the mended dump if it has the same columns and fits, or else as it was read before."""
        reopen = partial(open_dump, replace(file, given_encoding=None), DumpSettings(), self.formats)
        if mended and mended.layout:
            with suppress(ReviewmillError):
                return reopen([*layouts, Layout.model_validate_json(mended.layout)])
        return reopen(layouts)

    def _carry_forgetting(self, file: DumpFile, dump: Dump, memory: Memory) -> None:
        """Read in another way, a file's rows may get other ids. Those that were forgotten stay out."""
        source = self.settings.source
        earlier = [load for load in memory.loads.values() if load.digest == dump.digest]
        if self.dry_run or not earlier or earlier[-1].fingerprint == dump.fingerprint:
            return
        if not self.database.read(forgotten.has_any, source):
            return

        try:
            before = self._reopen(file, memory.layouts_for(file), None)
        except ReviewmillError:  # As when the plugin that read it is gone.
            return
        if len({(each.total, each.layout.options.get("records")) for each in (before, dump)}) > 1:
            return  # These are other rows.

        renamed = (
            (old.review_id, new.review_id)
            for old, new in zip(before, dump, strict=True)
            if isinstance(old, Row) and isinstance(new, Row) and old.review_id != new.review_id
        )
        while some := dict(islice(renamed, IDS_AT_A_TIME)):
            self._write(forgotten.carry_over, source, some)

    def _pass_over(self, file: DumpFile, load_id: int, memory: Memory) -> None:
        if load_id in memory.loads:
            self.finished.append(load_id)
        else:
            self.forgotten.append(file.name)

        seen = memory.seen_at(file)
        if seen and (seen.digest, seen.load_id) == (file.digest, load_id):
            self._note_overtakers(seen.turn, load_id, memory)
        else:
            self._write(files.note_loaded, self.settings.source, file.name, file.digest, load_id)

    def _note_overtakers(self, turn: int | None, load_id: int, memory: Memory) -> None:
        if turn is not None:
            self._overtakers.update((other, load_id) for other in memory.loads if turn < other < load_id)

    def _settle(self, connection: sa.Connection, path: str, unloaded: Unloaded) -> None:
        files.settle_folder(connection, self.settings.source, path)
        for name, (refusal, turn) in unloaded.items():
            files.note_refused(connection, self.settings.source, name, refusal, turn)

    def _write(self, work: Callable[..., object], *arguments: object) -> None:
        """Until a dump is loaded there is no database, and a refusal alone makes none."""
        if not self.dry_run and self.database.with_retries(self.database.exists):
            self.database.with_retries(self.database.prepare)
            self.database.write(work, *arguments)
            self._memory = None
