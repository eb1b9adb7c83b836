"""Writing to the terminal: results to stdout, progress to stderr, and users' text as plain text."""

import re

from rich.console import Console

results = Console(markup=False, emoji=False, highlight=False)
progress = Console(markup=False, emoji=False, highlight=False, stderr=True)

_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with a space for each character that would steer a terminal, so that offsets still hold."""
    return _CONTROL_CODES.sub(" ", text)
