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


@pytest.mark.parametrize(
    ("role", "name", "cell"),
    [
        ("rating", "rating_star", "4"),
        ("rating", "Stars given", "4"),
        ("date", "comment_create_time", "1772625600"),
        ("product", "Branch", "Paris"),
        ("product", "shop_name", "Lids"),
        ("title", "comment_headline", "Cracked"),
        ("id", "review_unique_id", "r1"),
    ],
)
def test_a_new_spelling_is_known_by_its_words_and_values(read, role, name, cell):
    assert read(f"text,{name}\nGood,{cell}\n").dump.mapping == {"text": "text", role: name}


@pytest.mark.parametrize(
    ("name", "cell"),
    [("rating_count", "4"), ("rating", "Great"), ("reply_date", "2026-03-04"), ("read_time", "soon")],
)
def test_words_or_values_alone_make_no_role(read, name, cell):
    assert read(f"text,{name}\nGood,{cell}\n").dump.mapping == {"text": "text"}


def test_a_text_is_known_by_its_words_beside_other_prose(read):
    assert read(f"blurb,guest_review_text\n{OTHER},{SENTENCE}\n").texts == [SENTENCE]
    assert read(f"review_author,said\nAnn Lee,{SENTENCE}\n").texts == [SENTENCE]


@pytest.mark.parametrize("cell", ["12", "https://example.com/r/1", "{'a': 'The lid is fine.'}"])
def test_a_text_column_must_hold_text(refusal, cell):
    assert "--text-column" in refusal(f"sku,review\np1,{cell}\n")


def test_a_column_that_may_be_a_missing_part_is_named_with_its_option(read):
    outcome = read("review_id,text,food_rating,service_rating,job_title\nr1,Good,4,2,Cook\n")

    rating, title = outcome.dump.notes
    assert all(part in rating for part in ("food_rating", "service_rating", "--rating-column"))
    assert all(part in title for part in ("job_title", "--title-column"))


def test_a_dump_of_blank_texts_says_so(read):
    assert "Every text in text is blank" in read("review_id,text,stars\nr1,,4\nr2, ,2\n").dump.notes[0]


@pytest.mark.parametrize("header", ["cons,pros", "What did you dislike?,What did you like best?"])
def test_pros_and_cons_are_spans_unless_they_list_nothing(read, header):
    rows = ["Thin walls,Fine park", "Nothing!,Kind staff", "Cold room,No Positive", "N/A,"]

    outcome = read("\n".join([header, *rows]))

    assert [[span and row.text[slice(*span)] for span in (row.pros, row.cons)] for row in outcome.rows] == [
        ["Fine park", "Thin walls"],
        ["Kind staff", None],
        [None, "Cold room"],
        [None, None],
    ]
    assert outcome.texts[1] == "Kind staff\n\nNothing!"


def test_pros_and_cons_beside_a_text_are_pointed_out(read):
    content = "review_id,text,pros,cons\nr1,Fair,Park,Walls\n"

    assert "--text-column 'text + pros + cons'" in read(content).dump.notes[0]
    assert read(content, text_column="text + pros + cons").rows[0].cons == (12, 17)


def test_a_text_may_read_like_a_rating(read):
    assert read("review_id,text\nr1,Five Stars\n").texts == ["Five Stars"]
