"""Runs the code and the commands of the plugin tutorial and of the Python API's page."""

import gzip
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from reviewmill import analyze
from reviewmill.cli import app

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def _beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


def output_of(command):
    outcome = CliRunner().invoke(app, shlex.split(command)[1:], catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return outcome.stdout


@pytest.fixture
def tutorial():
    """All the tutorial's code, as one plugin file."""
    Path("tutorial.py").write_text("\n".join(blocks("plugins.md", "python")), "utf-8")
    return runpy.run_path("tutorial.py")


def test_the_first_analyzer_reaches_sql():
    Path("refunds.py").write_text(blocks("plugins.md", "python")[0])
    first_steps, later_steps = blocks("plugins.md", "sh")
    *_, rows = map(output_of, first_steps.splitlines())
    assert "refund" in rows

    Path("reviewmill.toml").write_text(blocks("plugins.md", "toml")[0])
    Path("refunds.py").write_text(blocks("plugins.md", "python")[0].replace('"1"', '"2"'))
    listing, plan, _ = map(output_of, later_steps.splitlines())
    assert "refunds" in listing
    assert "refunds" in plan
    assert "stars" not in plan


def test_the_tutorials_own_tests_pass(tutorial):
    tests = [test for name, test in tutorial.items() if name.startswith("test_")]
    assert len(tests) == 3
    for test in tests:
        test()


def test_the_tutorials_analyzers_work_together(tutorial):
    Path("reviewmill.toml").write_text(blocks("plugins.md", "toml")[1])
    extra = [tutorial[name]() for name in ("Complaints", "Rivals", "Embedding")]
    result = analyze("The lid is terrible, so I bought a Globex.", plugin="tutorial.py", extra=extra)
    rows = {row.analyzer: row for row in result.findings}

    assert [(mention.term, mention.polarity) for mention in result.aspects] == [("lid", "negative")]
    assert (rows["complaints"].value, rows["rivals"].label) == (1, "globex")
    assert len(rows["embedding"].data) > 100


@pytest.mark.usefixtures("tutorial")
def test_the_tutorials_format_loads_a_dump():
    xml = b"<all><review><review_id>x7</review_id><text>Good lid.</text></review></all>"
    Path("dump.xml.gz").write_bytes(gzip.compress(xml))
    output_of("reviewmill run dump.xml.gz --plugin tutorial.py")
    rows = output_of("reviewmill query 'SELECT review_id, text FROM review_sentiment' --format csv")
    assert rows.splitlines()[1:] == ["x7,Good lid."]


def test_the_python_page_runs(capsys):
    exec("\n".join(blocks("python.md", "python")), {})
    assert "[('batteries', '" in capsys.readouterr().out

    shown, as_json = map(output_of, blocks("python.md", "sh")[0].splitlines())
    assert "[food]+" in shown
    assert '"aspect": "battery"' in as_json
