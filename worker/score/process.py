"""Supervises one scoring process: starts it, watches its time and memory, and replaces it."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import ceil
from queue import Empty, SimpleQueue
from typing import Any

import psutil

from reviewmill.errors import ReviewmillError
from reviewmill.settings import Settings
from reviewmill.worker.score import messages
from reviewmill.worker.score.messages import ScoringRequest
from reviewmill.worker.store.rows import ReviewRows

# Time is counted in ticks, not by the clock, so that a paused or suspended worker blames no analyzer.
TICK_SECONDS = 0.1
CHARACTERS_PER_TIMEOUT = 100_000  # A longer review is allowed more time.
SETUP_SECONDS = 1800
SETUP_TRIES = 3
MEGABYTE = 2**20


class StoppedError(Exception):
    """The work was called off."""


class CrashError(Exception):
    """The process hung, ran out of memory or died. `analyzer` is the one that was running, if any was."""

    def __init__(self, cause: str, analyzer: str | None, *, may_be_transient: bool = False) -> None:
        super().__init__(cause)
        self.analyzer = analyzer
        # Anyone may kill a process, and a crash before any analyzer began says little about the review.
        self.crashes_to_confirm = 3 if analyzer is None else 2 if may_be_transient else 1


class ScoringProcess:
    """One thread uses it, and any may close it."""

    def __init__(self, settings: Settings, environment: Mapping[str, str]) -> None:
        self.versions: dict[str, str] = {}
        self._settings = settings
        self._environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **environment}
        self._process: subprocess.Popen[bytes] | None = None
        self._replies: SimpleQueue[Any] = SimpleQueue()
        self._ready: set[str] = set()
        self._memory_at_rest = 0
        self._closed = False

    def set_up(self, names: frozenset[str] | None) -> None:
        """Have a living process in which these analyzers, or all, are set up."""
        for tries_left in reversed(range(SETUP_TRIES)):
            if self._process is None or self._process.poll() is not None:
                self._start()
            elif self._ready >= (self.versions.keys() if names is None else names):
                return

            try:
                self.versions = self._call(messages.SetUp(names), SETUP_SECONDS, memory=None).versions
            except CrashError as crash:
                if not tries_left:
                    raise ReviewmillError(
                        f"The analyzers could not be set up. {crash} Try them with `reviewmill analyze TEXT`."
                    ) from None
            else:
                self._ready.update(self.versions if names is None else names)
                self._memory_at_rest = self._memory()
                return

    def score(
        self, requests: Sequence[ScoringRequest], *, english_only: bool = False
    ) -> dict[int, ReviewRows]:
        memory = self._memory_at_rest + self._settings.analyzer_memory_mb * MEGABYTE
        longest = max(len(request.stored.text) for request in requests)
        seconds = self._settings.analyzer_timeout * ceil(longest / CHARACTERS_PER_TIMEOUT)
        scored: messages.Scored = self._call(messages.Score(requests, seconds, english_only), seconds, memory)
        return scored.rows

    def close(self) -> None:
        self._closed = True
        self._kill()

    def _start(self) -> None:
        self._ready = set()
        self._replies = SimpleQueue()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "reviewmill.worker.score.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self._environment,
            process_group=0,  # Ctrl-C is for the supervisor to act on.
        )
        threading.Thread(target=_listen, args=(self._process, self._replies), daemon=True).start()
        self._send(self._settings)

    def _send(self, message: object) -> None:
        assert self._process and self._process.stdin  # noqa: PT018
        with suppress(OSError, ValueError):  # Its death is noticed where the reply is awaited.
            messages.send(self._process.stdin, message)

    def _call(self, message: object, seconds: float, memory: int | None) -> Any:
        self._send(message)

        analyzer = None
        while True:
            match reply := self._next_reply(analyzer, seconds, memory):
                case messages.Starting():
                    analyzer = reply.analyzer
                case messages.Refused():
                    raise ReviewmillError(reply.message)
                case messages.OutOfMemory():
                    self._kill()
                    raise CrashError("It ran out of memory (MemoryError).", analyzer)
                case None:
                    raise CrashError(
                        f"Its process {_describe_exit(self._kill())}.", analyzer, may_be_transient=True
                    )
                case _:
                    return reply

    def _next_reply(self, analyzer: str | None, seconds: float, memory: int | None) -> Any:
        """None if the process has died."""
        for _ in range(max(1, round(seconds / TICK_SECONDS))):
            try:
                reply = self._replies.get(timeout=TICK_SECONDS)
            except Empty:
                reply = Empty
            if self._closed:
                self._kill()
                raise StoppedError
            if reply is not Empty:
                return reply

            if memory and self._memory() > memory:
                self._kill()
                limit = self._settings.analyzer_memory_mb
                raise CrashError(f"It took over {limit} MB of memory (analyzer_memory_mb).", analyzer)

        self._kill()
        raise CrashError(f"It timed out after {seconds:g} seconds (analyzer_timeout).", analyzer)

    def _memory(self) -> int:
        with suppress(psutil.Error):
            return int(psutil.Process(self._process.pid).memory_info().rss) if self._process else 0
        return 0

    def _kill(self) -> int:
        """End the process, and any that an analyzer started. Give its exit status."""
        if (process := self._process) is None:
            return 0

        if process.poll() is None:
            with suppress(psutil.Error):
                for helper in psutil.Process(process.pid).children(recursive=True):
                    helper.kill()
            process.kill()
        return process.wait()


def _listen(process: subprocess.Popen[bytes], replies: SimpleQueue[Any]) -> None:
    assert process.stdout
    with suppress(OSError), process:
        try:
            for reply in messages.receive(process.stdout):
                replies.put(reply)
        finally:
            replies.put(None)


def _describe_exit(status: int) -> str:
    return f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
