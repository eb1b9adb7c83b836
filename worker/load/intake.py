"""Takes in the files at some paths. Each is loaded, passed over or refused on its own."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from reviewmill.dumps import Dump, DumpFile, DumpFormat, Layout, NoReviewsError, files_at, open_dump
from reviewmill.errors import ReviewmillError
from reviewmill.settings import Settings
from reviewmill.worker.load.recognition import Memory, Origin, adopt, recall
from reviewmill.worker.store import files
from reviewmill.worker.store.database import Database, OutageError
from reviewmill.worker.store.loads import Load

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

    def take(self, path: str) -> None:
        refused: dict[str, str] = {}
        why_empty: str | None = f"{path} holds no dumps. Check the path."
        try:
            for file in files_at(path, self.settings.encoding):
                try:
                    self._take_file(file)
                except OutageError:
                    raise
                except ReviewmillError as error:
                    if isinstance(error, NoReviewsError) and not file.named:
                        log.warning("Passed over: %s", error)
                        why_empty = why_empty and str(error)
                        continue
                    refused[file.name], self._memory = str(error), None
                why_empty = None
        except OutageError:
            raise
        except ReviewmillError as error:
            why_empty = str(error)

        self.refusals |= refused | ({path: why_empty} if why_empty else {})
        self._write(self._record_refusals, path, refused)

    def _take_file(self, file: DumpFile) -> None:
        memory = self._memory = self._memory or recall(self.database, self.settings.source)
        if file.listed and (load_id := memory.recognise(file)):
            self._pass_over(file, load_id, memory)
            return

        dump = open_dump(file, self.settings, self.formats, [*memory.layouts_for(file), *self._previewed])
        if file.listed and (load_id := memory.recognise_parsed(dump)):
            self._write(adopt, load_id, dump, file.size)
            self._memory = None
            self._pass_over(file, load_id, memory)
        elif load := self.load(dump, memory.origin_of(file)):
            self.loaded.append(load)
            self._memory = None
        else:
            self._previewed.append(dump.layout)

    def _pass_over(self, file: DumpFile, load_id: int, memory: Memory) -> None:
        if load_id in memory.loads:
            self.finished.append(load_id)
        else:
            self.forgotten.append(file.name)
        if not memory.knows_as(file, load_id):
            self._write(files.note_loaded, self.settings.source, file.name, file.digest, load_id)

    def _record_refusals(self, connection: sa.Connection, path: str, refused: dict[str, str]) -> None:
        files.clear_refusals(connection, self.settings.source, path)
        for name, refusal in refused.items():
            files.note_refused(connection, self.settings.source, name, refusal)

    def _write(self, work: Callable[..., object], *arguments: object) -> None:
        """Until a dump is loaded there is no database, and a refusal alone makes none."""
        if not self.dry_run and self.database.with_retries(self.database.exists):
            self.database.with_retries(self.database.prepare)
            self.database.write(work, *arguments)
