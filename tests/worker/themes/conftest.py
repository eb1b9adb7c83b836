import json
from collections import defaultdict
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from reviewmill.pipeline import Pipeline
from reviewmill.worker.store import analyses, batches, loads
from reviewmill.worker.store.results import pack
from reviewmill.worker.themes.updating import ThemeUpdater
from tests.worker.ledger import Ledger
from tests.worker.results import write_results
from tests.worker.sites import BUILT_INS
from tests.worker.themes import keywords


class Shop(Ledger):
    """Loads and scores within the test's own process. Its commands use the same analyzer."""

    def __init__(self, folder: Path, db: str) -> None:
        super().__init__(folder, db)
        self.environment["REVIEWMILL_PLUGIN"] = json.dumps([keywords.__file__])
        self.environment["REVIEWMILL_DISABLE"] = json.dumps(sorted(set(BUILT_INS) - {"statements"}))
        self._numbers = count()
        self.use(keywords.Keywords())

    def use(self, analyzer) -> None:
        self.pipeline = Pipeline([analyzer], {"statements": analyzer.version})
        self.updater = ThemeUpdater(self.database, self.pipeline)

    def saying(self, **counts: int) -> dict[str, str]:
        """So many new reviews with each keyword, by ids that begin with it."""
        return {
            f"{keyword}-{number}": f"It has a {keyword}. Order {number}."
            for keyword, reviews in counts.items()
            for number in (next(self._numbers) for _ in range(reviews))
        }

    def store(self, reviews: dict[str, str]):
        rows = [{"review_id": review_id, "text": text} for review_id, text in reviews.items()]
        return self.load(rows, versions=self.pipeline.versions, batch_size=500)

    def night(self, **counts: int) -> None:
        self.store(self.saying(**counts))
        self.finish()

    def rescore(self) -> None:
        with self.database.transaction() as connection:
            load = loads.begin(connection, self.pipeline.versions)
            batches.add(connection, load.id, self.column("SELECT review_key FROM review_sentiment"), 500)
            loads.mark_loaded(connection, load.id)
        self.finish()

    def finish(self) -> None:
        self.score()
        self.updater.update()

    def score(self) -> None:
        versions, space = self.pipeline.versions, self.updater.model.space
        while lease := self.claim():
            with self.database.transaction() as connection:
                stored = analyses.read_reviews(connection, lease.review_keys)
                found = self.pipeline.run([each.review for each in stored])
                fresh = [{name: pack(each[name], versions[name]) for name in each} for each in found]
                statuses = write_results(connection, stored, fresh, versions, lease.load_id, space)
                batches.finish(connection, lease, statuses)

    def sizes(self) -> dict[str, int]:
        return dict(self.rows("SELECT name, reviews FROM themes"))

    def ids(self) -> dict[str, int]:
        return dict(self.rows("SELECT name, theme_id FROM themes"))

    def keywords(self) -> dict[str, set[str]]:
        """Those of the reviews in each theme."""
        found = defaultdict(set)
        for theme, review_id in self.rows(
            "SELECT theme, review_id FROM review_statements WHERE theme_id > 0"
        ):
            found[theme].add(review_id.partition("-")[0])
        return found


@pytest.fixture
def shop(tmp_path, db):
    """Once on each database."""
    with closing(Shop(tmp_path, db)) as shop:
        yield shop


@pytest.fixture
def twin(tmp_path):
    """Another, on SQLite."""
    (folder := tmp_path / "twin").mkdir()
    with closing(Shop(folder, str(folder / "twin.db"))) as shop:
        yield shop
