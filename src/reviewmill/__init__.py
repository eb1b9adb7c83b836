"""reviewmill turns customer reviews into stars and per-aspect sentiment."""

import os

from reviewmill.contract import Analyzer, Batch, Finding, Review, Skipped, hookimpl
from reviewmill.errors import ReviewmillError

# onnxruntime reads this as it is imported, and every module of ours is imported after this one.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = ["Analyzer", "Batch", "Finding", "Review", "ReviewmillError", "Skipped", "hookimpl"]
