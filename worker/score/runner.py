"""Scores stored batches. `run` and the Celery task both come here.

A batch is claimed in one transaction, scored outside any, and written with its "done" in another.
"""

import logging
import os
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress

import psutil
import sqlalchemy as sa

from reviewmill.errors import ReviewmillError
from reviewmill.pipeline import Pipeline
from reviewmill.versions import version_in
from reviewmill.worker.score.messages import ScoringRequest
from reviewmill.worker.score.pool import ScoringPool
from reviewmill.worker.score.process import StoppedError
from reviewmill.worker.store import analyses, batches, loads
from reviewmill.worker.store.batches import Lease
from reviewmill.worker.store.database import Database
from reviewmill.worker.store.dialects import dialect_of
from reviewmill.worker.store.loads import Load
from reviewmill.worker.store.results import Result
from reviewmill.worker.store.rows import Demand, ReviewRows, StoredReview
from reviewmill.worker.themes.updating import ThemeUpdater

# A batch has been split down to one review long before its holders have vanished this often.
FAIL_AFTER_ATTEMPTS = 4

log = logging.getLogger(__name__)


class BatchRunner:
    """`work` may run in several threads. While it does, call `heartbeat` every `heartbeat_seconds`."""

    def __init__(
        self, database: Database, pipeline: Pipeline, pool: ScoringPool, lease_seconds: float
    ) -> None:
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self.heartbeat_seconds = min(lease_seconds / 5, 2.0)
        self.database = database
        self.pipeline = pipeline
        self.pool = pool
        self.themes = ThemeUpdater(database, pipeline)
        self._lease_seconds = lease_seconds
        self._leases: dict[str, Lease] = {}
        self._claiming = threading.Lock()

    @property
    def spare_capacity(self) -> int:
        return self.pool.sizing.batches_at_once - len(self._leases)

    @property
    def is_idle(self) -> bool:
        return not self._leases

    def work(
        self,
        wanted: Callable[[Load], bool] = lambda load: True,
        on_batch: Callable[[], object] = lambda: None,
    ) -> None:
        """Score batches of the wanted loads, until none is free that these analyzers can score."""
        while not self.pool.failure and (claimed := self._claim(wanted)):
            load, lease = claimed
            try:
                self._score(load, lease)
            except BaseException as error:
                with suppress(ReviewmillError):  # If this fails too, the lease runs out by itself.
                    self.database.write(batches.release, lease)
                if not isinstance(error, StoppedError):
                    raise
            finally:
                del self._leases[lease.token]
            on_batch()

    def heartbeat(self) -> None:
        """Renew our leases, and free what frozen or dead workers hold."""
        self.database.read(
            lambda connection: dialect_of(connection).evict_frozen(connection, self._lease_seconds)
        )
        if leases := list(self._leases.values()):
            self.database.write(batches.renew, leases, self._lease_seconds)
        for holder in filter(_died_on_this_machine, self.database.read(batches.holders)):
            self.database.write(batches.end_leases, holder)

    def stop(self) -> None:
        """Make `work` hand its batches back and return."""
        self.database.stop_retrying()
        self.pool.close()

    def _claim(self, wanted: Callable[[Load], bool]) -> tuple[Load, Lease] | None:
        with self._claiming:
            unfinished = self.database.read(loads.with_work_left, self.pipeline.versions)
            able = {load.id: load for load, lacking in unfinished if wanted(load) and not lacking}
            if not able:
                return None

            held = list(self._leases.values())
            lease = self.database.write(batches.claim, able, self.name, self._lease_seconds, held)
            if lease is None:
                return None
            self._leases[lease.token] = lease
            return able[lease.load_id], lease

    def _score(self, load: Load, lease: Lease) -> None:
        began = time.monotonic()
        stored = self.database.read(analyses.read_reviews, lease.review_keys)
        asked = {name: self.pipeline.versions[name] for name in load.analyzers}
        demand = Demand(asked, load.id, self.themes.model.space)
        requests = self._requests(stored, load, demand)
        if lease.lost_attempts >= FAIL_AFTER_ATTEMPTS:
            requests = [_took_down_workers(request) for request in requests]
        rows = self.pool.score(requests, self.pipeline.versions)

        statuses = self.database.write(_finish, lease, stored, rows, demand)
        if statuses is None:
            outcome = "left to another worker, as its lease or the version asked for has changed"
        else:
            outcome = ", ".join(f"{statuses[status]} {status}" for status in ("scored", "skipped", "failed"))
        log.info(
            "batch %d of load %d: %s in %.1f s", lease.batch_id, load.id, outcome, time.monotonic() - began
        )

    def _requests(self, stored: Sequence[StoredReview], load: Load, demand: Demand) -> list[ScoringRequest]:
        asked, nothing = frozenset(demand.versions), frozenset[str]()
        requests = []
        for review in stored:
            usable = self._usable(review, load) if review.results else nothing
            requests.append(ScoringRequest(review, demand, asked - usable if usable else asked, usable, {}))
        return requests

    def _usable(self, stored: StoredReview, load: Load) -> frozenset[str]:
        return frozenset(
            name
            for name, result in stored.results.items()
            if result.version == version_in(self.pipeline.versions.get(name, ""), stored.language)
            and not (load.is_rescore and result.status == "failed")
        )


def _took_down_workers(request: ScoringRequest) -> ScoringRequest:
    cause = "Whole workers stopped, time after time, while they held this review."
    failed = {name: Result(request.demand.versions[name], "failed", cause) for name in request.missing}
    return request._replace(missing=frozenset(), failed=failed)


def _finish(
    connection: sa.Connection,
    lease: Lease,
    stored: Sequence[StoredReview],
    rows: Sequence[ReviewRows],
    demand: Demand,
) -> Counter[str] | None:
    is_held = batches.still_holds(connection, lease)
    statuses = analyses.write_rows(connection, stored, rows, demand) if is_held else None
    if statuses is None:
        batches.release(connection, lease)
    else:
        batches.finish(connection, lease, statuses)
    return statuses


def _died_on_this_machine(holder: str) -> bool:
    """Spares a restarted `run` the wait for its old leases. A wrong guess costs work, never results."""
    host, _, pid = holder.rpartition(":")
    try:
        return host == socket.gethostname() and psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)
