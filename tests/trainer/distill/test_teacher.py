from pathlib import Path
from random import Random

import pytest

from reviewmill import analyze
from reviewmill.errors import ReviewmillError
from reviewmill.trainer.data.corpus import Part
from reviewmill.trainer.data.examples import Example
from reviewmill.trainer.distill import teacher
from reviewmill.trainer.distill.uncertainty import most_uncertain, passages
from reviewmill.trainer.evaluation.pipelines import pipeline_of
from reviewmill.trainer.recipe import DataSet, Recipe
from tests.trainer.toys import command, evaluated, marked_reviews, write_lines

FAST = {"rate": 5e-3, "head_rate": 5e-3, "batch": 16, "epochs": 8, "token_dropout": 0, "dev_share": 0}
REVIEWS = [Example(row["text"], stars=3) for row in marked_reviews()]


def labelled(checkpoint, backbone, **settings):
    part = Part(DataSet(path=Path("plain.jsonl"), **settings), REVIEWS, dev=[])
    taught, untouched = teacher.Teacher(checkpoint, Recipe(backbone=str(backbone)), Path()).add_labels([part])
    assert untouched is part
    return taught.train


def test_a_teacher_marks_the_aspects_of_reviews_that_have_none(toy, joint):
    data = write_lines(Path("plain.jsonl"), [{"text": row["text"]} for row in marked_reviews()[:130]])
    command(
        "train", "ate", "--data", data, "--teacher", joint, "--backbone", toy.bert, "--out", "out", **FAST
    )

    assert evaluated(toy.spans_test, "--checkpoint", "out", "--disable=stars")["terms"]["F1"] > 0.9
    assert "model-labelled" in Path("out/README.md").read_text()


def test_whole_reviews_keep_their_stars_and_passages_get_none(joint):
    examples = labelled(joint, joint, teacher_labels=5, teacher_passages=10)
    assert [example.stars for example in examples] == [3] * 5 + [None] * 10
    assert all(example.aspects for example in examples)


def test_a_resumed_run_labels_nothing_again(joint, monkeypatch):
    first = labelled(joint, joint, teacher_labels=5, teacher_passages=10)
    monkeypatch.delattr(teacher, "predict")
    assert labelled(joint, joint, teacher_labels=5, teacher_passages=10) == first


def test_passages_need_a_backbone_that_finds_aspects(toy, joint):
    with pytest.raises(ReviewmillError, match="already marks aspects"):
        labelled(joint, toy.bert, teacher_passages=10)


def test_passages_hold_each_sentence_once():
    text = " ".join(f"This is sentence {number}." for number in range(30))
    cut = [passage.text for passage in passages([Example(text)], Random(0))]
    assert " ".join(cut) == text
    assert {passage.count(".") for passage in cut} == {1, 2, 3}


def test_the_passage_with_a_strange_verdict_is_the_most_uncertain(joint):
    plain = [Example(f"Today the food was {verdict}.") for verdict in ("awful", "average", "superb")]
    strange = Example("superb awful the wine staff was average superb list")
    assert most_uncertain([*plain, strange], pipeline_of(joint, "cpu"), 1) == [strange]


def test_a_term_is_learnt_only_as_surely_as_it_was_marked(toy):
    rows = marked_reviews()[:130]
    for row in rows:
        for aspect in row["aspects"]:
            aspect["chance"] = 0.6 if row["text"][aspect["start"] :].startswith("food") else 1
    data = write_lines(Path("soft.jsonl"), rows)
    command("train", "ate", "--data", data, "--backbone", toy.bert, "--out", "out", **FAST)

    result = analyze("Today the food was awful. Here the staff was superb.", checkpoint=["out"])
    food, staff = (row.confidence for row in result.findings if row.analyzer == "ate")
    assert food == pytest.approx(0.6, abs=0.1)
    assert staff > 0.9


def test_a_files_excess_of_neutral_terms_is_not_learnt(toy):
    polarities = ["neutral", "neutral", "positive"] * 40
    rows = [
        {"text": "the food was good.", "aspects": [{"start": 4, "end": 8, "polarity": polarity}]}
        for polarity in polarities
    ]
    Path("data").mkdir()
    write_lines(Path("data/skewed.jsonl"), rows)
    sets = '--set=sets=[{path = "skewed.jsonl", neutral_odds = 8}]'
    command("train", "polarity", "--data", "data", "--backbone", toy.bert, "--out", "out", sets, **FAST)

    [food] = analyze("the food was good.", aspects="food", checkpoint=["out"]).aspects
    assert (food.polarity, food.confidence) == ("positive", pytest.approx(0.8, abs=0.07))
