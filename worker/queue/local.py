"""Scores loads on this machine, with no broker, while the command goes on loading."""

import threading
from collections.abc import Callable, Sequence
from typing import Self

from reviewmill.errors import ReviewmillError
from reviewmill.settings import Settings
from reviewmill.worker.queue.background import BackgroundJobs
from reviewmill.worker.queue.dispatcher import POLL_SECONDS, Dispatcher
from reviewmill.worker.score.pool import ScoringPool
from reviewmill.worker.score.runner import BatchRunner
from reviewmill.worker.store import loads
from reviewmill.worker.store.batches import BatchCounts

STOP_SECONDS = 2


class LocalDispatcher(Dispatcher):
    def __init__(self, settings: Settings, pool: ScoringPool) -> None:
        super().__init__(settings)
        self._runner = BatchRunner(self.database, self.pipeline, pool, settings.lease_seconds)
        self._jobs = BackgroundJobs()
        self._error: Exception | None = None
        self._progressed = threading.Event()

    def __enter__(self) -> Self:
        super().__enter__()
        if not self.database.exists():  # There is sure to be work, so the models can load meanwhile.
            self._runner.pool.warm(1)
        return self

    def __exit__(self, *exception: object) -> None:
        self._jobs.stopping.set()
        self._runner.stop()
        self._jobs.join(STOP_SECONDS)
        super().__exit__(*exception)

    def dispatch(self, load_id: int, batch_ids: Sequence[int]) -> None:
        super().dispatch(load_id, batch_ids)
        if batch_ids:
            self._start()

    def finish(self, on_progress: Callable[[BatchCounts], object]) -> BatchCounts:
        """Return once every batch of the loads is finished, by this process or by any other."""
        while (counts := self.count_reviews()).waiting:
            on_progress(counts)
            self._start()
            self._runner.themes.warm()
            self._require_current_versions()
            if error := self._error or self._runner.pool.failure:
                raise error

            # Our own batches wake us. Only the end of another command's must be looked for.
            self._progressed.wait(POLL_SECONDS if self._runner.is_idle else self._runner.heartbeat_seconds)
            self._progressed.clear()

        self._runner.pool.close()  # Themes can use its memory.
        self._runner.themes.update()
        return counts

    def _start(self) -> None:
        if not self._jobs.threads:
            self._jobs.repeat(self._runner.heartbeat, self._runner.heartbeat_seconds, self._keep_error)
            for _ in range(self._runner.pool.sizing.batches_at_once):
                self._jobs.repeat(self._work, POLL_SECONDS, self._keep_error)

    def _keep_error(self, error: Exception) -> bool:
        """The job ends, and `finish` raises the first such error."""
        self._error = self._error or error
        self._progressed.set()
        return False

    def _work(self) -> None:
        self._runner.work(lambda load: load.id in self.load_ids, on_batch=self._progressed.set)

    def _require_current_versions(self) -> None:
        for load, lacking in self.database.read(loads.with_work_left, self.pipeline.versions):
            if lacking and load.id in self.load_ids:
                raise ReviewmillError(
                    f"Another command has since asked for {loads.describe_versions(lacking)}, which this one "
                    "does not have. Run `reviewmill rescore` with the analyzers that you want."
                )
