"""An analysis in the form that is stored, which is also the form that passes between processes."""

from typing import NamedTuple

import orjson

from reviewmill.contract import Finding
from reviewmill.pipeline import Analysis, Status


class Result(NamedTuple):
    version: str
    status: Status
    error: str | None = None
    findings: str = "[]"


Results = dict[str, Result]
"""One review's results, by analyzer."""


def pack(analysis: Analysis, version: str) -> Result:
    # `data` is JSON within JSON, so that SQLite's view gives JSON text even when it is a bare string.
    findings = [
        (
            finding.label,
            finding.value,
            finding.confidence,
            *(finding.span or (None, None)),
            None if finding.data is None else orjson.dumps(finding.data).decode(),
        )
        for finding in analysis.findings
    ]
    return Result(version, analysis.status, analysis.error, orjson.dumps(findings).decode())


def unpack(result: Result) -> Analysis:
    findings = [
        Finding(
            label, value, confidence, None if start is None else (start, end), data and orjson.loads(data)
        )
        for label, value, confidence, start, end, data in orjson.loads(result.findings)
    ]
    return Analysis(result.status, findings, result.error)
