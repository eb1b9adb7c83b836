"""The store, driven from within the test's own process."""

import csv
import io
import json
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

from typer.testing import CliRunner

from reviewmill.cli import app
from reviewmill.contract import Finding
from reviewmill.errors import ReviewmillError
from reviewmill.pipeline import Analysis
from reviewmill.settings import Settings
from reviewmill.worker.load.intake import Intake
from reviewmill.worker.load.loader import load_dump
from reviewmill.worker.store import analyses, batches, loads
from reviewmill.worker.store.batches import Lease
from reviewmill.worker.store.loads import Load
from reviewmill.worker.store.results import pack
from tests.worker.results import write_results
from tests.worker.sites import Site

VERSIONS = {"ate": "1"}


def rows_numbered(count: int, text: str = "Review") -> list[dict]:
    return [{"review_id": str(number), "text": f"{text} {number}"} for number in range(1, count + 1)]


def as_csv(rows: Sequence[dict]) -> str:
    writer = csv.DictWriter(file := io.StringIO(), list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()


def counts(load: Load) -> tuple[int, int, int]:
    return load.new, load.changed, load.unchanged


class Ledger(Site):
    def __init__(self, folder: Path, db: str) -> None:
        super().__init__(folder, db)
        self.database.prepare()

    def write(self, name: str, content: Sequence[dict] | str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else as_csv(content), encoding="utf-8")
        return path

    def load(self, content: Sequence[dict] | str, name: str = "dump.csv", **options) -> Load:
        return self.load_file(self.write(name, content), **options)

    def load_file(self, path: Path | str, **options) -> Load:
        intake = self.take(path, **options)
        for refusal in intake.refusals.values():
            raise ReviewmillError(refusal)
        [load] = intake.loaded
        return load

    def take(
        self, path, *, versions=VERSIONS, allow_edits=False, on_progress=lambda *_: None, **given
    ) -> Intake:
        """As `run` takes a file, a folder, a URL or, with no path, a query."""
        settings = Settings.model_construct(**{"batch_size": 10, **given})
        options = {"allow_edits": allow_edits, "on_progress": on_progress}

        def load(dump, origin):
            return load_dump(self.database, dump, settings, versions, origin=origin, **options)

        intake = Intake(self.database, settings, (), load, allow_edits=allow_edits)
        if path is None:
            intake.take_query()
        else:
            intake.take(path if "://" in str(path) else str(self.folder / path))
        return intake

    def command(self, *arguments: str, **environment: str) -> str:
        """The output of a command that succeeds, run in this process."""
        with chdir(self.folder):
            result = CliRunner().invoke(
                app, arguments, env=self.environment | environment, catch_exceptions=False
            )
        assert result.exit_code == 0, result.output
        return result.output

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
                statuses = write_results(connection, stored, [{"ate": result}] * len(stored), VERSIONS)
                batches.finish(connection, lease, statuses)
            scored += len(stored)
        return scored

    def texts(self) -> dict[str, str]:
        return dict(self.rows("SELECT review_id, text FROM review_sentiment"))

    def reviews(self) -> dict[str, dict]:
        """What the dumps said of each review, by id, with no blanks."""
        names = ["text", "title", "product_id", "given_stars", "reviewed_at"]
        query = f"SELECT review_id, {', '.join(names[:4])}, CAST(reviewed_at AS text), CAST(extra AS text)"
        return {
            review_id: {name: value for name, value in zip(names, values, strict=True) if value}
            | json.loads(extra)
            for review_id, *values, extra in self.rows(f"{query} FROM review_sentiment")
        }
