import json
import sys
from pathlib import Path

import pytest

from reviewmill import ReviewmillError
from reviewmill.pipeline import load_pipeline
from reviewmill.settings import load_settings
from tests.pipeline.toys import PLUGIN, write_plugin


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def versions(**settings):
    return load_pipeline(load_settings(**settings)).versions


def install(folder, monkeypatch, module, source):
    write_plugin(folder, source, module)
    metadata = folder / "acme-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: acme\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(f"[reviewmill]\nacme = {module}\n")
    monkeypatch.syspath_prepend(folder)


def test_the_built_ins_come_through_entry_points():
    assert set(versions()) == {"language", "stars", "ate", "polarity", "opinions", "statements", "topics"}


def test_a_file_named_twice_is_loaded_once(tmp_path):
    assert versions(plugin=[write_plugin(tmp_path), "./toy.py"])["toy"] == "1"


def test_an_installed_plugin_also_named_by_module_is_loaded_once(tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, "acme_sound", PLUGIN)
    assert versions()["toy"] == versions(plugin="acme_sound")["toy"] == "1"


def test_an_edit_is_seen_at_once(tmp_path):
    versions(plugin=write_plugin(tmp_path))
    assert versions(plugin=write_plugin(tmp_path, PLUGIN.replace('"1"', '"2"')))["toy"] == "2"


def test_a_file_named_like_a_module_hides_nothing(tmp_path):
    assert "toy" in versions(plugin=write_plugin(tmp_path, name="json"))
    assert sys.modules["json"] is json


def test_plugins_come_from_the_settings_file_and_from_variables(tmp_path, monkeypatch):
    write_plugin(tmp_path)
    Path("reviewmill.toml").write_text('plugin = ["toy.py"]')
    for spelling in ("topics, opinions", '["topics", "opinions"]'):
        monkeypatch.setenv("REVIEWMILL_DISABLE", spelling)
        assert set(versions()) == {"language", "stars", "ate", "polarity", "statements", "toy"}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import no_such_library", r"No module named 'no_such_library' \(toy.py, line 1\)"),
        ("def (", r"SyntaxError.*toy.py, line 1"),
        ("raise SystemExit(0)", "SystemExit"),
        (PLUGIN.replace("register_analyzers", "register_analysers"), "no hook called register_analysers"),
        (PLUGIN.replace("@hookimpl\n", ""), "no function marked @hookimpl"),
        (PLUGIN.replace("(register):", "(register, config):"), "config"),
        (PLUGIN.replace("def analyze", "def analyse"), "abstract method '?analyze"),
        (PLUGIN.replace("register(Toy())", "return Toy()"), "registers nothing"),
        (PLUGIN.replace("register_analyzers", "register_formats"), "is not a dump format"),
    ],
)
def test_a_broken_plugin_stops_start_up_and_is_named(tmp_path, source, message):
    with pytest.raises(ReviewmillError, match=f"(?s)The plugin toy .* failed to load.*{message}"):
        versions(plugin=write_plugin(tmp_path, source))


@pytest.mark.parametrize(("name", "message"), [("absent.py", "no file"), ("absent", "give its path")])
def test_a_plugin_that_is_not_there_is_explained(name, message):
    with pytest.raises(ReviewmillError, match=message):
        versions(plugin=name)


def test_a_wrong_checkpoint_is_told_once_and_not_blamed_on_the_plugins(tmp_path):
    with pytest.raises(ReviewmillError) as raised:
        versions(checkpoint=[tmp_path])

    assert str(raised.value).count("is not a checkpoint") == 1
    assert "--disable" not in str(raised.value)


def test_a_broken_installed_plugin_can_be_switched_off(tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, "acme_broken", "1 / 0")
    with pytest.raises(ReviewmillError, match=r"acme \(acme 1.0\).*--disable acme"):
        versions()
    assert "stars" in versions(disable="acme")


def test_a_hook_may_ask_for_the_settings(tmp_path):
    source = PLUGIN.replace("(register):", "(register, settings):\n    Toy.version = settings.device")
    assert versions(plugin=write_plugin(tmp_path, source), device="cpu")["toy"] == "cpu"
