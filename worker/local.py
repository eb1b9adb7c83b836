"""Scores loads on this machine, with no broker, while the command goes on loading."""

import threading
from collections.abc import Callable, Sequence

from reviewmill.errors import ReviewmillError
from reviewmill.settings import Settings
from reviewmill.worker.mill import Mill, batches_at_once
from reviewmill.worker.scorers.pool import ScorerPool
from reviewmill.worker.scoring import POLL_SECONDS, Scoring
from reviewmill.worker.store import loads
from reviewmill.worker.store.batches import Tally

STOP_SECONDS = 2


class LocalScoring(Scoring):
    def __init__(self, settings: Settings, pool: ScorerPool) -> None:
        super().__init__(settings)
        self._mill = Mill(self.database, self.pipeline, pool, settings.lease_seconds)
        self._threads: list[threading.Thread] = []
        self._error: Exception | None = None
        self._stopping = threading.Event()
        self._progressed = threading.Event()

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self._mill.stop()
        for thread in self._threads:
            thread.join(STOP_SECONDS)
        super().__exit__(*exception)

    def take_on(self, load_id: int, batch_ids: Sequence[int]) -> None:
        super().take_on(load_id, batch_ids)
        if batch_ids:
            self._start()

    def finish(self, on_progress: Callable[[Tally], object]) -> Tally:
        """Return once every batch of the loads is finished, by this process or by any other."""
        while (tally := self.tally()).waiting:
            on_progress(tally)
            self._start()
            self._require_current_versions()
            if error := self._error or self._mill.pool.failure:
                raise error

            self._progressed.wait(POLL_SECONDS)
            self._progressed.clear()
        return tally

    def _start(self) -> None:
        if not self._threads:
            work = (self._work, POLL_SECONDS)
            for job in [
                (self._mill.tend, self._mill.tend_seconds),
                *[work] * batches_at_once(self._mill.pool),
            ]:
                self._threads.append(threading.Thread(target=self._repeat, args=job, daemon=True))
                self._threads[-1].start()

    def _repeat(self, job: Callable[[], None], pause: float) -> None:
        try:
            while not self._stopping.is_set():
                job()
                self._stopping.wait(pause)
        except Exception as error:
            self._error = self._error or error

    def _work(self) -> None:
        self._mill.work(lambda load: load.id in self.load_ids, on_batch=self._progressed.set)

    def _require_current_versions(self) -> None:
        for load, lacking in self.database.read(loads.with_work_left, self.pipeline.versions):
            if lacking and load.id in self.load_ids:
                raise ReviewmillError(
                    f"Another command has since asked for {loads.describe_versions(lacking)}, which this one "
                    "does not have. Run `reviewmill rescore` with the analyzers that you want."
                )
