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
from reviewmill.worker.results import Result, Results
from reviewmill.worker.scorers.layout import lay_out
from reviewmill.worker.scorers.messages import Question
from reviewmill.worker.scorers.scorer import CrashError, Scorer, StoppedError

SMALLEST_SHARE = 8
FIRST_SHARE = 32
REVIEWS_WORTH_A_PROCESS = 64

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Ticket:
    question: Question
    versions: Mapping[str, str]
    answer: Results | None = None


class ScorerPool:
    """Reviews wait in one queue, from which each process takes a share when it is free.

    Shares shrink as the queue does, so that all processes finish together. A process is started only when
    there is work for it, or by `warm`.
    """

    def __init__(self, settings: Settings) -> None:
        self.failure: Exception | None = None
        """Why no more can be scored."""
        self._scorers = lay_out(settings)
        self._settings = settings
        self._changed = threading.Condition()
        self._queue: deque[_Ticket] = deque()
        self._wanted: frozenset[str] | None = frozenset()
        self._started = 0
        self._ready = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def size(self) -> int:
        return len(self._scorers)

    def warm(self, processes: int) -> None:
        """Begin to start some processes and to set up every analyzer, without waiting."""
        with self._changed:
            self._wanted = None
            self._start(processes)

    def wait_until_warm(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.failure or self._ready == self._started)
        self._raise_any_failure()

    def score(self, questions: Sequence[Question], versions: Mapping[str, str]) -> list[Results]:
        """The missing results of each review, which must be of these versions. Any thread may call it."""
        tickets = [_Ticket(question, versions, None if question.missing else {}) for question in questions]
        waiting = [ticket for ticket in tickets if ticket.answer is None]

        with self._changed:
            if self._wanted is not None:
                self._wanted = self._wanted.union(*(question.missing for question in questions))
            self._queue.extend(waiting)
            self._start(ceil(len(self._queue) / REVIEWS_WORTH_A_PROCESS))
            self._changed.notify_all()
            self._changed.wait_for(lambda: self.failure or all(each.answer for each in reversed(waiting)))

        self._raise_any_failure()
        return [ticket.answer or {} for ticket in tickets]

    def close(self) -> None:
        self._fail(StoppedError())
        for scorer in self._scorers:
            scorer.close()

    def _start(self, processes: int) -> None:
        while self._started < min(processes, self.size) and not self.failure:
            threading.Thread(target=self._serve, args=(self._scorers[self._started],), daemon=True).start()
            self._started += 1

    def _serve(self, scorer: Scorer) -> None:
        try:
            scorer.set_up(self._wanted)
            with self._changed:
                self._ready += 1
                self._changed.notify_all()

            most = FIRST_SHARE
            while tickets := self._take(most):
                seconds = self._answer(scorer, tickets)
                # As many as take a tenth of the time allowed, so that a slow analyzer is not thought hung.
                affordable = int(len(tickets) * self._settings.analyzer_timeout / 10 / max(seconds, 1e-6))
                most = max(1, min(affordable, self._settings.batch_size))
        except Exception as error:
            self._fail(error)

    def _take(self, most: int) -> list[_Ticket]:
        with self._changed:
            self._changed.wait_for(lambda: self.failure or self._queue)
            share = max(SMALLEST_SHARE, len(self._queue) // (2 * self._started - 1))
            count = 0 if self.failure else min(most, share, len(self._queue))
            return [self._queue.popleft() for _ in range(count)]

    def _answer(self, scorer: Scorer, tickets: Sequence[_Ticket]) -> float:
        """Answer the tickets, and give the seconds that the analyzers took."""
        self._set_up(scorer, tickets[0].versions)
        began = time.monotonic()
        try:
            answers = scorer.score([ticket.question for ticket in tickets])
        except CrashError as crash:
            log.warning("%s stopped. %s Trying each review alone.", crash.analyzer or "A process", crash)
            answers = [self._alone(scorer, ticket.question, ticket.versions) for ticket in tickets]

        with self._changed:
            for ticket, answer in zip(tickets, answers, strict=True):
                ticket.answer = answer
            self._changed.notify_all()
        return time.monotonic() - began

    def _alone(self, scorer: Scorer, question: Question, versions: Mapping[str, str]) -> Results:
        """If the review crashes an analyzer, that one has failed, and the others run without it."""
        crashes: Counter[str | None] = Counter()
        while True:
            self._set_up(scorer, versions)
            try:
                return scorer.score([question])[0]
            except CrashError as error:
                crash = error
                crashes[crash.analyzer] += 1
                if crashes[crash.analyzer] >= crash.repeats_to_be_sure:
                    break

        culprits = [crash.analyzer] if crash.analyzer else question.missing
        failed = {name: Result(versions[name], "failed", f"{name} failed. {crash}") for name in culprits}
        rest = Question(question.review, question.missing.difference(failed), question.known | failed)
        return failed | (self._alone(scorer, rest, versions) if rest.missing else {})

    def _set_up(self, scorer: Scorer, versions: Mapping[str, str]) -> None:
        scorer.set_up(self._wanted)
        if scorer.versions != versions:
            changed = sorted({name for name, _ in scorer.versions.items() ^ versions.items()})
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
