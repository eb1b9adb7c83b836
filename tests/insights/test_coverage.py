import pytest

from reviewmill.schema.ledger import reviews
from tests.insights.shop import review, thai_reviews, week

RANT = "The lid is bad. The cord is bad. The arm is bad. The base is bad. The dial is bad."


@pytest.mark.parametrize("command", ["complaints", "changes"])
def test_an_answer_says_at_the_top_that_it_covers_a_sliver_and_why(sqlite_shop, command):
    sqlite_shop.load(thai_reviews())

    top = sqlite_shop.say(command).splitlines()[:2]

    told = "Covers only 4 of 404 reviews, too few for any share. Left out: 400 in Thai, which the model"
    assert any(line.startswith(told) for line in top)
    assert sqlite_shop.run(command, "--json").stderr.startswith(told)


def test_no_share_rests_on_a_sliver(shop):
    shop.load(thai_reviews())

    [entry] = shop.json("complaints", "--praise")

    assert (entry["reviews"], entry["share"], entry["trend"]) == (4, None, None)
    assert "%" not in shop.say("complaints", "--praise")


def test_each_reason_for_leaving_reviews_out_is_named(sqlite_shop):
    sqlite_shop.load(week(0, {"The lid is bad.": 30, "แย่มาก": 4, "": 3}, stars=2))
    sqlite_shop.load(week(0, {"The lid is bad.": 2}), score=False)

    assert (
        "Covers 30 of 39 reviews. Left out: 4 in Thai, which the model does not read; "
        "3 with no text; 2 still pending."
    ) in sqlite_shop.say("complaints")


def test_reviews_scored_before_there_were_statements_are_sent_to_rescore(sqlite_shop):
    sqlite_shop.load([review("The lid is bad.")])
    sqlite_shop.execute(reviews.update().values(statement_version=None))

    assert "1 not read for themes (run `reviewmill rescore`)" in sqlite_shop.say("complaints")
    assert sqlite_shop.json("complaints") == []


@pytest.mark.parametrize("command", ["complaints", "changes"])
def test_no_reviews_at_all_is_said_plainly(shop, command):
    shop.load([review("The lid is bad.")])
    assert (
        shop.say(command, "--until", "2020-01-01")
        == "There are no reviews up to 2020-01-01. Widen the dates.\n"
    )

    shop.execute(reviews.delete())
    assert shop.say(command) == "There are no reviews. Load some with `reviewmill run FILE`.\n"


def test_copies_count_once_but_two_people_in_the_same_words_are_two(shop):
    variants = [review(RANT, 1, product=f"mug {size}") | {"author": "Ann"} for size in range(8)]
    usual = week(1, {"The color is good.": 100}, 5) + week(0, {"The color is good.": 28}, 5)
    shop.load([row | {"author": row["review_id"]} for row in usual] + variants)

    assert shop.json("changes") == []
    assert {(entry["reviews"], entry["total_reviews"]) for entry in shop.json("complaints")} == {(1, 129)}
    assert shop.json("complaints", "--praise")[0]["reviews"] == 128
    assert "Left out: 7 copies of others." in shop.say("complaints")
    assert shop.json("complaints", "--product", "mug 5")[0]["reviews"] == 1
    for view, name in (("weekly_aspects", "aspect = 'lid'"), ("weekly_themes", "theme = 'bad lid'")):
        rows = shop.rows(f"SELECT reviews, total_reviews FROM {view} WHERE {name}")
        assert rows == [{"reviews": 1, "total_reviews": 29}]


def test_the_languages_that_were_read_are_named(sqlite_shop):
    sqlite_shop.load(week(0, {"The lid is bad.": 30}, stars=2))
    assert "Read " not in sqlite_shop.say("complaints")

    sqlite_shop.execute(reviews.update().where(reviews.c.review_key % 3 == 0).values(language="de"))
    assert "Read 20 in English and 10 in German." in sqlite_shop.say("complaints")
    assert "  Scored: 20 in English and 10 in German." in sqlite_shop.say("status")


def test_reviews_skipped_in_a_language_that_is_now_known_are_sent_to_rescore(sqlite_shop):
    sqlite_shop.load(week(0, {"The lid is bad.": 30, "แย่มาก": 4}, stars=2))
    assert "Skipped, as no model reads them: 4 in Thai." in sqlite_shop.say("status")

    sqlite_shop.execute(reviews.update().where(reviews.c.language == "th").values(language="es"))
    assert "4 in Spanish that an earlier model skipped (run `reviewmill rescore`)" in sqlite_shop.say(
        "complaints"
    )
    assert "Skipped by an earlier model: 4 in Spanish." in sqlite_shop.say("status")


@pytest.mark.parametrize(
    ("earlier", "is_refused"),
    [
        ({"language": "de", "statement_version": "another"}, False),
        ({"statement_version": "another"}, True),
        ({"status": "skipped", "statement_version": None}, True),
    ],
)
def test_periods_are_comparable_if_each_language_was_read_by_one_model(sqlite_shop, earlier, is_refused):
    sqlite_shop.load([row for ago in range(5) for row in week(ago, {"The lid is bad.": 30}, stars=2)])
    sqlite_shop.execute(reviews.update().where(reviews.c.review_key % 10 == 0).values(earlier))

    assert ("different model versions" in sqlite_shop.say("changes")) == is_refused
