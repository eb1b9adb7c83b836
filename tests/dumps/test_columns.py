import json

import pytest

SENTENCE, OTHER = "The lid cracked on day two", "We are sorry to hear about that"


@pytest.mark.parametrize("name", ["review_text", "Review Text", " REVIEW-TEXT ", "reviewText", "review.text"])
def test_case_and_spacing_do_not_matter(read, name):
    assert read(f"note,{name}\n{SENTENCE},Good\n").texts == ["Good"]


def test_values_find_the_text_where_names_do_not(read):
    outcome = read(f"who,said,owner_reply,when\nAnn Lee,{SENTENCE},{OTHER},2026-03-04\n")

    assert outcome.dump.mapping == {"text": "said", "date": "when"}


def test_a_column_of_numbers_is_not_the_text_whatever_its_name(read):
    assert read(f"review,said\n5,{SENTENCE}\n").texts == [SENTENCE]


def test_the_day_of_the_scrape_is_not_the_day_of_the_review(read):
    assert "date" not in read("text,scraped_at\nGood,2026-03-04\n").dump.mapping


@pytest.mark.parametrize("header", ["first,second", "text,body", "text,text", "review,comment"])
def test_two_likely_texts_are_refused_by_name(refusal, header):
    message = refusal(f"{header}\n{SENTENCE},{OTHER}\n")

    assert all(name in message for name in [*header.split(","), "--text-column"])


def test_two_ratings_are_refused_only_if_they_differ(read, refusal):
    assert read("text,stars,rating\nGood,4,4.0\n").column("given_stars") == [4]
    assert "--rating-column" in refusal("text,stars,rating\nGood,4,2\n")


def test_options_override_names(read):
    outcome = read(
        "text,Kept Words,more,review_id,ref,stars,when\nNo,Good,lid,r1,x1,4,2026-03-04\n",
        text_column="kept_words + more",
        id_column="REF",
        rating_column="none",
    )

    (row,) = outcome.rows
    assert (row.text, row.review_id, row.given_stars) == ("Good\n\nlid", "x1", None)
    assert json.loads(row.extra) == {"text": "No", "review_id": "r1", "stars": "4"}


def test_an_option_finds_the_header_under_a_title(read):
    assert read("Export,today\nq1,q2\nyes,Good\n", text_column="q2").texts == ["Good"]


def test_an_option_that_names_no_column_lists_them(refusal):
    message = refusal("text,stars\nGood,4\n", date_column="day")

    assert all(part in message for part in ("day", "'text', 'stars'", "--date-column"))
