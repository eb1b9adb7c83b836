import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import reviewmill
from reviewmill import ReviewmillError, analyze
from reviewmill.inference.checkpoints import HeadManifest, bundled_checkpoint
from tests.pipeline.toys import PLUGIN, Toy, write_plugin

MIXED = "The food is fantastic, but the prices were too high."
THAI = "อาหารเย็นชืดและบริการช้ามาก"


def test_importing_the_package_imports_nothing_slow():
    code = "import sys, reviewmill; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not modules & {"numpy", "pandas", "pydantic", "onnxruntime", "sqlalchemy", "rich"}


def test_scoring_a_text_imports_no_frames_database_or_torch():
    code = f"import sys, reviewmill; reviewmill.analyze({MIXED!r}, device='cpu'); print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not modules & {"pandas", "pyarrow", "scipy", "sqlalchemy", "celery", "torch", "py3langid"}


def test_one_text_gives_one_typed_result():
    result = analyze(MIXED)

    assert isinstance(result, reviewmill.Result)
    assert (result.status, result.language, result.error) == ("scored", "en", None)
    assert result.predicted_stars in range(1, 6)
    mention = result.aspects[0]
    assert (mention.term, mention.aspect, mention.polarity, mention.sentence) == (
        "food",
        "food",
        "positive",
        MIXED,
    )


def test_a_series_keeps_its_index():
    frame = analyze(pd.Series([None, MIXED], index=[7, 3], dtype="string")).to_frame()
    assert frame["status"].to_dict() == {7: "empty", 3: "scored"}


def test_a_frame_gives_a_result_for_every_row_like_its_text_column():
    texts = [MIXED, MIXED, None, "Tom &amp;amp;amp; Jerry"]
    frame = pd.DataFrame({"review_id": 1, "date": "01/02/2024", "review": texts}, index=list("abcd"))
    results = analyze(frame)

    assert list(results) == list(analyze(texts))
    assert results.to_frame().index.tolist() == list("abcd")
    assert len(analyze(frame[:0])) == 0


def test_a_frames_text_column_can_be_named():
    assert analyze(pd.DataFrame({"text": ["a"], "said": [MIXED]}), text_column="said")[0].text == MIXED


def test_a_result_does_not_depend_on_the_other_texts():
    assert analyze(iter(["Awful room.", None, MIXED]))[2] == analyze(MIXED)


def test_a_result_does_not_depend_on_the_number_of_threads():
    reviews = [reviewmill.Review(f"Order {n} was late. " * n, title=f"Bad courier {n}") for n in range(1, 40)]
    assert list(analyze(reviews, threads=2)) == list(analyze(reviews, threads=1))


def test_missing_and_blank_texts_are_empty():
    results = analyze([None, float("nan"), pd.NA, " \n", "", 10])
    assert [result.status for result in results] == ["empty"] * 5 + ["scored"]


def test_another_language_is_skipped_with_the_reason():
    result = analyze(THAI)
    assert (result.status, result.language, result.predicted_stars, result.aspects) == (
        "skipped",
        "th",
        None,
        (),
    )
    assert result.error


def test_offsets_point_into_the_cleaned_text():
    result = analyze("Oh\x00 no \ud83d. 😀 The music was too loud.", aspects="music")
    [mention] = result.aspects
    assert result.text[mention.start_char : mention.end_char] == "music"
    assert b"\x00" not in result.text.encode()


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (pd.DataFrame({"text": ["a", "a" * 1_000_001]}), "Item 1 cannot be scored"),
        ({"text": "a"}, "not dict"),
        (["a", "a" * 1_000_001], "Item 1 cannot be scored: the text is longer"),
        (b"a", "not bytes"),
        (None, "not NoneType"),
        (["a", ["b"]], "Item 1 is list"),
        ([pd.Series(["a", "b"])], "Item 0 is Series"),
    ],
)
def test_what_is_not_text_is_refused(texts, message):
    with pytest.raises(ReviewmillError, match=message):
        analyze(texts)


def test_a_misspelt_keyword_is_refused():
    with pytest.raises(ReviewmillError, match="Did you mean disable"):
        analyze("a", disabel=["topics"])


def test_a_change_to_the_settings_file_or_a_variable_holds_from_the_next_call(tmp_path, monkeypatch):
    def ran():
        return {row.analyzer for row in analyze("The soup was cold.").findings} & {"stars", "topics"}

    monkeypatch.chdir(tmp_path)
    assert ran() == {"stars", "topics"}
    (tmp_path / "reviewmill.toml").write_text('disable = ["topics"]')
    assert ran() == {"stars"}
    monkeypatch.setenv("REVIEWMILL_DISABLE", '["stars"]')
    assert ran() == {"topics"}


def test_a_failure_warns_and_keeps_the_other_results():
    with pytest.warns(UserWarning, match="1 of 1 reviews failed: toy failed. ZeroDivisionError"):
        result = analyze(MIXED, extra=[Toy(answer=lambda text: 1 / 0)])
    assert (result.status, result.aspects) == ("failed", analyze(MIXED).aspects)


def test_a_plugin_is_set_up_once_until_its_file_changes(tmp_path, capsys):
    source = PLUGIN.replace("    def analyze", "    def setup(self): print('set up')\n    def analyze")
    path = write_plugin(tmp_path, source)
    analyze(MIXED, plugin=path)
    analyze(MIXED, plugin=tmp_path / "toy.py", aspects=["food"])
    assert capsys.readouterr().out == "set up\n"

    os.utime(write_plugin(tmp_path, source.replace("length", "size")), (0, 0))
    assert "size" in [row.label for row in analyze(MIXED, plugin=path).findings]


def test_a_checkpoint_that_is_trained_again_holds_from_the_next_call(tmp_path):
    head = shutil.copytree(bundled_checkpoint() / "ate", tmp_path / "ate")
    assert analyze(MIXED, checkpoint=[tmp_path]).aspects

    HeadManifest.read(head).model_copy(update={"term_threshold": 1.0}).seal(head)
    assert not analyze(MIXED, checkpoint=[tmp_path]).aspects


def test_kept_settings_do_not_follow_a_later_edit_of_what_was_given():
    def topics(examples):
        given = {"analyzers": {"topics": {"examples": examples}}, "aspects": ["food"]}
        return [mention.topic for mention in analyze(MIXED, **given).aspects]

    mine = {"meals": ["food"]}
    assert topics(mine) == ["meals"]
    mine["dishes"] = mine.pop("meals")
    assert topics({"meals": ["food"]}) == ["meals"]


def test_named_aspects_replace_the_models_own():
    [mention] = analyze(MIXED, aspects=["price"]).aspects
    assert (mention.term, mention.aspect) == ("prices", "price")
    assert -1 <= mention.score <= 1


def test_named_aspects_are_not_judged_in_another_language():
    assert analyze(THAI, aspects=["อาหาร"]).aspects == ()


@pytest.mark.parametrize(
    "call", [{"aspects": [" "]}, {"aspects": ["food"], "disable": ["polarity", "opinions"]}]
)
def test_named_aspects_that_cannot_be_judged_are_refused(call):
    with pytest.raises(ReviewmillError, match="aspect"):
        analyze(MIXED, **call)
