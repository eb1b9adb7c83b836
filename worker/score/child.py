"""The scoring process. It knows nothing of SQL or Redis."""

import faulthandler
import gc
import os
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any

from reviewmill.errors import ReviewmillError
from reviewmill.interpreter import tuned_interpreter
from reviewmill.pipeline import Analysis, Pipeline, load_pipeline
from reviewmill.settings import Settings
from reviewmill.worker.score import messages
from reviewmill.worker.score.messages import ScoringRequest
from reviewmill.worker.store.results import pack, unpack
from reviewmill.worker.store.rows import ReviewRows, rows_of

_NOT_REQUESTED = Analysis("scored")


@tuned_interpreter()
def main() -> None:
    inbox_pipe, replies_pipe = _take_pipes()
    _volunteer_for_oom_killer()

    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(inbox_pipe, inbox), daemon=True).start()
    reply = partial(messages.send, replies_pipe)

    try:
        _serve(inbox.get(), inbox, reply)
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


def _listen(pipe: IO[bytes], inbox: SimpleQueue[Any]) -> None:
    for message in messages.receive(pipe):
        inbox.put(message)
    os._exit(0)  # The supervisor has gone, perhaps by kill -9.


def _serve(settings: Settings, inbox: SimpleQueue[Any], reply: Callable[[object], None]) -> None:
    pipeline = load_pipeline(settings)
    language_stage = _language_stage(pipeline, settings)
    unseen = os.open(os.devnull, os.O_WRONLY)

    def starting(seconds: float, analyzer: str) -> None:
        # If the supervisor has been killed, nothing else can end a loop that holds the interpreter's lock.
        faulthandler.dump_traceback_later(60 + 2 * seconds, file=unseen, exit=True)
        reply(messages.Starting(analyzer))

    while True:
        match inbox.get():
            case messages.SetUp(names):
                pipeline.setup([name for name in pipeline.versions if names is None or name in names])
                gc.freeze()  # No collection need look at the modules and models again.
                reply(messages.Ready(pipeline.versions))
            case messages.Score(requests, seconds, english_only):
                first = language_stage if english_only else None
                rows = _score(pipeline, requests, partial(starting, seconds), first)
                faulthandler.cancel_dump_traceback_later()
                reply(messages.Scored(rows))


def _language_stage(pipeline: Pipeline, settings: Settings) -> Pipeline | None:
    """The `language` analyzer by itself, if there is one that can run before all others."""
    if pipeline.inputs.get("language") != ():
        return None
    return Pipeline([pipeline.analyzers["language"]], pipeline.versions, settings)


def _score(
    pipeline: Pipeline,
    requests: Sequence[ScoringRequest],
    starting: Callable[[str], None],
    language_stage: Pipeline | None = None,
) -> dict[int, ReviewRows]:
    """The rows by each request's place. With a `language_stage`, reviews that it finds foreign are left."""
    reviews = [request.stored.review for request in requests]
    known = [_known(pipeline, request) for request in requests]
    places: Sequence[int] = range(len(requests))
    if language_stage:
        known = language_stage.run(reviews, known, starting)
        places = [n for n in places if all(each.label == "en" for each in known[n]["language"].findings)]

    analyses = pipeline.stream([reviews[n] for n in places], [known[n] for n in places], starting)
    return {n: _rows(pipeline, requests[n], made) for n, made in zip(places, analyses, strict=True)}


def _rows(pipeline: Pipeline, request: ScoringRequest, made: Mapping[str, Analysis]) -> ReviewRows:
    fresh = {name: pack(made[name], pipeline.versions[name]) for name in request.missing}
    found = {name: made[name].findings for name in request.missing}
    return rows_of(request.stored, request.failed | fresh, request.demand, found)


def _known(pipeline: Pipeline, request: ScoringRequest) -> dict[str, Analysis]:
    """An analysis for each analyzer that is not to run. Only those that another reads are real."""
    if not (others := pipeline.versions.keys() - request.missing):
        return {}
    results = {name: request.stored.results[name] for name in request.usable} | request.failed
    read = {name for analyzer in request.missing for name in pipeline.inputs[analyzer]} & results.keys()
    return {name: unpack(results[name]) if name in read else _NOT_REQUESTED for name in others}


if __name__ == "__main__":
    main()
