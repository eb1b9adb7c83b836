"""Takes in the files at some paths or URLs, or the rows of a query. Each succeeds or fails alone."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import unquote

import sqlalchemy as sa

from reviewmill.dumps import Dump, DumpFile, DumpFormat, Layout, NoReviewsError, Row, files_at, open_dump
from reviewmill.dumps.remote import RemoteObject, listing_at
from reviewmill.dumps.urls import is_url
from reviewmill.errors import ReviewmillError
from reviewmill.settings import Settings
from reviewmill.settings.dumps import DumpSettings, given_options
from reviewmill.worker.load import cursors, fetching
from reviewmill.worker.load.queries import Query
from reviewmill.worker.load.recognition import Memory, Origin, adopt, recall
from reviewmill.worker.store import files, loads, objects
from reviewmill.worker.store.database import Database, OutageError
from reviewmill.worker.store.loads import Load
from reviewmill.worker.store.objects import Fetched, Member
from reviewmill.worker.store.reviews import forgotten

IDS_AT_A_TIME = 5000

log = logging.getLogger(__name__)


class Failure(NamedTuple):
    """Why a file was not loaded."""

    why: str
    is_empty: bool  # It holds no reviews, and so was passed over and not refused.
    turn: int


Unloaded = dict[str, Failure]


@dataclass
class Intake:
    database: Database
    settings: Settings
    formats: Sequence[DumpFormat]
    load: Callable[[Dump, Origin], Load | None]
    dry_run: bool = False
    allow_edits: bool = False

    loaded: list[Load] = field(default_factory=list)
    finished: list[int] = field(default_factory=list)
    """The loads of the dumps that were passed over, or a query's earlier loads."""
    unchanged: list[str] = field(default_factory=list)
    """Those of the dumps that were named by their URL."""
    forgotten: list[str] = field(default_factory=list)
    """The dumps that were passed over because their loads were forgotten."""
    refusals: dict[str, str] = field(default_factory=dict)
    has_no_new_rows: bool = False

    _memory: Memory | None = None
    _unloaded: Unloaded = field(default_factory=dict)
    _passed: DumpFile | None = None
    _previewed: list[Layout] = field(default_factory=list)
    _overtakers: dict[int, int] = field(default_factory=dict)
    """The loads that went ahead of a folder's dump while it was refused or cut, each with that dump's load.
    Their dumps that come after it are loaded again, so that the outcome is that of the folder's order."""

    def take(self, path: str) -> None:
        path = unquote(path.removeprefix("file://")) if path.startswith("file://") else path
        with self._refusing(path):
            if not is_url(path):
                self._take_files(path, files_at(path, self.settings.encoding))
                return
            name, remotes, is_folder = listing_at(path)
            self._take_files(name, (file for each in remotes for file in self._files_in(each, is_folder)))

    def take_query(self) -> None:
        """Its database is settled as a folder would be, so that a query's refusal goes when it is mended."""
        query = Query.of(self.settings)
        earlier = [load for load in self._recall().loads.values() if load.file == query.name]
        self.finished += [load.id for load in earlier]
        with self._refusing(query.name):
            file, cursor = cursors.copy_rows(query, cursors.reached(earlier))
            if not file:
                self.has_no_new_rows = True
                self._write(self._settle, query.database, {})
                return

            origin = Origin(
                beginnings=frozenset(load.id for load in earlier if not (load.loaded_at or load.replaced_by)),
                cursor=cursor.model_dump_json() if cursor else None,
                continues=bool(cursor and cursor.after),
            )
            self._take_files(query.database, [file], origin)

    @contextmanager
    def _refusing(self, name: str) -> Iterator[None]:
        try:
            yield
        except OutageError:
            raise
        except ReviewmillError as error:
            self.refusals[name] = str(error)

    def _take_files(self, path: str, found: Iterable[DumpFile], query: Origin | None = None) -> None:
        why_empty: str | None = f"{path} holds no dumps. Check the path."
        self._overtakers, self._unloaded, self._passed = {}, {}, None
        loaded_before = len(self.loaded)
        for file in found:
            memory = self._recall()
            try:
                self._take_file(file, memory, query)
            except OutageError:
                raise
            except ReviewmillError as error:
                is_empty = isinstance(error, NoReviewsError) and not file.named
                self._unloaded[file.name] = Failure(str(error), is_empty, turn := memory.turn_of(file))
                if is_empty:
                    log.warning("Passed over: %s", error)
                    why_empty = why_empty and str(error)
                    continue
                self.refusals[file.name] = str(error)
                self._write(files.note_refused, self.settings.source, file.name, str(error), turn)
            why_empty = None

        self._write(self._settle, path, self._unloaded)
        if why_empty:
            raise ReviewmillError(why_empty)
        if self._passed and len(self.loaded) == loaded_before and not self.refusals:
            self._learn_options(self._passed)

    def _learn_options(self, file: DumpFile) -> None:
        """With no dump to load, the last that was passed over shows what they mean for the next."""
        memory, given = self._recall(), given_options(self.settings).items()
        if any(not given <= latest.options.items() for latest in memory.layouts()[-1:]):
            layout = open_dump(file, self.settings, self.formats, memory.layouts()).layout
            self._write(loads.update, max(memory.loads), {"next_layout": layout.model_dump_json()})
            hold = "would hold" if self.dry_run else "hold"
            log.warning("The options %s for dumps to come. Those passed over stay as they were read.", hold)

    def _files_in(self, remote: RemoteObject, listed: bool) -> Iterator[DumpFile]:
        """Once they have all been taken, the object is remembered, unless one was refused."""
        known = self._settled(remote, listed)
        contents = fetching.contents_of(remote, known, self.settings.encoding, listed)
        if known and contents.is_unchanged and not listed:
            self.unchanged += [member.name for member in known.members if member.digest]

        members, is_refused = [], False
        for file in contents.files:
            yield file
            failure = self._unloaded.get(file.name)
            is_refused |= bool(failure and not failure.is_empty)
            members.append(
                Member(file.name, None, failure.why) if failure else Member(file.name, file.digest, None)
            )

        if contents.stamp and not is_refused:
            self._write(
                objects.note,
                self.settings.source,
                remote.name,
                Fetched(contents.stamp, self._options(), members),
            )

    def _settled(self, remote: RemoteObject, listed: bool) -> Fetched | None:
        """What the object held, if it would all be passed over now."""
        memory = self._recall()
        if not memory.files or (not listed and (self.allow_edits or self.settings.new_layout)):
            return None
        if not (known := self.database.read(objects.find, self.settings.source, remote.name)):
            return None

        dumps = [member for member in known.members if member.digest]
        if (not listed or len(dumps) < len(known.members)) and known.options != self._options():
            return None
        for load_id in map(memory.recognise, fetching.stand_ins(remote, dumps, None)):
            if not load_id or load_id in self._overtakers or not (listed or load_id in memory.loads):
                return None
        return known

    def _options(self) -> str:
        """All that is given or remembered, since it may find reviews where none were found."""
        options: dict[str, Any] = {"formats": [each.name for each in self.formats]}
        for layout in self._recall().layouts():
            options |= layout.options
        return repr(sorted((options | given_options(self.settings)).items()))

    def _recall(self) -> Memory:
        self._memory = self._memory or recall(self.database, self.settings.source)
        return self._memory

    def _take_file(self, file: DumpFile, memory: Memory, query: Origin | None) -> None:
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
        if query:
            if query.cursor and dump.repeats == "new" and "id" not in dump.mapping:
                raise ReviewmillError(
                    f"{file.name} has no ids, so with --repeats new the rows that a cursor reads again would "
                    "be added again. Select an id, or pass --repeats same."
                )
            origin = replace(query, size=origin.size, beginnings=origin.beginnings | query.beginnings)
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
            self._passed = file
        else:
            self.forgotten.append(file.name)

        seen = memory.seen_at(file)
        if seen and (seen.digest, seen.load_id, seen.refusal) == (file.digest, load_id, None):
            self._note_overtakers(seen.turn, load_id, memory)
        else:
            self._write(files.note_loaded, self.settings.source, file.name, file.digest, load_id)

    def _note_overtakers(self, turn: int | None, load_id: int, memory: Memory) -> None:
        if turn is not None:
            self._overtakers.update((other, load_id) for other in memory.loads if turn < other < load_id)

    def _settle(self, connection: sa.Connection, path: str, unloaded: Unloaded) -> None:
        files.settle_folder(connection, self.settings.source, path)
        for name, (why, is_empty, turn) in unloaded.items():
            files.note_refused(connection, self.settings.source, name, None if is_empty else why, turn)

    def _write(self, work: Callable[..., object], *arguments: object) -> None:
        """Until a dump is loaded there is no database, and a refusal alone makes none."""
        if not self.dry_run and self.database.with_retries(self.database.exists):
            self.database.with_retries(self.database.prepare)
            self.database.write(work, *arguments)
            self._memory = None
