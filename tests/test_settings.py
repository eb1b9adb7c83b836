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


def test_a_table_is_merged_from_all_three_sources(settings_file, monkeypatch):
    settings_file.write_text("[analyzers.mine]\na = 1\nb = 1\nc = 1")
    monkeypatch.setenv("REVIEWMILL_ANALYZERS", '{"mine": {"b": 2, "c": 2}}')
    assert load_settings(analyzers={"mine": {"c": 3}}).analyzers == {"mine": {"a": 1, "b": 2, "c": 3}}


@pytest.mark.parametrize(
    ("variable", "text", "value"),
    [
        ("REVIEWMILL_BATCH_SIZE", "7", 7),
        ("reviewmill_batch_size", "7", 7),
        ("REVIEWMILL_BATCH_SIZE", "", 500),
        ("REVIEWMILL_NEW_LAYOUT", "yes", True),
        ("REVIEWMILL_SOURCE", "[1]", "[1]"),
        ("REVIEWMILL_DISABLE", "topics, opinions", ["topics", "opinions"]),
        ("REVIEWMILL_DISABLE", '["topics"]', ["topics"]),
        ("REVIEWMILL_CHECKPOINT", '["mine"]', [Path("mine")]),
    ],
)
def test_a_variable_is_read_as_the_type_of_its_setting(monkeypatch, variable, text, value):
    monkeypatch.setenv(variable, text)
    assert getattr(load_settings(), variable.lower().removeprefix("reviewmill_")) == value


def test_a_table_in_a_variable_must_be_json(monkeypatch):
    monkeypatch.setenv("REVIEWMILL_ANALYZERS", "topics.threshold=1")
    with pytest.raises(ReviewmillError, match=r"REVIEWMILL_ANALYZERS cannot be read.*JSON"):
        load_settings()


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
