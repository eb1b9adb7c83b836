"""What the bundled `statements` head must get right, and what a dump's pros and cons add to it."""

import pandas as pd
import pytest

from reviewmill import Review, analyze


def stated(result):
    return [(each.kind, each.quote) for each in result.statements]


def from_columns(liked, disliked):
    return analyze(pd.DataFrame({"pros": [liked], "cons": [disliked]}))[0]


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        ("My order never arrived.", "problem", "never arrived"),
        ("I was charged twice.", "problem", "charged twice"),
        ("It keeps crashing.", "problem", "keeps crashing"),
        ("Please add a dark mode.", "request", "dark mode"),
        ("The battery lasts all week.", "praise", "lasts all week"),
    ],
)
def test_an_event_or_a_wish_is_a_statement(text, kind, words):
    [statement] = analyze(text).statements
    assert statement.kind == kind
    assert words in statement.quote == text[statement.start_char : statement.end_char]


@pytest.mark.parametrize("text", ["Worst app ever.", "Love it!", "Do not buy.", "I bought this in March."])
def test_a_bare_verdict_or_background_is_none(text):
    assert analyze(text).statements == ()


def test_a_title_is_read_for_statements_and_stars():
    text = "I got it in March."
    angry = analyze(Review(text, title="Stopped working after a week"))
    assert [(each.field, each.kind) for each in angry.statements] == [("title", "problem")]
    assert angry.expected_stars < analyze(Review(text, title="Wonderful")).expected_stars - 1.5


def test_a_title_that_restates_the_rating_changes_nothing():
    text = "It does the job."
    assert analyze(Review(text, title="One Star")).findings == analyze(text).findings


def test_a_curly_apostrophe_gives_the_results_of_a_straight_one():
    curly, straight = (analyze(f"The remote doesn{mark}t work properly.") for mark in "’'")
    assert [(row.start_char, row.end_char, row.confidence) for row in curly.findings] == [
        (row.start_char, row.end_char, row.confidence) for row in straight.findings
    ]
    assert ";" not in curly.aspects[0].opinion


def test_a_terse_entry_takes_the_side_of_its_column():
    result = from_columns("Location", "Breakfast, the parking")
    assert stated(result) == [("praise", "Location"), ("problem", "Breakfast"), ("problem", "the parking")]
    assert [(each.term, each.polarity) for each in result.aspects] == [
        ("Location", "positive"),
        ("Breakfast", "negative"),
        ("parking", "negative"),
    ]


@pytest.mark.parametrize(
    "disliked", ["Nothing really", "No complaints at all", "Nothing, the staff were wonderful"]
)
def test_a_denial_among_the_dislikes_is_no_complaint(disliked):
    result = from_columns("The pool", disliked)
    assert {kind for kind, _ in stated(result)} == {"praise"}
    assert "negative" not in {each.polarity for each in result.aspects}


@pytest.mark.parametrize(
    "disliked", ["Nothing worked in the room", "All the towels were dirty", "No hot water"]
)
def test_a_complaint_that_begins_like_a_denial_is_kept(disliked):
    assert "problem" in {kind for kind, _ in stated(from_columns("The pool", disliked))}


def test_praise_that_is_spelt_out_stays_praise_among_the_dislikes():
    result = from_columns("The pool", "The room was really lovely, but the shower leaked all over the floor")
    assert [kind for kind, _ in stated(result)] == ["praise", "praise", "problem"]
    assert ("room", "positive") in [(each.term, each.polarity) for each in result.aspects]
