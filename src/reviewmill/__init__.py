"""reviewmill turns customer reviews into stars and per-aspect sentiment."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from reviewmill.contract import Analyzer, Batch, Finding, Review, Skipped, hookimpl
from reviewmill.errors import ReviewmillError

if TYPE_CHECKING:
    from reviewmill.api import FindingRow, Mention, Result, Results, Statement, analyze

# onnxruntime reads this as it is imported, and every module of ours is imported after this one.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = [
    "Analyzer",
    "Batch",
    "Finding",
    "FindingRow",
    "Mention",
    "Result",
    "Results",
    "Review",
    "ReviewmillError",
    "Skipped",
    "Statement",
    "analyze",
    "hookimpl",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """The Python API is imported at first use, because plugins and commands import this module too."""
        if name in __all__:
            return getattr(import_module("reviewmill.api"), name)
        raise AttributeError(f"module 'reviewmill' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
