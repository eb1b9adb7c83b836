"""An analysis in the form that is stored, which is also the form that passes between processes."""

from itertools import zip_longest
from typing import NamedTuple

import orjson

from reviewmill.contract import Finding
from reviewmill.pipeline import Analysis, Status


class Result(NamedTuple):
    version: str
    status: Status
    error: str | None = None
    findings: str = "[]"
    vectors: tuple[bytes | None, ...] = ()
    """Of a fresh result's findings, if any has one. They are stored with the statements alone."""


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
            *(() if finding.field == "text" else (finding.field,)),
        )
        for finding in analysis.findings
    ]
    vectors = tuple(finding.vector for finding in analysis.findings)
    stored = orjson.dumps(findings).decode()
    return Result(version, analysis.status, analysis.error, stored, vectors if any(vectors) else ())


def unpack(result: Result) -> Analysis:
    findings = [
        Finding(
            label,
            value,
            confidence,
            None if start is None else (start, end),
            data and orjson.loads(data),
            field[0] if field else "text",
            vector,
        )
        for (label, value, confidence, start, end, data, *field), vector in zip_longest(
            orjson.loads(result.findings), result.vectors
        )
    ]
    return Analysis(result.status, findings, result.error)
