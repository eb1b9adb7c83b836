"""The scoring process. It knows nothing of SQL or Redis."""

import faulthandler
import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any

from reviewmill.errors import ReviewmillError
from reviewmill.pipeline import Analysis, Pipeline, load_pipeline
from reviewmill.settings import Settings
from reviewmill.worker.results import Results, pack, unpack
from reviewmill.worker.scorers import messages
from reviewmill.worker.scorers.messages import Question

_NOT_ASKED = Analysis("scored")


def main() -> None:
    requests_pipe, replies_pipe = _take_pipes()
    _volunteer_for_oom_killer()

    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests_pipe, requests), daemon=True).start()
    reply = partial(messages.send, replies_pipe)

    try:
        _serve(requests.get(), requests, reply)
    except ReviewmillError as error:
        reply(messages.Refused(str(error)))
    except MemoryError:
        reply(messages.OutOfMemory())
    except SystemExit as error:  # Its message would be printed, and could quote a review.
        os._exit(error.code if isinstance(error.code, int) else 1)
    except BrokenPipeError:
        os._exit(0)


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Move the pipes out of the way of an analyzer that prints, or reads its standard input."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return pipes


def _volunteer_for_oom_killer() -> None:
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def _listen(pipe: IO[bytes], requests: SimpleQueue[Any]) -> None:
    for request in messages.receive(pipe):
        requests.put(request)
    os._exit(0)  # The supervisor has gone, perhaps by kill -9.


def _serve(settings: Settings, requests: SimpleQueue[Any], reply: Callable[[object], None]) -> None:
    pipeline = load_pipeline(settings)
    unseen = os.open(os.devnull, os.O_WRONLY)

    def starting(seconds: float, analyzer: str) -> None:
        # If the supervisor has been killed, nothing else can end a loop that holds the interpreter's lock.
        faulthandler.dump_traceback_later(60 + 2 * seconds, file=unseen, exit=True)
        reply(messages.Starting(analyzer))

    while True:
        match requests.get():
            case messages.SetUp(names):
                pipeline.setup([name for name in pipeline.versions if names is None or name in names])
                reply(messages.Ready(pipeline.versions))
            case messages.Score(questions, seconds):
                results = _answer(pipeline, questions, partial(starting, seconds))
                faulthandler.cancel_dump_traceback_later()
                reply(messages.Scored(results))


def _answer(
    pipeline: Pipeline, questions: Sequence[Question], starting: Callable[[str], None]
) -> list[Results]:
    known = [
        {
            name: unpack(question.known[name]) if name in question.known else _NOT_ASKED
            for name in pipeline.versions
            if name not in question.missing
        }
        for question in questions
    ]
    analyses = pipeline.run([question.review for question in questions], known, starting)
    return [
        {name: pack(found[name], pipeline.versions[name]) for name in question.missing}
        for question, found in zip(questions, analyses, strict=True)
    ]


if __name__ == "__main__":
    main()
