import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import reviewmill
from reviewmill.cli import app
from tests.pipeline.toys import PLUGIN, write_plugin

MIXED = "The food is fantastic, but the prices were too high."


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def invoke(*arguments, stdin=None):
    return CliRunner().invoke(app, arguments, input=stdin)


def test_analyze_shows_aspects_in_place_and_makes_no_database():
    outcome = invoke("analyze", MIXED)
    assert outcome.exit_code == 0
    assert "The [food]+ is fantastic, but the " in outcome.stdout
    assert list(Path().iterdir()) == []


def test_json_is_the_python_result():
    printed = json.loads(invoke("analyze", "-", "--json", stdin=MIXED).stdout)
    assert printed == json.loads(json.dumps(reviewmill.analyze(MIXED).to_dict()))


def test_stdin_that_is_not_utf8_is_refused():
    assert "not UTF-8" in str(invoke("analyze", "-", stdin=b"caf\xe9 ").exception)


def test_a_named_aspect_that_is_absent_is_pointed_out():
    outcome = invoke("analyze", MIXED, "--aspect", "price", "--aspect", "wine")
    assert "The food is fantastic, but the [prices]" in outcome.stdout
    assert outcome.stderr.strip().endswith("not judged: wine")


def test_text_and_findings_cannot_steer_the_terminal(tmp_path):
    plugin = write_plugin(tmp_path, PLUGIN.replace('"length"', "review.text"))
    outcome = invoke("analyze", "[/bold] \x1b[2J :smile:", "--plugin", plugin)
    assert "\x1b" not in outcome.stdout
    assert "[/bold]" in outcome.stdout.splitlines()[-1]


def test_a_plugin_that_raises_gives_status_3(tmp_path):
    outcome = invoke("analyze", MIXED, "--plugin", write_plugin(tmp_path, PLUGIN.replace("len(", "int(")))
    assert outcome.exit_code == 3
    assert "toy failed. ValueError" in outcome.stdout
    assert "[food]+" in outcome.stdout


def test_plugins_shows_what_is_on_off_and_replaced(tmp_path):
    source = PLUGIN.replace('"toy"', '"stars"').replace("Toy())", "Toy(), replace=True)")
    outcome = invoke("plugins", "--json", "--plugin", write_plugin(tmp_path, source), "--disable", "topics")
    rows = {(row["analyzer"], row["state"]): row for row in json.loads(outcome.stdout)["analyzers"]}

    assert {("stars", "on"), ("stars", "replaced"), ("topics", "off")} <= rows.keys()
    assert rows["stars", "on"]["from"].endswith("toy.py")
    assert rows["polarity", "on"]["needs"] == ["ate"]


def test_plugins_lists_the_rest_when_one_fails_to_load(tmp_path):
    write_plugin(tmp_path, "1 / 0")
    outcome = invoke("plugins", "--plugin", "toy.py")

    assert outcome.exit_code == 1
    assert "polarity" in outcome.stdout
    assert "ZeroDivisionError" in outcome.stdout
