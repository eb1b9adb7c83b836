import json
from pathlib import Path
from random import Random

import pytest

from reviewmill import Review, analyze
from reviewmill.contract import Finding
from reviewmill.errors import ReviewmillError
from reviewmill.inference.theme_names import ThemeNames
from reviewmill.trainer.data.examples import Example, Statement
from reviewmill.trainer.data.readers import read_examples, read_with_labels
from reviewmill.trainer.data.readers.label_files import digest_of
from reviewmill.trainer.evaluation.measuring import measure
from reviewmill.trainer.evaluation.predictions import Prediction
from tests.trainer.toys import OPENINGS, THINGS, command, evaluated, write_lines

KINDS = {"awful": "problem", "superb": "praise"}


def stated_reviews():
    """Each has a statement in its title, and one in its text beside a sentence that states nothing."""
    random, rows = Random(0), {}
    while len(rows) < 200:
        row = {"statements": []}
        for field, before in {
            "title": "",
            "text": f"{random.choice(OPENINGS)}was good. {random.choice(OPENINGS)}",
        }.items():
            thing, verdict = random.choice(THINGS), random.choice(list(KINDS))
            row[field] = f"{before}the {thing} was {verdict}"
            place = {"field": field, "start": len(before), "end": len(row[field])}
            row["statements"].append(place | {"kind": KINDS[verdict], "theme": f"{verdict} {thing}"})
        rows[row["title"], row["text"]] = row
    return list(rows.values())


def train(toy, data, out, backbone, **changes):
    options = ["--data", data, "--backbone", backbone, "--out", out]
    quick = {"rate": 4e-3, "head_rate": 4e-3, "batch": 16, "token_dropout": 0, "checks": 1, "dev_share": 0}
    command("train", "statements", *options, sentence_encoder=str(toy.bert), **quick | changes)


@pytest.fixture(scope="module")
def checkpoint(toy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("statements")
    train(
        toy, write_lines(folder / "data.jsonl", stated_reviews()[:150]), folder / "out", toy.bert, epochs=14
    )
    return folder / "out"


def test_spans_kinds_and_themes_are_learnt(checkpoint):
    scores = evaluated(write_lines(Path("test.jsonl"), stated_reviews()[150:]), "--checkpoint", checkpoint)
    assert scores["problems and requests"]["F1"] > 0.9
    assert scores["praise"]["F1"] > 0.9
    assert scores["nearest statement's theme"]["accuracy"] > 0.9


def test_a_title_is_read_first_and_quoted_from_itself(checkpoint):
    review = Review("Today was good. Here the food was superb", title="the screen was awful")
    assert [(s.field, s.kind, s.quote) for s in analyze(review, checkpoint=[checkpoint]).statements] == [
        ("title", "problem", "the screen was awful"),
        ("text", "praise", "the food was superb"),
    ]


def test_further_training_keeps_the_space_and_the_names(toy, checkpoint):
    [row] = stated_reviews()[:1]
    row["statements"][0]["theme"] = "a new name"
    train(toy, write_lines(Path("one.jsonl"), [row]), "out", checkpoint, epochs=1)

    before, after = (ThemeNames.read(Path(each) / "statements/themes.npz") for each in (checkpoint, "out"))
    assert after.space == before.space
    assert set(after.names) == {*before.names, "a new name"}


def test_measures_are_those_worked_out_by_hand():
    gold = (
        Statement("text", (0, 30), "problem"),
        Statement("text", (40, 70), "request"),
        Statement("title", (0, 5), "problem"),
    )
    found = [
        Finding("request", span=(0, 10)),
        Finding("problem", span=(40, 49)),
        Finding("praise", span=(0, 5), field="title"),
    ]
    scores = measure(
        [
            Prediction(Example("a", statements=gold), {"statements": found}, None),
            Prediction(Example("b", statements=gold[:1]), {"statements": []}, None),
        ]
    )
    spans = scores["problems and requests"]
    assert (spans["precision"], spans["recall"]) == (1 / 2, 1 / 4)
    assert scores["reviews with a problem or request"]["recall"] == 1 / 2


def test_a_label_file_is_joined_to_the_reviews_that_it_labels():
    reviews = [{"text": "It leaks.", "title": "Bad", "stars": 1}, {"text": "It leaks."}, {"text": "Fine."}]
    labels = [[digest_of(reviews[0]), ["text", 0, 8, "problem", "leaks"]], [digest_of(reviews[2])]]

    leaking, fine = read_with_labels(
        write_lines(Path("r.jsonl"), reviews), write_lines(Path("l.jsonl"), labels)
    )
    assert (leaking.title, leaking.stars, leaking.quote(leaking.statements[0])) == ("Bad", 1, "It leaks")
    assert fine.statements == ()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kind": "rant"}, "not one of problem"),
        ({"end": 99}, "marks no words"),
        ({"field": "title"}, "title"),
    ],
)
def test_a_wrong_statement_is_refused_with_its_line(change, message):
    statement = {"start": 0, "end": 8, "kind": "problem"} | change
    Path("a.jsonl").write_text(json.dumps({"text": "It leaks.", "statements": [statement]}))
    with pytest.raises(ReviewmillError, match=f"line 1.*{message}"):
        read_examples(Path("a.jsonl"))
