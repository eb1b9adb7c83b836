"""A long command's process: where its log goes, and how it is stopped."""

import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from reviewmill.cli.terminal import LogToTerminal
from reviewmill.errors import ReviewmillError
from reviewmill.interpreter import tuned_interpreter

_ours = logging.getLogger("reviewmill")


@contextmanager
def session() -> Iterator[None]:
    """Show warnings, and make SIGTERM and Ctrl-C the same orderly stop."""
    handler = LogToTerminal()
    _ours.addHandler(handler)
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tuned_interpreter():
            yield
    except KeyboardInterrupt:
        raise ReviewmillError("Stopped. Nothing is lost: run the same command again to go on.") from None
    finally:
        signal.signal(signal.SIGTERM, earlier)
        _ours.removeHandler(handler)


def log_with_times() -> None:
    """For a worker: a line for each batch, and Celery's own warnings."""
    _ours.handlers.clear()
    _ours.setLevel(logging.INFO)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
