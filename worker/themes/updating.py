"""Brings themes up to date, in steps that any process may take.

A step reads outside any transaction, and writes in short ones, if no other step was written meanwhile.
So there is no lock to wait for after a kill, and whoever goes on gets the same result.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module

import sqlalchemy as sa

from reviewmill.errors import ReviewmillError
from reviewmill.pipeline import Pipeline, load_pipeline
from reviewmill.schema import ledger
from reviewmill.schema.themes import statements
from reviewmill.settings import Settings
from reviewmill.worker.store import loads
from reviewmill.worker.store.analyses import current_versions
from reviewmill.worker.store.database import Database
from reviewmill.worker.themes import placing, store
from reviewmill.worker.themes.model import ANALYZER, ThemeModel
from reviewmill.worker.themes.store import WAITING, Condition, State


@dataclass(frozen=True)
class _Step:
    before: State
    after: State
    parts: Sequence[Condition] = ()
    """Of the statements that are to be placed first."""


class ThemeUpdater:
    def __init__(self, database: Database, pipeline: Pipeline) -> None:
        self.model = ThemeModel(pipeline)
        self._database = database
        self._versions = pipeline.versions

    def warm(self) -> None:
        """Load what an update needs while reviews are still being scored, and not while cores stand idle."""
        if self.model.space is not None:
            import_module("reviewmill.worker.themes.finding")

    def update(self) -> None:
        """Return when the statements of every load that has ended have their themes."""
        while step := self._database.read(self._next_step, patient=False):
            self._take(step)

    def update_in_turn(self) -> None:
        """For a worker. It leaves off when another is quicker, and takes a folder's loads together."""
        while step := self._database.read(self._next_step, patient=True):
            if not self._take(step):
                return

    def regroup(self) -> None:
        """Search all the statements for themes now, though no load has brought more."""
        from reviewmill.worker.themes import finding

        def step(connection: sa.Connection) -> _Step:
            state = store.read_state(connection)
            if state.space != self.model.space:
                return _Step(state, state)
            afresh = replace(state, clustered=0)
            return _Step(state, finding.find_themes(connection, afresh, state.seen_loads, self.model))

        while not self._take(self._database.read(step)):
            pass
        self.update()

    def _take(self, step: _Step) -> bool:
        """False if another step came first."""
        placing.place(self._database, step.before, step.parts)
        return self._database.write(store.write_state, step.before, step.after)

    def _next_step(self, connection: sa.Connection, *, patient: bool) -> _Step | None:
        state = store.read_state(connection)
        if state.swept_to is not None:
            return _sweep(connection, state, state.swept_to)
        if state.seen_loads:
            return _place_waiting(connection, state)

        ended = self._ended_loads(connection, patient=patient)
        if not (ended or state.untidy):
            return None

        from reviewmill.worker.themes import finding  # It imports SciPy.

        if not ended:
            return _Step(state, finding.tidy(connection, state, self.model))
        if state.space != self.model.space:
            return _Step(state, finding.carry_over(connection, state, self.model))
        return _Step(state, finding.find_themes(connection, state, ended, self.model))

    def _ended_loads(self, connection: sa.Connection, *, patient: bool) -> list[int]:
        """The loads whose statements this process should give themes now."""
        if not (awaited := store.awaited_loads(connection)):
            return []
        if current_versions(connection).get(ANALYZER) != self._versions.get(ANALYZER):
            return []

        unfinished = loads.with_work_left(connection, self._versions)
        going_on = {load.id for load, _ in unfinished}
        if patient:
            busy_sources = {load.source for load, lacking in unfinished if not lacking}
            known = loads.find(connection, ledger.loads.c.id >= awaited[0])
            # A load that was killed is waited for only until a later one has been read.
            last_read = max((load.id for load in known if load.loaded_at or load.error), default=0)
            going_on |= {
                load.id
                for load in known
                if load.source in busy_sources or (load.id > last_read and not load.is_rescore)
            }
        return [load_id for load_id in awaited if load_id not in going_on]


def tidy_themes(database: Database, settings: Settings) -> None:
    """After reviews are forgotten. That must not fail for want of an analyzer, which only offers names."""
    try:
        pipeline = load_pipeline(settings)
    except ReviewmillError:
        pipeline = Pipeline([], {})
    ThemeUpdater(database, pipeline).update()


def _sweep(connection: sa.Connection, state: State, after: int) -> _Step:
    """Place the next statements again, since the centres have changed."""
    parts, swept_to = placing.next_parts(connection, after)
    is_due = sa.func.coalesce(statements.c.waits_for, 0).in_([0, *state.seen_loads])
    return _Step(state, replace(state, swept_to=swept_to), [part & is_due for part in parts])


def _place_waiting(connection: sa.Connection, state: State) -> _Step:
    first, *rest = state.seen_loads
    parts, last = placing.next_parts(connection, 0, WAITING, statements.c.waits_for == first)
    return _Step(state, state if last else replace(state, seen_loads=tuple(rest)), parts)
