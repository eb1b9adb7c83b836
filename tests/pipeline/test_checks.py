import json
from dataclasses import astuple
from datetime import date
from enum import Enum

import numpy as np
import pytest

from reviewmill import Finding, ReviewmillError
from tests.pipeline.toys import Toy, pipeline_of, reviews_of

CIRCULAR: list = []
CIRCULAR.append(CIRCULAR)


def analysis_of(output):
    return pipeline_of(Toy(answer=lambda text: output)).run(reviews_of("text"))[0]["toy"]


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (None, "list of findings"),
        ("refund", "list of findings"),
        (Finding("alone"), "list of findings"),
        ([{"label": "a"}], "in place of a Finding"),
        ([Finding(3)], "label must be a string"),
        ([Finding("a\x00")], "NUL"),
        ([Finding("\ud83d")], "surrogate"),
        ([Finding(value=float("nan"))], "finite number"),
        ([Finding(value=np.float32("inf"))], "finite number"),
        ([Finding(value="3")], "finite number"),
        ([Finding(value=np.zeros(2))], "finite number"),
        ([Finding(confidence=87)], "from 0 to 1"),
        ([Finding(span=(0, 5))], "outside the text"),
        ([Finding(span=(-1, 2))], "outside the text"),
        ([Finding(span=(3, 2))], "reversed"),
        ([Finding(span=(0.0, 2.0))], "two integers"),
        ([Finding(span=2)], "two integers"),
        ([Finding(data={1, 2})], "must be JSON"),
        ([Finding(data=date(2024, 1, 1))], "must be JSON"),
        ([Finding(data=2**70)], "must be JSON"),
        ([Finding(data={1: "a"})], "key must be a string"),
        ([Finding(data={"a": np.array([np.nan])})], "finite number"),
        ([Finding(data=["\x00"])], "NUL"),
        ([Finding(data=CIRCULAR)], "RecursionError"),
    ],
)
def test_bad_output_fails_the_review_and_names_the_analyzer(output, message):
    analysis = analysis_of(output)
    assert (analysis.status, analysis.findings) == ("failed", ())
    assert analysis.error.startswith("toy failed.")
    assert message in analysis.error


def test_numpy_values_become_plain_ones():
    data = {"ids": np.arange(2), "flag": np.True_, "pair": (np.int8(1), np.float32(0.5))}
    given = Finding(np.str_("a"), np.int64(2), np.float32(1.0000001), np.array([0, 4]), data)
    [finding] = analysis_of([given]).findings

    assert type(finding.label) is str
    assert (
        json.dumps(astuple(finding))
        == '["a", 2.0, 1.0, [0, 4], {"ids": [0, 1], "flag": true, "pair": [1, 0.5]}, "text", null]'
    )


def test_a_string_enum_is_stored_as_its_value():
    mood = Enum("Mood", {"ANGRY": "angry"}, type=str)
    [finding] = analysis_of([Finding(mood.ANGRY)]).findings
    assert (type(finding.label), finding.label) == (str, "angry")


def test_a_list_and_data_that_an_analyzer_reuses_are_copied():
    reused = [Finding(data={})]

    def answer(text):
        reused[0].data["text"] = text
        return reused

    results = pipeline_of(Toy(answer=answer)).run(reviews_of("a", "b"))
    assert [analyses["toy"].findings[0].data for analyses in results] == [{"text": "a"}, {"text": "b"}]


@pytest.mark.parametrize(
    ("analyzer", "message"),
    [
        (Toy, r"instance, Toy\(\)"),
        (print, "Subclass reviewmill.Analyzer"),
        (Toy(name="two words"), "needs a name"),
        (Toy(version=1), "version that is a string"),
        (Toy(needs="ate"), "with its comma"),
    ],
)
def test_a_badly_declared_analyzer_is_refused(analyzer, message):
    with pytest.raises(ReviewmillError, match=message):
        pipeline_of(analyzer)
