"""Keeps every scoring process busy, and narrows a crash down to the review that causes it."""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Self

from reviewmill.errors import ReviewmillError
from reviewmill.settings import Settings
from reviewmill.worker.score.messages import ScoringRequest
from reviewmill.worker.score.process import CrashError, ScoringProcess, StoppedError
from reviewmill.worker.score.sizing import size_for
from reviewmill.worker.store.results import Result
from reviewmill.worker.store.rows import ReviewRows, rows_of

FIRST_SHARE = 32

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Job:
    request: ScoringRequest
    versions: Mapping[str, str]
    rows: ReviewRows | None = None
    is_foreign: bool = False


class ScoringPool:
    """Reviews wait in one queue, from which each process takes a share when it is free.

    Shares shrink as the queue does, so that all processes finish together. A process is started only when
    there is work for it, or by `warm`.

    The models for other languages double a process's memory. So reviews that are not in English are passed
    on to the first process, and another takes them too only once they have piled up.
    """

    def __init__(self, settings: Settings) -> None:
        self.failure: Exception | None = None
        """Why no more can be scored."""
        self.sizing = size_for(settings)
        self._processes = [_process(settings, self.sizing.threads, gpu) for gpu in self.sizing.gpus]
        self._settings = settings
        self._changed = threading.Condition()
        self._queue: deque[_Job] = deque()
        self._foreign: deque[_Job] = deque()
        self._wanted: frozenset[str] | None = frozenset()
        self._started = 0
        self._ready = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def size(self) -> int:
        return len(self._processes)

    def warm(self, processes: int) -> None:
        """Begin to start some processes and to set up every analyzer, without waiting."""
        with self._changed:
            self._wanted = None
            self._start(processes)

    def wait_until_warm(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.failure or self._ready == self._started)
        self._raise_any_failure()

    def score(self, requests: Sequence[ScoringRequest], versions: Mapping[str, str]) -> list[ReviewRows]:
        """Each review's rows, with its missing results at these versions. Any thread may call it."""
        jobs = [_Job(request, versions) for request in requests]
        waiting = [job for job in jobs if job.request.missing]

        with self._changed:
            if self._wanted is not None:
                self._wanted = self._wanted.union(*{request.missing for request in requests})
            self._queue.extend(waiting)
            self._start(ceil(len(self._queue) / self.sizing.reviews_worth_a_process))
            self._changed.notify_all()
            self._changed.wait_for(lambda: self.failure or all(each.rows for each in reversed(waiting)))

        self._raise_any_failure()
        return [job.rows or _unscored(job.request) for job in jobs]

    def close(self) -> None:
        self._fail(StoppedError())
        for process in self._processes:
            process.close()

    def _start(self, processes: int) -> None:
        while self._started < min(processes, self.size) and not self.failure:
            threading.Thread(target=self._serve, args=(self._started,), daemon=True).start()
            self._started += 1

    def _serve(self, number: int) -> None:
        process = self._processes[number]
        english_only = number > 0 and not self.sizing.gpus[number]  # A GPU is wasted on small shares.
        try:
            process.set_up(self._wanted)
            with self._changed:
                self._ready += 1
                self._changed.notify_all()

            most = FIRST_SHARE
            while jobs := self._take(most, english_only=english_only):
                english_only = english_only and not jobs[0].is_foreign
                rate = self._score_jobs(process, jobs, english_only=english_only)
                # As many as take a tenth of the time allowed, so that a slow analyzer is not thought hung.
                affordable = int(rate * self._settings.analyzer_timeout / 10)
                most = max(1, min(affordable, self._settings.batch_size))
        except Exception as error:
            self._fail(error)

    def _take(self, most: int, *, english_only: bool) -> list[_Job]:
        left_to_others = self.sizing.reviews_worth_a_process if english_only else 0

        def next_queue() -> deque[_Job]:
            return self._foreign if len(self._foreign) > left_to_others else self._queue

        with self._changed:
            self._changed.wait_for(lambda: self.failure or next_queue())
            queue = next_queue()
            share = max(self.sizing.smallest_share, len(queue) // (2 * self._started - 1))
            count = 0 if self.failure else min(most, share, len(queue))
            return [queue.popleft() for _ in range(count)]

    def _score_jobs(self, process: ScoringProcess, jobs: Sequence[_Job], *, english_only: bool) -> float:
        """Score the jobs or pass them on, and give the reviews that were scored in a second."""
        self._set_up(process, jobs[0].versions)
        began = time.monotonic()
        try:
            scored = process.score([job.request for job in jobs], english_only=english_only)
        except CrashError as crash:
            log.warning("%s stopped. %s Trying each review alone.", crash.analyzer or "A process", crash)
            scored = {n: self._score_alone(process, job.request, job.versions) for n, job in enumerate(jobs)}

        with self._changed:
            for place, job in enumerate(jobs):
                if place in scored:
                    job.rows = scored[place]
                else:
                    job.is_foreign = True
                    self._foreign.append(job)
            self._changed.notify_all()
        return len(scored) / max(time.monotonic() - began, 1e-6)

    def _score_alone(
        self, process: ScoringProcess, request: ScoringRequest, versions: Mapping[str, str]
    ) -> ReviewRows:
        """If the review crashes an analyzer, that one has failed, and the others run without it."""
        crashes: Counter[str | None] = Counter()
        while True:
            self._set_up(process, versions)
            try:
                return process.score([request])[0]
            except CrashError as error:
                crash = error
                crashes[crash.analyzer] += 1
                if crashes[crash.analyzer] >= crash.crashes_to_confirm:
                    break

        culprits = [crash.analyzer] if crash.analyzer else request.missing
        failed = {name: Result(versions[name], "failed", f"{name} failed. {crash}") for name in culprits}
        rest = request._replace(missing=request.missing.difference(failed), failed=request.failed | failed)
        return self._score_alone(process, rest, versions) if rest.missing else _unscored(rest)

    def _set_up(self, process: ScoringProcess, versions: Mapping[str, str]) -> None:
        process.set_up(self._wanted)
        if process.versions != versions:
            changed = sorted({name for name, _ in process.versions.items() ^ versions.items()})
            raise ReviewmillError(
                f"The version of {', '.join(changed)} is not what it was when this command started. "
                "Run the command again. A version must be the same in every process."
            )

    def _fail(self, error: Exception) -> None:
        with self._changed:
            self.failure = self.failure or error
            self._changed.notify_all()

    def _raise_any_failure(self) -> None:
        if self.failure:
            raise self.failure


def _unscored(request: ScoringRequest) -> ReviewRows:
    """The rows of a review that has no analyzer left to run."""
    return rows_of(request.stored, request.failed, request.demand)


def _process(settings: Settings, threads: int, gpu: str | None) -> ScoringProcess:
    own = settings.model_copy(update={"threads": threads, "device": settings.device if gpu else "cpu"})
    environment = dict.fromkeys(_THREAD_VARIABLES, str(threads))
    return ScoringProcess(own, environment | ({"CUDA_VISIBLE_DEVICES": gpu} if gpu else {}))
