from dataclasses import replace

import pandas as pd
import pytest

from reviewmill import Finding, Results, Review, ReviewmillError
from reviewmill.api.results import make_result
from reviewmill.pipeline import Analysis

VIEWS = ("review_sentiment", "aspect_sentiment", "review_findings")


def result_of(text, *spans, label="lid"):
    found = {
        "stars": [Finding("negative", 1.8, 0.9, data={"stars": 2})],
        "ate": [Finding(label, span=span) for span in spans],
        "polarity": [Finding("negative", -0.8, 0.9, span) for span in spans],
    }
    return make_result(
        Review(text),
        {name: Analysis("scored", each) for name, each in found.items()},
        dict.fromkeys(found, "1"),
    )


@pytest.fixture
def results():
    both = result_of("lid and lid", (0, 3), (8, 11))
    return Results(
        [both, make_result(Review(""), {}, {}), result_of("lid", (0, 3))],
        pd.Index(["c", "a", "b"], name="id"),
    )


def test_frames_carry_the_index_of_their_texts(results):
    reviews, mentions, findings = map(results.to_frame, VIEWS)

    assert reviews["predicted_stars"].to_dict() == {"c": 2, "a": None, "b": 2}
    assert list(mentions["start_char"].items()) == [("c", 0), ("c", 8), ("b", 0)]
    assert findings.loc["b", "analyzer"].tolist() == ["stars", "ate", "polarity"]
    assert mentions.index.name == "id"


def test_a_slice_keeps_its_part_of_the_index(results):
    assert results[1:].to_frame().index.tolist() == ["a", "b"]


@pytest.mark.parametrize("view", VIEWS)
def test_an_empty_frame_has_the_same_columns_and_types(results, view):
    assert Results([]).to_frame(view).dtypes.to_dict() == results.to_frame(view).dtypes.to_dict()


def test_an_unknown_view_is_refused(results):
    with pytest.raises(ReviewmillError, match="aspect_sentiment"):
        results.to_frame("aspects")


def test_a_notebook_shows_text_as_text():
    result = result_of("<b>lid</b> & co", (0, 6), label='"><i>')
    html = replace(result, status="failed", error="<u>")._repr_html_()

    assert ">&lt;b&gt;lid<sup>-</sup></mark>&lt;/b&gt; &amp; co" in html
    assert not any(tag in html for tag in ("<b>", "<i>", "<u>"))


def test_overlapping_mentions_repeat_no_text():
    assert result_of("kettle spout", (0, 12), (7, 12))._repr_html_().count("spout") == 1


def test_a_notebook_shows_only_the_first_of_many():
    html = Results([result_of("lid", (0, 3))] * 1020)._repr_html_()
    assert html.count("<mark") == 20
    assert "and 1,000 more" in html
