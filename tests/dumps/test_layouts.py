"""A source's later dumps are read as its earlier ones were, or refused."""

import json

import pytest

from reviewmill.dumps import Layout

NO_IDS = "text,author,date\nGood,ann,2026-03-04 10:15:20\nBad,bob,2026-03-05 11:00:05\n"


@pytest.fixture
def night(read):
    """Reads each dump with the layouts of those before it, once they have been through JSON."""
    remembered = []

    def night(*arguments, **settings):
        outcome = read(*arguments, remembered=list(remembered), **settings)
        remembered.append(Layout.model_validate_json(outcome.dump.layout.model_dump_json()))
        assert remembered[-1] == outcome.dump.layout
        return outcome

    night.remembered = remembered
    return night


def test_a_bare_id_stays_the_id_when_it_comes_to_repeat(night):
    night("id,text\n5,Good\n7,Bad\n")

    assert night("id,text\n5,Good\n7,Bad\n7,Mended\n").ids == ["5", "7"]


def test_a_bare_id_that_repeated_is_not_trusted_on_a_quiet_night(night):
    first = night("id,text\np1,Good\np1,Bad\n")

    assert night("id,text\np1,Good\n").ids == first.ids[:1]


def test_derived_ids_outlast_a_new_column(night):
    first = night(NO_IDS)
    wider = night(NO_IDS.replace("\n", ",p1\n").replace("date,p1", "date,sku"))

    assert (wider.ids, wider.column("product_id")) == (first.ids, ["p1", "p1"])


def test_derived_ids_outlast_a_new_option_which_is_then_remembered(night):
    content = "text,ref\nGood,p1\n"
    first, second, third = night(content), night(content, product_column="ref"), night(content)

    assert first.ids == second.ids == third.ids
    assert third.column("product_id") == ["p1"]


def test_derived_ids_outlast_a_renamed_column(night):
    assert night(NO_IDS).ids == night(NO_IDS.replace("author", "user")).ids


def test_a_source_that_gains_ids_tells_what_they_were(night):
    first = night("text,date\nGood,2026-03-04\nGood,2026-03-04\n")
    second = night("review_id,text,date\nr1,Good,2026-03-04\nr2,Good,2026-03-04\n")

    assert (second.ids, second.column("former_id")) == (["r1", "r2"], first.ids)


@pytest.mark.parametrize(
    ("first", "second", "difference"),
    [
        (NO_IDS, "text,author,date\nGood,ann,2026-03-04\n", "to the day"),
        (NO_IDS, "text,author,date\nGood,ann,2026-03-04 10:15\n", "to the minute"),
        (NO_IDS, "text,date\nGood,2026-03-04 10:15:20\n", "lacks the column author"),
        ("review_id,text,stars\nr1,Good,4\n", "text,stars\nGood,4\n", "its ids from review_id"),
    ],
)
def test_a_dump_that_would_double_reviews_is_refused_once(night, refusal, first, second, difference):
    night(first)

    message = refusal(second, remembered=night.remembered)

    assert difference in message
    assert "--new-layout" in message
    assert night(second, new_layout=True).ids == night(second).ids


def test_a_narrower_dump_with_ids_says_what_it_lacks(night):
    night("review_id,text,title,author,country\nr1,Good,Hi,ann,FR\n")

    (row,) = night("review_id,text,title\nr1,,\n").rows

    assert (row.review_id, row.text, row.title, row.author, row.extra) == ("r1", "", None, None, "{}")


def test_an_unrelated_dump_is_read_afresh(night):
    night("review_id,text,stars\nr1,Good,8\n", rating_scale=10)

    assert night("comment,score,user\nGood,4,ann\n").column("given_stars") == [4]


@pytest.mark.parametrize(("options", "stars"), [({"rating_scale": 10}, [2.5, 2]), ({}, [None, None])])
def test_a_scale_is_remembered(night, options, stars):
    night("text,rating\nGood,9\nBad,2\n", **options)

    assert night("text,rating\nFair,5\nDull,4\n").column("given_stars") == stars


def test_ratings_that_outgrow_five_stars_are_refused(night, refusal):
    night("text,rating\nGood,5\n")

    assert "--rating-scale" in refusal("text,rating\nGood,9\n", remembered=night.remembered)


def test_a_feed_that_turns_month_first_must_say_so_and_old_files_read_as_before(night, read, refusal):
    old, turned = "text,date\nGood,04/03/2026\n", "text,date\nBad,03/25/2026\n"
    night(old, date_order="day-first")
    night("text,date\nFine,04/04/2026\n")

    assert "--date-order month-first" in refusal(turned, remembered=night.remembered)
    night(turned, date_order="month-first")
    assert night("text,date\nOdd,04/03/2026\n").rows[0].reviewed_at.month == 4
    assert read(old, remembered=night.remembered[:1]).rows[0].reviewed_at.month == 3


def test_options_that_split_the_file_are_remembered_for_its_layout_alone(night):
    page = json.dumps({"shown": [{"text": "Good"}], "hidden": [{"text": "Bad"}]})
    greek = "text,stars\nΠολύ καλό,4\n"
    night(page, "a.json", records="shown")
    night(greek.encode("cp1253"), encoding="cp1253")

    assert night(page, "b.json").texts == ["Good"]
    assert night('[{"body": "Other", "score": 2}]', "c.json").texts == ["Other"]
    assert night(greek.encode("cp1253")).texts == night(greek).texts == ["Πολύ καλό"]


def test_a_role_that_was_switched_off_stays_off(night):
    night("text,stars\nGood,4\n", rating_column="none")

    assert night("text,stars\nBad,1\n").column("given_stars") == [None]


def test_what_equal_rows_mean_is_stated_and_can_be_settled(night):
    assert "--repeats new" in night("text\nGreat\n").dump.notes[0]
    night("text\nGreat\n", repeats="new")

    assert night("text\nGreat\n").dump.repeats == "new"


def test_a_header_in_another_case_or_spacing_is_the_same_layout(night):
    night("id,review_text,star_rating\n5,Good,9\n7,Bad,2\n", rating_scale=10)

    later = night("ID,Review Text,starRating\n5,Good,4\n7,Bad,2\n7,Mended,5\n")

    assert (later.ids, later.column("given_stars")) == (["5", "7"], [2, 2.5])


def test_derived_ids_outlast_a_header_in_another_case(night):
    first = night("text,ref\nGood,p1\n", product_column="ref")
    second = night("TEXT,REF\nGood,p1\n")

    assert (second.ids, second.column("product_id")) == (first.ids, ["p1"])


def test_a_source_that_gained_ids_may_not_lose_them_again(night, refusal):
    night("text,date\nGood,2026-03-04\n")
    night("review_id,text,date\nr1,Good,2026-03-04\n")
    without = "text,date\nGood,2026-03-04\nBad,2026-03-05\n"

    assert "its ids from review_id" in refusal(without, remembered=night.remembered)
    assert night(without, new_layout=True).ids == night(without).ids
