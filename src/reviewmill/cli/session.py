"""A long command's process: where its log goes, and how it is stopped."""

import gc
import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from reviewmill.cli.terminal import LogToTerminal
from reviewmill.errors import ReviewmillError

_ours = logging.getLogger("reviewmill")


@contextmanager
def session() -> Iterator[None]:
    """Show warnings, and make SIGTERM and Ctrl-C the same orderly stop."""
    gc.set_threshold(100_000)  # Loads make millions of tuples and no cycles; the default looks every 700.
    sys.setswitchinterval(0.001)  # Threads that feed the scoring processes must not wait for one that loads.
    handler = LogToTerminal()
    _ours.addHandler(handler)
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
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
