from contextlib import closing

import pytest

from tests.worker.ledger import Ledger
from tests.worker.sites import Site


@pytest.fixture
def site(tmp_path, db):
    """Once on each database."""
    with closing(Site(tmp_path, db)) as site:
        yield site


@pytest.fixture
def laptop(tmp_path):
    with closing(Site(tmp_path, str(tmp_path / "reviews.db"))) as site:
        yield site


@pytest.fixture
def cluster(tmp_path, postgres_url, redis_server):
    (folder := tmp_path / "cluster").mkdir()
    with closing(Site(folder, postgres_url)) as site:
        site.environment["REVIEWMILL_BROKER"] = redis_server.url
        yield site


@pytest.fixture
def ledger(tmp_path, db):
    with closing(Ledger(tmp_path, db)) as ledger:
        yield ledger


@pytest.fixture
def laptop_ledger(tmp_path):
    with closing(Ledger(tmp_path, str(tmp_path / "reviews.db"))) as ledger:
        yield ledger
