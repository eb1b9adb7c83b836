"""The Python API: the results of `reviewmill run`, with no database."""

from reviewmill.api.results import FindingRow, Mention, Result, Results, Statement
from reviewmill.api.scoring import analyze, score

__all__ = ["FindingRow", "Mention", "Result", "Results", "Statement", "analyze", "score"]
