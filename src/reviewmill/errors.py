"""The errors that a user can put right, and the exit statuses of the commands."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum


class ExitStatus(IntEnum):
    DONE = 0
    REFUSED = 1
    WRONG_USAGE = 2
    DONE_WITH_PROBLEMS = 3
    GOT_WORSE = 4


class ReviewmillError(Exception):
    """A problem whose message gives the cause and the remedy. Commands show it with no traceback."""


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ReviewmillError(
            f"{purpose} needs {error.name}, which is not installed. "
            f"In the reviewmill checkout, run: pip install '.[{extra}]'"
        ) from error
