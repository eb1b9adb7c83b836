"""Sets Python's garbage collector and thread switching for work on many reviews."""

import gc
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

OBJECTS_PER_COLLECTION = 100_000
"""Rows and findings come by the million, and make no cycles. By default, every 700 bring a collection."""
SWITCH_SECONDS = 0.001
"""A thread that feeds an encoder needs the interpreter for a moment, and by default may wait 5 ms for it."""


@contextmanager
def tuned_interpreter() -> Iterator[None]:
    """Only what this block changed is put back, so blocks may overlap, and a caller's own tuning stands."""
    with ExitStack() as restore:
        if 0 < (threshold := gc.get_threshold()[0]) < OBJECTS_PER_COLLECTION:
            restore.callback(gc.set_threshold, threshold)
            gc.set_threshold(OBJECTS_PER_COLLECTION)
        if (interval := sys.getswitchinterval()) > SWITCH_SECONDS:
            restore.callback(sys.setswitchinterval, interval)
            sys.setswitchinterval(SWITCH_SECONDS)
        yield
