import json
from datetime import UTC, date, datetime

import pytest

from reviewmill.dumps import Layout
from reviewmill.dumps.cleaning import clean_text, says_nothing
from reviewmill.dumps.columns.dates import in_utc, parse_date

AMBIGUOUS = "text,date\nGood,03/04/2026\n"


def rated(*ratings, column="rating"):
    return f"text;{column}\n" + "".join(f"Review {n};{rating}\n" for n, rating in enumerate(ratings))


@pytest.mark.parametrize(
    "rating",
    [
        *("4", "4.0", "4,0", " 4 ", "４", "4.0E+00", "4/5", "8/10", "80%", "Four", "★★★★☆", "⭐⭐⭐⭐"),
        *("4.0 out of 5 stars", "Rated 4 out of 5", "4 stars", "4-star"),
    ],
)
def test_spellings_of_four_stars(read, rating):
    assert read(rated(rating)).column("given_stars") == [4]


@pytest.mark.parametrize("rating", ["n/a", "#REF!", "great", "0", "-1", "99", "NaN", "inf", "6/5", "4/0"])
def test_an_unreadable_rating_costs_neither_its_review_nor_the_others(read, rating):
    outcome = read(rated(4.5, rating, "", 1))

    assert outcome.column("given_stars") == [4.5, None, None, 1]
    assert json.loads(outcome.rows[1].extra) == {"rating": rating}
    assert outcome.dump.unreadable_ratings == 1


@pytest.mark.parametrize(
    "ratings", [(4, 9, 10), (4, 80, 100), (0, 1, 1), (0.2, 0.9), (*[4] * 600, *[8] * 20)]
)
def test_another_scale_is_never_taken_for_five_stars(read, ratings):
    outcome = read(rated(*ratings))

    assert set(outcome.column("given_stars")) == {None}
    assert "--rating-scale" in outcome.dump.notes[0]


def test_another_scale_is_converted_once_it_is_known(read):
    outcome = read(rated(1, 4, 10), rating_scale=10)

    assert outcome.column("given_stars") == [1, 2, 5]
    assert json.loads(outcome.rows[1].extra) == {"rating": "4"}
    assert read(rated(4, column="Rating (out of 10)")).column("given_stars") == [2]


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-03-04T13:30:00Z", "2026-03-04T15:30:00.000+02:00", "2026-03-04 08:30:00 -0500"),
        *("2026-03-04 13:30:00 UTC", "2026-03-04 05:30 PST", "2026/3/4 1:30 PM", "20260304133000"),
        *("4/3/2026 13:30", "04.03.26, 13:30:00", "March 4th, 2026 at 1:30 p.m.", "4 mars 2026 13:30"),
        *("Wed, 04 Mar 2026 13:30:00 GMT", "Wed Mar 04 13:30:00 +0000 2026", "04-MAR-26 13:30"),
        *("Wed Mar 04 2026 14:30:00 GMT+0100 (CET)", "4 de marzo de 2026 13:30", "2026年3月4日 13:30"),
        *(
            1772631000,
            "1772631000000",
            1772631000.0,
            1772631000 * 10**9,
            "46085.5625",
            "/Date(1772631000000)/",
        ),
    ],
)
def test_spellings_of_one_moment(cell):
    assert in_utc(parse_date(cell, "day-first")) == datetime(2026, 3, 4, 13, 30, tzinfo=UTC)


@pytest.mark.parametrize("cell", [date(2026, 3, 4), 20260304, "Mar. 4, 2026", "2026-03-04 12.30.00"])
def test_a_day_alone_is_midnight(cell):
    assert in_utc(parse_date(cell, None)) == datetime(2026, 3, 4, tzinfo=UTC)


@pytest.mark.parametrize(
    "cell",
    ["3 months ago", "March 2026", "4 March", "2026", "2026-02-30", "0001-01-01", "0", "12:30", "9" * 19],
)
def test_no_date_is_made_up(read, cell):
    outcome = read(f"text,date\nGood,{cell}\n")

    assert outcome.column("reviewed_at") == [None]
    assert json.loads(outcome.rows[0].extra) == {"date": cell}
    assert outcome.dump.unreadable_dates == 1


@pytest.mark.parametrize(("last", "order", "month"), [("13/04", "day-first", 4), ("04/13", "month-first", 3)])
def test_the_last_row_can_settle_the_order_for_the_first(read, last, order, month):
    outcome = read(
        AMBIGUOUS + "Fine,2026-01-02\n" * 600 + f"Bad,{last}/2026\n",
        remembered=[Layout(date_order="day-first")],
    )

    assert (outcome.dump.date_order, outcome.rows[0].reviewed_at.month) == (order, month)


def test_an_order_that_nothing_shows_must_be_given_or_remembered(read, refusal):
    assert "--date-order" in refusal(AMBIGUOUS)
    assert read(AMBIGUOUS, remembered=[Layout(date_order="day-first")]).rows[0].reviewed_at.month == 4
    assert (
        read(AMBIGUOUS, date_order="month-first", remembered=[Layout(date_order="day-first")])
        .rows[0]
        .reviewed_at.month
        == 3
    )


def test_a_date_that_reads_alike_both_ways_needs_no_order(read):
    outcome = read("text,date\nGood,04/04/2026\n")

    assert (outcome.rows[0].reviewed_at.day, outcome.dump.date_order) == (4, None)


def test_orders_that_conflict_are_refused(refusal):
    assert "line 3 is month-first" in refusal("text,date\nGood,13/04/2026\nBad,04/13/2026\n")
    assert "line 2 is day-first" in refusal("text,date\nGood,13/04/2026\n", date_order="month-first")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("One<br>two<BR />three", "One\ntwo\nthree"),
        ("<p>One</p><p>two</p>", "One\ntwo"),
        ("&quot;Hot&#34; &amp; it&#x27;s &amp;quot;big", '"Hot" & it\'s "big'),
        ("R&D; a&copy=1 &notes; <3 <b>bold</b> 1<2", "R&D; a&copy=1 &notes; <3 <b>bold</b> 1<2"),
        (" cafe\u0301\r\nbar\0 ", "café\nbar"),
        ("half \ud83d, whole \ud83d\ude00", "half \ufffd, whole 😀"),
    ],
    ids=ascii,
)
def test_text_is_cleaned(written, meant):
    assert clean_text(written) == meant


@pytest.mark.parametrize(
    ("cell", "options", "hour"),
    [
        ("2026-03-04 12:00:00 Asia/Tokyo", {}, 3),
        ("2026-07-04 12:00 (Europe/Paris)", {}, 10),
        ("March 4, 2026 12:00 PM Pacific Standard Time", {}, 20),
        ("2026-03-04 12:00 KST", {}, 3),
        ("2026-03-04 12:00 CST", {}, 18),
        ("2026-03-04 12:00 CST", {"time_zone": "Asia/Shanghai"}, 4),
        ("2026-03-04 12:00 WIB", {}, 5),
        ("2026-03-04 12:00 МСК", {}, 9),
        ("2026-03-04 12:00 IST", {"time_zone": "Asia/Kolkata"}, 6),
        ("2026-03-04 12:00", {"time_zone": "Asia/Tokyo"}, 3),
        ("2026-03-04T12:00Z", {"time_zone": "Asia/Tokyo"}, 12),
        ("2026-03-04", {"time_zone": "Asia/Tokyo"}, 0),
        ("4. März 2026 12:00 Uhr", {}, 12),
    ],
)
def test_a_named_zone_is_applied(read, cell, options, hour):
    moment = read(f"text;date\nGood;{cell}\n", **options).rows[0].reviewed_at

    assert (moment.day, moment.hour, moment.tzinfo) == (4, hour, UTC)


def test_a_zone_in_the_columns_name_is_applied(read):
    assert read("text,Date (PST)\nGood,2026-03-04 12:00\n").rows[0].reviewed_at.hour == 20


@pytest.mark.parametrize("zone", ["IST", "XYZ", "WITA", "Mars/Olympus", "Gulf Standard Time"])
def test_an_unknown_or_ambiguous_zone_is_not_taken_for_utc(read, zone):
    outcome = read(f"text,date\nGood,2026-03-04 12:00 {zone}\n")

    assert (outcome.rows[0].reviewed_at, outcome.dump.unknown_zones) == (None, 1)
    assert zone in outcome.rows[0].extra


@pytest.mark.parametrize("text", ["", "N/A", "n.a.", "-", "No comment.", "#N/A", "N/A\n\nNone"])
def test_a_placeholder_says_nothing(text):
    assert says_nothing(text)


@pytest.mark.parametrize(
    "text", ["No", "Nah", "None of it works", "No comments get posted", "👎", "N/A\nBad"]
)
def test_a_short_opinion_is_no_placeholder(text):
    assert not says_nothing(text)


@pytest.mark.parametrize(
    "cell", ["(Translated by Google) Good\n\n(Original)\nBueno", "Bueno\n\n(Translated by Google)\nGood"]
)
def test_a_translated_text_is_read_once_and_its_original_kept(read, cell):
    (row,) = read(f'text,stars\n"{cell}",4\n').rows

    assert (row.text, json.loads(row.extra)) == ("Good", {"text": cell})
