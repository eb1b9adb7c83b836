"""A source reads tonight's dump as it read the earlier ones."""

import pytest

from reviewmill.errors import ReviewmillError
from reviewmill.worker.forgetting import forget_load, forget_reviews
from tests.worker.ledger import counts, rows_numbered

NO_IDS = [
    {"text": "The lid leaks", "date": "2026-03-02 09:30:00", "item": "mug"},
    {"text": "A good tent", "date": "2026-03-03 18:00:00", "item": "tent"},
]

PLAY_HEADER = (
    "Package Name,Review Submit Date and Time,Review Last Update Date and Time,Star Rating,Review Text"
)
PLAY_LINK = "https://play.google.com/console/developers/1/app/2/user-feedback/review-details?reviewId=gp-77"


def play_console(updated: str, text: str, link: bool = True) -> str:
    row = f"com.example,2026-01-05T10:00:00Z,{updated}T10:00:00Z,2,{text}"
    return f"{PLAY_HEADER},Review Link\n{row},{PLAY_LINK}\n" if link else f"{PLAY_HEADER}\n{row}\n"


def test_a_source_keeps_its_kind_of_id(ledger):
    rows = [{"id": number, "text": f"Review {number}"} for number in range(1, 1001)]
    ledger.load(rows)
    forget_reviews(ledger.database, "default", ["5"])

    ledger.load([*rows, {"id": 7, "text": "Edited"}])

    texts = ledger.texts()
    assert (len(texts), "5" in texts, texts["7"]) == (999, False, "Edited")


def test_derived_ids_outlast_a_new_product_column(ledger):
    ledger.load([{"text": row["text"], "date": row["date"]} for row in NO_IDS])

    assert ledger.load([{"text": row["text"], "date": row["date"], "sku": "s1"} for row in NO_IDS]).new == 0
    assert len(ledger.texts()) == 2


def test_and_an_option_that_names_one_need_not_be_given_again(ledger):
    rows = [{"text": row["text"], "date": row["date"], "thing": row["item"]} for row in NO_IDS]
    ledger.load(rows)

    assert counts(ledger.load(rows, product_column="thing")) == (0, 2, 0)
    assert counts(ledger.load([*rows, rows[0] | {"text": "New"}])) == (1, 0, 2)
    assert ledger.column("SELECT product_id FROM review_sentiment ORDER BY 1") == ["mug", "mug", "tent"]
    assert "product = thing" in ledger.command("status")


def test_dates_that_lost_their_time_are_refused_where_ids_rest_on_them(ledger):
    ledger.load(NO_IDS)

    with pytest.raises(ReviewmillError, match="--new-layout"):
        ledger.load([row | {"date": row["date"][:10]} for row in NO_IDS])
    assert len(ledger.texts()) == 2


def test_equal_rows_of_two_nights_are_one_review_until_the_user_says_otherwise(ledger):
    def night(stars, text):
        return [
            {"text": "Great product", "stars": 5},
            {"text": "", "stars": stars},
            {"text": text, "stars": 3},
        ]

    ledger.load(night(1, "Too small"), "1.csv")
    first = ledger.reviews()
    assert "--repeats" in ledger.command("run", "--dry-run", str(ledger.write("2.csv", night(4, "Too big"))))
    assert ledger.load_file("2.csv").new == 1

    assert ledger.load_file("2.csv", repeats="new").new == 2
    assert len(ledger.texts()) == 6
    assert all(ledger.reviews()[key] == review for key, review in first.items())
    assert [ledger.load_file(name).new for name in ("1.csv", "2.csv")] == [0, 0]
    assert ledger.load(night(2, "Too blue"), "3.csv").new == 3


def test_the_rating_scale_is_remembered(ledger):
    ledger.load([{"review_id": "a", "text": "Good", "rating": 9}], rating_scale=10)

    ledger.load(
        [{"review_id": "b", "text": "Meh", "rating": 5}, {"review_id": "c", "text": "Poor", "rating": 4}]
    )

    assert ledger.column("SELECT given_stars FROM review_sentiment ORDER BY review_id") == [4.5, 2.5, 2]
    assert "out of 10" in ledger.command("status")


def test_a_file_is_read_as_it_was_the_first_time(ledger):
    def dated(review_id, date):
        return [{"review_id": review_id, "text": "Good", "date": date}]

    ledger.load(dated("a", "04/03/2026"), "in/1.csv", date_order="day-first")
    ledger.write("in/2.csv", dated("b", "03/25/2026"))
    assert "--date-order" in str(ledger.take("in").refusals)

    ledger.take("in", date_order="month-first")
    ledger.load_file("in/1.csv")
    ledger.load(dated("c", "04/03/2026"), "3.csv")

    days = {key: review["reviewed_at"][:10] for key, review in ledger.reviews().items()}
    assert days == {"a": "2026-03-04", "b": "2026-03-25", "c": "2026-04-03"}


def test_a_file_that_was_misread_is_mended_by_naming_it_with_the_right_option(ledger):
    rows = [{"review_id": "a", "text": "Good", "date": "04/03/2026"}]
    ledger.load(rows, date_order="month-first")

    mended = ledger.load(rows, date_order="day-first")

    assert (counts(mended), mended.outdated) == ((0, 1, 0), 0)
    assert ledger.reviews()["a"]["reviewed_at"].startswith("2026-03-04")
    forget_load(ledger.database, mended.id, 10)
    assert ledger.reviews()["a"]["reviewed_at"].startswith("2026-04-03")


@pytest.mark.parametrize("count", [1, 19])
def test_other_products_with_other_texts_are_refused_at_any_size(ledger, count):
    mugs, tents = ([row | {"sku": word} for row in rows_numbered(count, word)] for word in ("Mug", "Tent"))
    ledger.load(mugs, "mugs.csv")
    before = ledger.reviews()

    with pytest.raises(ReviewmillError, match=r"product and the text.*--source"):
        ledger.load(tents, "tents.csv")
    assert ledger.reviews() == before

    ledger.load_file("tents.csv", allow_edits=True)
    ledger.load_file("mugs.csv")
    assert ledger.reviews() == before


@pytest.mark.parametrize("order", [1, -1])
def test_a_play_console_review_and_its_edit_are_one(ledger, order):
    for updated, text in [("2026-01-05", "It crashes"), ("2026-02-09", "Fixed now")][::order]:
        ledger.load(play_console(updated, text))

    assert ledger.texts() == {"gp-77": "Fixed now"}


def test_reviews_stored_under_a_digest_are_carried_over_to_their_id(ledger):
    months = [("2026-01-05", "It crashes"), ("2026-02-09", "Fixed now")]
    for month in months:
        ledger.load(play_console(*month, link=False))
    before = ledger.texts()
    assert len(before) == 2

    forget_load(ledger.database, ledger.load(play_console(*months[0])).id, 10)
    assert ledger.texts() == before

    assert [ledger.load(play_console(*month)).new for month in months] == [0, 0]
    assert ledger.texts() == {"gp-77": "Fixed now"}


def test_an_old_dump_with_no_ids_finds_reviews_that_have_been_given_theirs(ledger):
    ledger.load(NO_IDS, "old.csv")
    ledger.load([{"review_id": f"r{number}", **row} for number, row in enumerate(NO_IDS)], "new.csv")

    assert counts(ledger.load(NO_IDS, "old.csv")) == (0, 0, 2)
    assert set(ledger.texts()) == {"r0", "r1"}


def test_ids_that_pandas_wrote_as_floats_are_the_same_ids(ledger):
    ledger.load("review_id,text\n101,Good\n102,Bad\n")
    forget_reviews(ledger.database, "default", ["102"])

    ledger.load("review_id,text\n101.0,Good\n102.0,Bad\n1.5,Odd\n", "floats.csv")

    assert ledger.texts() == {"101": "Good", "1.5": "Odd"}


def test_an_id_that_was_forgotten_as_a_float_stays_out(ledger):
    forget_reviews(ledger.database, "default", ["102.0"])

    ledger.load("review_id,text\n101.0,Good\n102.0,Bad\n")

    assert ledger.texts() == {"101": "Good"}


def test_a_corrected_date_order_moves_reviews_that_have_no_ids(ledger):
    content = "date,text\n04/03/2026,Good\n02/03/2026,Bad\n"
    ledger.load(content, date_order="day-first")

    corrected = ledger.load(content, date_order="month-first")

    days = sorted(review["reviewed_at"][:10] for review in ledger.reviews().values())
    assert (counts(corrected), days) == ((0, 2, 0), ["2026-02-03", "2026-04-03"])
    assert counts(ledger.load(content + "05/03/2026,New\n", "next.csv")) == (1, 0, 2)


def test_a_second_reading_of_a_dump_with_no_ids_can_be_taken_back(ledger):
    content = "date,text\n04/03/2026,Good\n02/03/2026,Bad\n"
    ledger.load(content, date_order="day-first")
    first = ledger.reviews()

    forget_load(ledger.database, ledger.load(content, date_order="month-first").id, 10)
    assert ledger.reviews() == first

    ledger.load(content, date_order="month-first")
    ledger.load(content, date_order="day-first")
    assert ledger.reviews() == first


def test_a_corrected_encoding_replaces_reviews_that_have_no_ids(ledger):
    (path := ledger.folder / "greek.csv").write_bytes("text,stars\nΠολύ καλό,4\n".encode("cp1253"))
    ledger.load_file(path, encoding="cp1252")

    ledger.load_file(path, encoding="cp1253")

    assert [*ledger.texts().values()] == ["Πολύ καλό"]


@pytest.mark.parametrize("header", ["review_id,date,text", "shelf,date,text"])
def test_a_misreading_that_two_dumps_shared_goes_once_both_are_read_anew(ledger, header):
    first = f"{header}\na,02/03/2026,Bad\n"
    for order in ("day-first", "month-first"):
        ledger.load(first, "1.csv", date_order=order)
        ledger.load(first + "b,01/03/2026,Good\n", "2.csv", date_order=order)

    days = sorted(review["reviewed_at"][:10] for review in ledger.reviews().values())
    assert days == ["2026-01-03", "2026-02-03"]


def test_a_forgotten_review_stays_out_when_its_dump_is_read_anew(ledger):
    content = "date,text\n04/03/2026,Good\n02/03/2026,Private\n"
    ledger.load(content, date_order="day-first")
    forget_reviews(
        ledger.database,
        "default",
        ledger.column("SELECT review_id FROM review_sentiment WHERE text = 'Private'"),
    )

    ledger.load(content, date_order="month-first")
    ledger.load(content + "05/03/2026,New\n", "next.csv")

    assert sorted(ledger.texts().values()) == ["Good", "New"]


@pytest.mark.parametrize("first_code", [3, 100])
@pytest.mark.parametrize("name", ["dump.csv", "later.csv"])
def test_reviews_move_to_another_id_column_even_one_with_the_same_numbers(laptop_ledger, name, first_code):
    rows = [row | {"code": code} for code, row in enumerate(rows_numbered(6), first_code)]
    laptop_ledger.load(rows if name == "dump.csv" else rows[:-1])

    laptop_ledger.load(rows, name, id_column="code", new_layout=True)

    assert laptop_ledger.texts() == {str(row["code"]): row["text"] for row in rows}


def test_but_not_those_that_only_share_a_row_number(laptop_ledger):
    laptop_ledger.load([{"id": 1, "code": "a", "text": "Monday's"}])
    laptop_ledger.load([{"id": 1, "code": "b", "text": "Tuesday's"}], id_column="code", new_layout=True)

    assert laptop_ledger.texts() == {"1": "Monday's", "b": "Tuesday's"}


def test_an_option_is_remembered_though_every_dump_is_passed_over(laptop_ledger):
    for number, options in enumerate([{}, {"product_column": "thing", "rating_scale": 10}]):
        laptop_ledger.write(f"in/{number}.csv", f"review_id,text,stars,thing\n{number},Fine,4,mug\n")
        laptop_ledger.take("in")
        assert not laptop_ledger.take("in", **options).loaded
    laptop_ledger.write("in/2.csv", "review_id,text,stars,thing\n2,Fine,4,mug\n")
    laptop_ledger.take("in")

    stored = laptop_ledger.rows("SELECT given_stars, product_id FROM review_sentiment ORDER BY review_id")
    assert stored == [(4, None), (4, None), (2, "mug")]


def test_a_dry_run_refuses_another_feed(laptop_ledger):
    laptop_ledger.load(rows_numbered(20))
    laptop_ledger.write("other.csv", rows_numbered(20, "Another"))

    with pytest.raises(ReviewmillError, match="another feed"):
        laptop_ledger.command("run", "other.csv", "--dry-run")
    assert "20 reviews" in laptop_ledger.command("run", "other.csv", "--dry-run", "--allow-edits")
