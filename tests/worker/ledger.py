"""The store, driven from within the test's own process."""

import csv
from collections.abc import Sequence
from pathlib import Path

from reviewmill.contract import Finding
from reviewmill.dumps import open_dumps
from reviewmill.pipeline import Analysis
from reviewmill.settings.worker import WorkerSettings
from reviewmill.worker.load.loader import load_dump
from reviewmill.worker.store import analyses, batches, loads
from reviewmill.worker.store.batches import Lease
from reviewmill.worker.store.loads import Load
from reviewmill.worker.store.results import pack
from tests.worker.sites import Site

VERSIONS = {"ate": "1"}


def rows_numbered(count: int, text: str = "Review") -> list[dict]:
    return [{"review_id": str(number), "text": f"{text} {number}"} for number in range(1, count + 1)]


class Ledger(Site):
    def __init__(self, folder: Path, db: str) -> None:
        super().__init__(folder, db)
        self.database.prepare()

    def load(self, rows: Sequence[dict], **options) -> Load:
        path = self.folder / "dump.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        return self.load_file(path, **options)

    def load_file(self, path: Path, *, source="default", versions=VERSIONS, batch_size=10, **options) -> Load:
        [dump] = open_dumps([path])
        settings = WorkerSettings(source=source, batch_size=batch_size)
        return load_dump(self.database, dump, settings, versions, **options)

    def claim(self, seconds: float = 60, held: Sequence[Lease] = ()) -> Lease | None:
        load_ids = [load.id for load in self.database.read(loads.find)]
        return self.database.write(batches.claim, load_ids, "test", seconds, held)

    def score(self) -> int:
        """Finish every batch, taking each review's first character for a term. Give the reviews scored."""
        scored = 0
        result = pack(Analysis("scored", [Finding(span=(0, 1))]), VERSIONS["ate"])
        while lease := self.claim():
            with self.database.transaction() as connection:
                stored = analyses.read_reviews(connection, lease.review_keys)
                statuses = analyses.write_results(
                    connection, stored, [{"ate": result}] * len(stored), VERSIONS
                )
                batches.finish(connection, lease, statuses)
            scored += len(stored)
        return scored

    def texts(self) -> dict[str, str]:
        return dict(self.rows("SELECT review_id, text FROM review_sentiment"))
