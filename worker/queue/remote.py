"""Has Celery workers score loads, and waits for them if asked to."""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from reviewmill.errors import ReviewmillError
from reviewmill.settings import Settings
from reviewmill.wording import counted
from reviewmill.worker import status
from reviewmill.worker.queue.broker import Broker, BrokerError
from reviewmill.worker.queue.dispatcher import POLL_SECONDS, Dispatcher
from reviewmill.worker.store import workers
from reviewmill.worker.store.batches import BatchCounts
from reviewmill.worker.themes.store import are_due as themes_are_due

WORKER_START_SECONDS = 5
"""A waiting command gives a worker this long to come up, before it says that there is none."""
STALL_CHECK_SECONDS = 2
"""From then on it looks this often, since that takes several queries."""
LONGEST_POLL_SECONDS = 1

log = logging.getLogger(__name__)


class RemoteDispatcher(Dispatcher):
    def __init__(self, settings: Settings, *, wait: bool, timeout: float | None) -> None:
        super().__init__(settings)
        self._broker = Broker(settings.broker)
        self._wait = wait or timeout is not None
        self._timeout = timeout
        self._timed_out = self._start_clock()
        self._outage: BrokerError | None = None
        self._said: set[str] = set()

    def dispatch(self, load_id: int, batch_ids: Sequence[int]) -> None:
        """Loading goes on without Redis, because workers also look for whatever waits in SQL."""
        super().dispatch(load_id, batch_ids)
        if batch_ids and not self._outage:
            try:
                self._broker.publish(batch_ids)
            except BrokerError as outage:
                self._outage = outage

    def finish(self, on_progress: Callable[[BatchCounts], object]) -> BatchCounts:
        if self._outage:
            message = f"{self._outage} The reviews are stored, and workers will score them."
            if not self.database.read(workers.alive):
                raise ReviewmillError(message)
            log.warning("%s", message)

        self._warn_of_idle_analyzers()
        began = time.monotonic()
        quiet_until = began + WORKER_START_SECONDS
        while (counts := self.count_reviews()).waiting:
            on_progress(counts)
            is_last_look = not self._wait or self._timed_out.wait(_pause_after(time.monotonic() - began))
            if is_last_look or time.monotonic() > quiet_until:
                self._warn_of_stalled_loads()
                quiet_until = time.monotonic() + STALL_CHECK_SECONDS
            if not self._wait:
                break
            if is_last_look:
                raise ReviewmillError(
                    f"Timed out after {self._timeout:g} seconds, with {counted(counts.waiting, 'review')} "
                    "to go. What is left stays queued, and `reviewmill status` shows its progress."
                )

        if self._wait:
            self._wait_for_themes()
        return counts

    def _wait_for_themes(self) -> None:
        while self.database.read(themes_are_due, self.load_ids):
            if not self.database.read(workers.alive):
                log.warning("Every review is scored. The next worker to start brings the themes up to date.")
                return
            if self._timed_out.wait(POLL_SECONDS / 5):  # This is all that is left, and seldom takes long.
                raise ReviewmillError(
                    f"Timed out after {self._timeout:g} seconds. Every review is scored, and a worker will "
                    "bring the themes up to date."
                )

    def _start_clock(self) -> threading.Event:
        timed_out = threading.Event()

        def count_down(seconds: float) -> None:
            time.sleep(seconds)
            timed_out.set()
            self.database.stop_retrying()

        if self._timeout is not None:
            threading.Thread(target=count_down, args=(self._timeout,), daemon=True).start()
        return timed_out

    def _warn_of_idle_analyzers(self) -> None:
        offered = {name for versions in self.database.read(workers.alive).values() for name in versions}
        if idle := sorted(offered - self.pipeline.versions.keys()):
            log.warning(
                "Workers have %s, which will not run unless this command has it too.", ", ".join(idle)
            )

    def _warn_of_stalled_loads(self) -> None:
        problems = {
            problem for load, problem in self.database.read(status.stalled_loads) if load.id in self.load_ids
        }
        for problem in problems - self._said:
            log.warning("%s", problem)
        self._said = problems


def _pause_after(seconds: float) -> float:
    """A long load is looked at less often. Its end is noticed while its themes are still being found."""
    return min(max(POLL_SECONDS, seconds / 15), LONGEST_POLL_SECONDS)
