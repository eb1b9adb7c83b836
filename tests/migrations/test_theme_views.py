import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from reviewmill.errors import ReviewmillError
from reviewmill.worker.store.database import open_database


def test_an_upgrade_does_not_replace_the_users_own_view_of_themes(tmp_path):
    db = shutil.copy(Path(__file__).with_name("release-0.1.db"), tmp_path)
    with closing(sqlite3.connect(db)) as connection:
        connection.execute("CREATE VIEW themes AS SELECT 1 AS mine")

        with pytest.raises(ReviewmillError, match="its own themes"):
            open_database(db)
        assert connection.execute("SELECT mine FROM themes").fetchall() == [(1,)]
