"""Failed reviews and rejected rows, grouped by their cause."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from reviewmill.worker.store import schema

_RAISED = re.compile(r"(\S+ failed\. \w+): .*?( \([^()]+, line \d+\))?\.", re.DOTALL)
_PARTICULARS = re.compile(
    r"""(?<=It gave ).*(?= in place of| for a review)|(?<!\w)(['"]).*\1(?!\w)|\(\d+, \d+\)"""
)


@dataclass
class Cause:
    cause: str
    """It quotes no review, and so may go in a log."""
    count: int
    example: str


def of_failures(connection: sa.Connection) -> list[Cause]:
    query = """
        SELECT error, count(DISTINCT review_key), min(review_id) FROM failed_analyses GROUP BY error
    """
    rows = connection.execute(sa.text(query))
    return _by_cause(
        Cause(_cause(error), count, f"review {review_id}: {error}") for error, count, review_id in rows
    )


def of_rejects(connection: sa.Connection, load_ids: Collection[int]) -> list[Cause]:
    rejected = schema.rejects.c
    query = (
        sa.select(rejected.reason, sa.func.count(), schema.loads.c.file, sa.func.min(rejected.line))
        .join_from(schema.rejects, schema.loads, schema.loads.c.id == rejected.load_id)
        .where(rejected.load_id.in_(load_ids))
        .group_by(rejected.reason, schema.loads.c.file)
    )
    rows = connection.execute(query)
    return _by_cause(
        Cause(_cause(reason), count, f"{file}, line {line}") for reason, count, file, line in rows
    )


def _cause(error: str) -> str:
    """The error without what varies from one review to the next."""
    if raised := _RAISED.fullmatch(error):
        return f"{raised[1]}{raised[2] or ''}."
    return _PARTICULARS.sub("…", error)


def _by_cause(groups: Iterable[Cause]) -> list[Cause]:
    merged: dict[str, Cause] = {}
    for group in groups:
        merged.setdefault(group.cause, Cause(group.cause, 0, group.example)).count += group.count
    return sorted(merged.values(), key=lambda group: (-group.count, group.cause))
