"""Reading dumps through `reviewmill run`."""

import re
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from reviewmill.cli import app
from tests.worker.sites import Site

SAMPLES = Path(__file__).with_name("samples")
MANUAL = (Path(__file__).parents[2] / "docs" / "dumps.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def dry_run(name, content, *options):
    Path(name).write_text(content, encoding="utf-8")
    outcome = CliRunner().invoke(app, ["run", name, "--dry-run", *options], catch_exceptions=False)
    assert outcome.exit_code == 0
    return outcome.stdout


def block(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


def test_the_manuals_dry_run_is_what_is_printed_and_nothing_is_written():
    command, shown = block("console").split("\n", 1)

    assert dry_run(command.split()[3], block("csv")).split() == shown.split()
    assert [path.name for path in Path().iterdir()] == ["reviews.csv"]


def test_the_manuals_settings_file_chooses_the_columns():
    Path("reviewmill.toml").write_text(block("toml"))

    shown = dry_run("a.csv", "id,Liked,Disliked,Score,Date\n1,Park,Walls,8,03/04/2026\n")

    assert "2026-04-03 4 Park Walls" in " ".join(shown.split())


def test_the_manuals_plugin_adds_a_format():
    Path("notes.py").write_text(block("python"))

    shown = dry_run("a.reviews", "4 The lid fits.\nNo stars here.\n", "--plugin", "notes.py")

    assert "4 The lid fits." in " ".join(shown.split())
    assert "Line 2: the line does not start with its stars." in shown


def test_a_dump_cannot_steer_the_terminal():
    shown = dry_run("a.csv", "[red]\x1b[2Jsaid,stars\n[/red] \x1b[2J was all it said,4\n")

    assert "\x1b" not in shown
    assert "[red]" in shown
    assert "[/red]" in shown


def test_exit_statuses_and_the_order_that_a_source_remembers(tmp_path):
    with closing(Site(tmp_path, str(tmp_path / "reviews.db"))) as site:
        assert "--date-order" in site.run("run", str(SAMPLES / "ambiguous-dates.csv"), status=1)
        site.run("run", str(SAMPLES / "excel-europe.csv"), str(SAMPLES / "bad-lines.jsonl"), status=3)
        assert "(day-first)" in site.run("run", str(SAMPLES / "ambiguous-dates.csv"))

        assert "2026-06-05" in site.column("SELECT date(reviewed_at) FROM review_sentiment")
