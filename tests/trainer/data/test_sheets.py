import csv
from pathlib import Path

import pytest

from reviewmill.errors import ReviewmillError
from reviewmill.trainer.data.readers import read_examples
from tests.trainer.toys import command, evaluated, sheet, terms


def test_a_reviews_rows_are_joined_and_their_terms_found():
    text = "The Lid leaks but the glider’s seat is fine"
    [example] = read_examples(
        sheet("text,Aspect,Polarity", f"{text},lid,NEG", f"{text},glider's  seat,positive")
    )
    assert terms(example) == [("Lid", "negative"), ("glider’s seat", "positive")]
    assert example.sentiment is None


def test_rows_of_a_repeated_term_take_its_places_in_turn_unless_one_is_named():
    text = "Good lid at first but now the lid leaks"
    [both] = read_examples(sheet("text,term,polarity", f"{text},lid,positive", f"{text},lid,negative"))
    [second] = read_examples(sheet("text,term,polarity,start_char", f"{text},lid,negative,29"))
    assert [each.span for each in both.aspects] == [(5, 8), (30, 33)]
    assert [each.span for each in second.aspects] == [(30, 33)]


def test_quotes_are_found_in_the_text_or_the_title():
    review = "Never came,I waited a month and was charged twice"
    [example] = read_examples(
        sheet(
            "title,text,quote,kind,theme",
            f"{review},never came,problem,not delivered",
            f"{review},charged twice,Problem,",
        )
    )
    assert [(each.field, example.quote(each), each.theme) for each in example.statements] == [
        ("title", "Never came", "not delivered"),
        ("text", "charged twice", None),
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("The glider is slow,lid,negative", "'lid' is not in the review"),
        ("The lid is slow,lid,bad", "not one of"),
    ],
)
def test_a_row_that_cannot_be_placed_is_refused_with_its_line(row, message):
    with pytest.raises(ReviewmillError, match=f"line 2.*{message}"):
        read_examples(sheet("text,term,polarity", row))


def test_evaluate_judges_the_aspect_and_not_the_whole_review(joint):
    text = "Today the food was awful. Here the staff was superb."
    scores = evaluated(
        sheet("text,aspect,polarity", f"{text},food,negative", f"{text},staff,positive"),
        "--checkpoint",
        joint,
    )
    assert scores["polarity"]["accuracy"] == 1
    assert "sentiment" not in scores


def test_a_term_is_found_in_a_script_without_spaces():
    [example] = read_examples(sheet("text,term,polarity", "このアプリは画面が暗い,画面,negative"))
    assert terms(example) == [("画面", "negative")]


def test_the_sheet_of_a_database_reads_back_as_the_models_own_answers():
    texts = [
        "=The lid leaks, and the lid is ugly.",
        "The food was superb.",
        "The staff were sort of there I guess.",
    ]
    with Path("dump.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["title", "text"], *(["Never arrived on time", text] for text in texts)])
    command("run", "dump.csv", "--processes", 1)

    command("sheet", "terms", "--out", "terms.csv", "--reviews", 2)
    with Path("terms.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len({row["review_id"] for row in rows}) == 2
    least = min(rows, key=lambda row: float(row["confidence"]))
    assert least["review_id"] == rows[0]["review_id"]
    assert sum(len(example.aspects) for example in read_examples(Path("terms.csv"))) == len(rows)

    command("sheet", "statements", "--out", "statements.xlsx")
    assert evaluated("statements.xlsx")["problems and requests"]["F1"] == 1
    with pytest.raises(ReviewmillError, match="may hold your corrections"):
        command("sheet", "statements", "--out", "statements.xlsx")
