"""The SQL of docs/bi.md, run as its reader would."""

import re
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from reviewmill.worker.store import upgrade
from tests.worker.sites import Site

PAGE = (Path(__file__).parents[3] / "docs" / "bi.md").read_text(encoding="utf-8")


def test_the_roles_read_every_granted_view_write_nothing_of_ours_and_outlast_an_upgrade(
    tmp_path, postgres_url
):
    readers, dbt, model = re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)
    compiled = re.sub(r"\{\{ source\('reviewmill', '(\w+)'\) }}", r"public.\1", model)
    views = re.findall(r"\w+", re.search(r"GRANT SELECT ON (.*?) TO", readers, re.DOTALL)[1])

    def run_as(user, statement):
        with psycopg.connect(postgres_url, user=user) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    with closing(Site(tmp_path, postgres_url)) as site:
        del site.environment["REVIEWMILL_PLUGIN"], site.environment["REVIEWMILL_DISABLE"]
        site.run("run", site.dump({"a": "The lid leaks everywhere."}))
        run_as("reviewmill", readers + dbt)
        run_as("dbt", f"CREATE VIEW analytics.monthly_problems AS {compiled}")
        site.database.write(upgrade.upgrade)

    assert run_as("dbt", "SELECT reviews FROM analytics.monthly_problems") == [(1,)]
    assert run_as("dashboards", "SELECT review_id FROM review_sentiment") == [("a",)]
    for view in views:
        run_as("dashboards", f"SELECT * FROM {view}")
    for forbidden in ("SELECT * FROM mill_texts", "SELECT * FROM rejected_rows", "DELETE FROM mill_reviews"):
        for user in ("dashboards", "dbt"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                run_as(user, forbidden)
