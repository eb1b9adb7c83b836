from pathlib import Path

import pytest

from reviewmill import ReviewmillError
from reviewmill.settings import Settings, load_settings


@pytest.fixture
def settings_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "reviewmill.toml"


def test_flags_beat_variables_which_beat_the_file(settings_file, monkeypatch):
    settings_file.write_text('db = "file.db"\nsource = "file"\nbatch_size = 7')
    monkeypatch.setenv("REVIEWMILL_DB", "variable.db")
    monkeypatch.setenv("REVIEWMILL_SOURCE", "variable")

    settings = load_settings(db="flag.db")
    assert (settings.db, settings.source, settings.batch_size) == ("flag.db", "variable", 7)


def test_a_file_saved_by_notepad_is_read(settings_file):
    settings_file.write_bytes('source = "café"\r\n'.encode("utf-8-sig"))
    assert load_settings().source == "café"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("batch_sise = 7", "Did you mean batch_size"),
        ('device = "tpu"', "The setting device is wrong"),
        ("db = reviews.db", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_file_is_named(settings_file, content, message):
    settings_file.write_text(content)
    with pytest.raises(ReviewmillError, match=message):
        load_settings()


def test_a_misspelt_variable_is_not_passed_over(monkeypatch):
    monkeypatch.setenv("REVIEWMILL_SORCE", "shop")
    with pytest.raises(ReviewmillError, match="Did you mean REVIEWMILL_SOURCE"):
        load_settings()


def test_another_name_for_the_database_is_refused_unless_the_right_one_is_given(monkeypatch):
    monkeypatch.setenv("REVIEWMILL_DATABASE_URL", "reviews.db")
    with pytest.raises(ReviewmillError, match="Did you mean REVIEWMILL_DB"):
        load_settings()
    assert load_settings(db="given.db").db == "given.db"


def test_the_manual_lists_every_setting():
    page = (Path(__file__).parents[1] / "docs" / "settings.md").read_text("utf-8")
    assert [name for name in Settings.model_fields if f"`{name}`" not in page] == []
