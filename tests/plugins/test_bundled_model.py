"""What the bundled model must get right, through the path that users call."""

import csv
import json
from collections import Counter
from pathlib import Path

import pytest

from reviewmill import analyze
from reviewmill.inference.engines.onnx import OnnxEngine

TESTS = Path(__file__).parents[1]
HARD_TEXTS = [
    json.loads(line) for line in (TESTS / "dumps/samples/hard-texts.jsonl").read_text().splitlines()
]


@pytest.mark.parametrize("case", HARD_TEXTS, ids=lambda case: case["review_id"])
def test_hard_texts_give_their_aspects_at_exact_offsets(case):
    result = analyze(case["text"])
    found = Counter((mention.term, mention.polarity) for mention in result.aspects)

    assert result.status != "failed"
    assert found >= Counter(map(tuple, case["expect"]))
    assert all(
        result.text[m.start_char : m.end_char] == m.term and m.term in m.sentence for m in result.aspects
    )


@pytest.mark.parametrize(
    ("text", "stars", "sentiment"),
    [
        ("Broke on the first day, and they refused a refund. Never again.", 1, "negative"),
        ("It was okay. Nothing special, nothing bad.", 3, "neutral"),
        ("Absolutely wonderful, the best I have ever had!", 5, "positive"),
    ],
)
def test_plain_verdicts_get_their_stars(text, stars, sentiment):
    result = analyze(text)
    assert (result.predicted_stars, result.sentiment) == (stars, sentiment)
    assert abs(result.expected_stars - stars) < 0.6


def test_each_term_gets_its_own_opinion_words():
    result = analyze("The waiter was rude, but the soup was delicious.")
    assert [(m.term, m.opinion) for m in result.aspects] == [("waiter", "rude"), ("soup", "delicious")]


@pytest.mark.parametrize(
    "text",
    [
        "The mattress is lumpy and the duvet is lovely",
        "The help desk was useless, though the battery life is long",
    ],
)
def test_a_term_does_not_take_its_neighbours_verdict(text):
    assert [mention.polarity for mention in analyze(text).aspects] == ["negative", "positive"]


def test_a_result_does_not_depend_on_its_neighbours():
    with (TESTS.parent / "examples/reviews.csv").open(encoding="utf-8") as file:
        texts = [row["text"] for row in csv.DictReader(file)][:60]

    together = [result.findings for result in analyze(texts)]
    assert [result.findings for result in analyze(texts[::-1])] == together[::-1]
    assert [analyze(text).findings for text in texts] == together


def test_all_analyzers_share_one_pass_and_a_repeated_text_is_read_once(monkeypatch):
    read, windows = OnnxEngine._encode_one, []
    monkeypatch.setattr(
        OnnxEngine, "_encode_one", lambda self, given: windows.append(given) or read(self, given)
    )
    analyze(["The lid leaks.", "The seal is good.", "The lid leaks."])
    assert len(windows) == 2
