"""Stores results that were made without a scoring process."""

from collections import Counter
from collections.abc import Sequence

import sqlalchemy as sa

from reviewmill.worker.store.analyses import Versions, write_rows
from reviewmill.worker.store.results import Results
from reviewmill.worker.store.rows import Demand, StoredReview, rows_of


def write_results(
    connection: sa.Connection,
    read: Sequence[StoredReview],
    fresh: Sequence[Results],
    asked: Versions,
    load_id: int = 0,
    space: int | None = None,
) -> Counter[str] | None:
    demand = Demand(asked, load_id, space)
    rows = [rows_of(stored, results, demand) for stored, results in zip(read, fresh, strict=True)]
    return write_rows(connection, read, rows, demand)
