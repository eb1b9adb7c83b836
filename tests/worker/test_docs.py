"""The commands and queries in the docs run, and the docs name every column."""

import re
import shlex
import shutil
from pathlib import Path

import sqlalchemy as sa

from reviewmill.worker.store.views import main_views

ROOT = Path(__file__).parents[2]


def blocks(page: str, language: str) -> list[str]:
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_production_commands_run(cluster):
    shutil.copy(ROOT / "examples" / "reviews.csv", cluster.folder)

    for line in "".join(blocks("production.md", "sh")).splitlines():
        _, *arguments = shlex.split(line)
        if arguments[-1] == "&":
            cluster.start(*arguments[:-1])
        else:
            cluster.run(*arguments)

    assert cluster.rows("SELECT * FROM review_sentiment") == []


def test_the_reference_names_every_column_and_its_queries_run(ledger):
    sections = dict(
        re.findall(r"^## (\w+)\n(.*?)(?=^## |\Z)", (ROOT / "docs" / "sql.md").read_text(), re.S | re.M)
    )

    with ledger.database.read_only() as connection:
        for view in main_views(ledger.database.dialect):
            for column in sa.inspect(connection).get_columns(view):
                assert f"`{column['name']}`" in sections[view]
        for query in blocks("sql.md", "sql"):
            connection.exec_driver_sql(query)
