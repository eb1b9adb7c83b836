import pytest

from tests.insights.shop import Shop


@pytest.fixture
def shop(tmp_path, db):
    """Once on each database."""
    return Shop(tmp_path, db)


@pytest.fixture
def sqlite_shop(tmp_path):
    return Shop(tmp_path, str(tmp_path / "reviews.db"))
