import pytest

from tests.insights.shop import review, week

USUAL = {"The price is bad.": 10, "The cord is bad.": 20, "The color is good.": 70}
LATEST = {"The price is bad.": 11, "The cord is bad.": 3, "The lid is awful.": 16, "The color is good.": 70}


def history():
    return week(1, USUAL) + week(2, USUAL)


def no_trend(shop, *options):
    outcome = shop.run("changes", "--json", *options)
    assert (outcome.exit_code, outcome.stdout) == (0, "[]\n")
    assert outcome.stderr == shop.say("changes", *options)
    return outcome.stderr


def test_a_new_complaint_and_a_fall_are_reported_strongest_first(shop):
    shop.load(history() + week(0, LATEST) + week(5, {"The lid is bad.": 50}))

    lid, cord = shop.json("changes")

    assert (lid["aspect"], lid["kind"], lid["new"]) == ("lid", "new", True)
    assert lid["now"] == {
        "since": "2026-03-23",
        "until": "2026-03-29",
        "reviews": 16,
        "total_reviews": 100,
        "rate": 0.16,
    }
    assert (lid["before"]["until"], lid["before"]["total_reviews"]) == ("2026-03-22", 200)
    assert 0 < lid["interval"][0] < 0.16 < lid["interval"][1]
    assert [quote["text"] for quote in lid["quotes"]] == ["The lid is awful."]
    assert (cord["aspect"], cord["kind"], cord["difference"]) == ("cord", "falling", pytest.approx(-0.17))
    assert "NEW lid\n    16.0% (16 of 100) now, 0.0% (0 of 200) before" in shop.say("changes")


def test_more_reviews_with_the_same_rates_are_no_change(sqlite_shop):
    sqlite_shop.load(history() + week(0, {text: 3 * times for text, times in USUAL.items()}))

    assert sqlite_shop.json("changes") == []
    assert "No complaint rate moved" in sqlite_shop.say("changes")


def test_the_periods_can_be_chosen(sqlite_shop):
    sqlite_shop.load(history() + week(0, LATEST))

    assert sqlite_shop.json("changes", "--until", "2026-03-22") == []
    [lid] = sqlite_shop.json("changes", "--days", "14", "--baseline-days", "9999999", "--limit", "1")
    assert (lid["now"]["total_reviews"], lid["before"]["total_reviews"]) == (200, 100)


def test_too_few_reviews_get_a_plain_word(sqlite_shop):
    sqlite_shop.load(history() + week(0, {"The lid is bad.": 19}))

    assert "Too few reviews to compare: 19 scored" in no_trend(sqlite_shop)


def test_missing_dates_get_a_plain_word(shop):
    shop.load([review("The lid is bad.", days_ago=None)])

    assert "No reviews have a date" in no_trend(shop)


def test_a_half_scored_period_is_not_compared(sqlite_shop):
    sqlite_shop.load(history() + week(0, LATEST))
    sqlite_shop.load(week(0, USUAL), score=False)

    assert "100 reviews from 2026-03-23 to 2026-03-29 are still pending" in no_trend(sqlite_shop)


def test_periods_scored_by_different_models_are_not_compared(shop):
    shop.load(history())
    shop.load(week(0, LATEST), version="2")

    assert "different model versions" in no_trend(shop)


def test_edited_topics_stop_a_comparison_of_topics_but_not_of_aspects(sqlite_shop):
    sqlite_shop.load(history())
    sqlite_shop.load(week(0, LATEST), analyzers={"topics": {"examples": {"parts": ["lid", "cord"]}}})

    assert "different model versions or topics" in no_trend(sqlite_shop, "--by", "topic")
    assert sqlite_shop.json("changes")[0]["aspect"] == "lid"


def test_a_new_source_and_undated_reviews_are_pointed_out(sqlite_shop):
    sqlite_shop.load([*history(), review("The lid is bad.", days_ago=None)])
    sqlite_shop.load(week(0, LATEST), source="marketplace")

    printed = sqlite_shop.say("changes")

    assert "Only one of the periods has reviews from default, marketplace" in printed
    assert "Reviews with no date are left out: 1." in printed
