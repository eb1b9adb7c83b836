import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from reviewmill.plugins.aspect_names import aspect_name
from tests.insights.shop import review, week

DOCS = Path(__file__).parents[2] / "docs"
ANSWERS, QUERIES = ((DOCS / page).read_text(encoding="utf-8") for page in ("answers.md", "queries.md"))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def test_every_query_runs_and_finds_something(shop):
    texts = {"The battery is bad. The waiter is bad.": 6, "The battery is good. The zzxqy is okay.": 6}
    rows = week(0, texts) + week(1, texts)
    shop.load([row | {"product_id": "Wireless earbuds", "rating": 5, "country": "NZ"} for row in rows])

    assert len(blocks(QUERIES, "sql")) >= 10
    for sql in blocks(QUERIES, "sql"):
        assert shop.rows(sql), sql


def test_the_commands_and_the_topics_work_as_written(sqlite_shop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("reviewmill.toml").write_text(*blocks(ANSWERS, "toml"))
    sqlite_shop.load([review("The waitress is bad. The battery is bad.", product="Travel mug")])

    for line in "".join(blocks(ANSWERS + QUERIES, "sh")).splitlines():
        if line != "reviewmill rescore":  # It would replace this shop's rules with the real models.
            assert sqlite_shop.run(*shlex.split(line.partition(" > ")[0])[1:]).exit_code == 0, line

    assert [item["topic"] for item in sqlite_shop.json("complaints", "--by", "topic")] == ["staff"]


@pytest.mark.parametrize(("latest", "is_mailed"), [("The lid is bad.", True), ("Fine.", False)])
def test_the_cron_line_speaks_only_when_something_got_worse(sqlite_shop, tmp_path, latest, is_mailed):
    sqlite_shop.load(week(1, {"Fine.": 30}) + week(0, {latest: 30}))
    [line] = blocks(ANSWERS, "cron")
    stand_ins = f'mail() {{ cat; }}; reviewmill() {{ {shlex.quote(sys.executable)} -m reviewmill "$@"; }}; '

    environment = os.environ | {"REVIEWMILL_DB": sqlite_shop.db}
    command = stand_ins + line.split(maxsplit=5)[5]
    outcome = subprocess.run(
        command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True
    )

    assert (outcome.returncode, outcome.stderr) == (0, "")
    assert "**NEW** **bad lid**" in outcome.stdout if is_mailed else not outcome.stdout


def test_the_table_of_aspects_is_true():
    table = ANSWERS.partition("| terms | aspect |\n| --- | --- |\n")[2].partition("\n\n")[0]
    rows = re.findall(r"\| (.+) \| (.+) \|", table)

    assert rows
    for terms, aspect in rows:
        assert set(map(aspect_name, terms.split(", "))) == {aspect}
