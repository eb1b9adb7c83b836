import pytest

from reviewmill.schema.themes import themes
from tests.insights.shop import review, week

REVIEWS = [
    review("The lid is bad. The Lids are awful. Yes, this lid is bad.", stars=1),
    review("Sad to say, but my battery is awful now.", stars=2, product="lamp", days_ago=10),
    review("Batteries are awful. The price is good.", stars=3, product="lamp", days_ago=1),
    review("The battery is great. The price is great.", stars=5, product="lamp"),
    review("Nothing to add.", days_ago=None),
    review("", stars=1),
]


def counts(items, by="theme"):
    return [(item[by], item["reviews"], item["total_reviews"]) for item in items]


def test_aspects_are_ranked_by_reviews_and_not_by_mentions(shop):
    shop.load(REVIEWS)
    shop.load([review("The lid is bad.", stars=1)], score=False)

    battery, lid = items = shop.json("complaints", "--by", "aspect")

    assert counts(items, "aspect") == [("battery", 2, 5), ("lid", 1, 5)]
    assert (battery["share"], battery["stars_gap"], battery["opinions"]) == (0.4, -0.5, ["awful"])
    assert lid["stars_gap"] == pytest.approx(1 - 10 / 3, abs=0.001)
    assert [quote["text"] for quote in battery["quotes"]] == [
        "Sad to say, but my battery is awful now.",
        "Batteries are awful.",
    ]
    assert [quote["text"][quote["start"] : quote["end"]] for quote in lid["quotes"]] == ["lid"]
    assert counts(shop.json("complaints", "--praise", "--limit", "1")) == [("good price", 2, 5)]


def test_filters_narrow_both_the_counts_and_their_denominator(shop):
    shop.load(REVIEWS)
    late = review("The cord is bad.") | {"date": "2026-03-28T23:59:59Z"}
    shop.load([late], source="shop")

    assert counts(shop.json("complaints", "--product", "lamp")) == [("bad battery", 2, 3)]
    assert counts(shop.json("complaints", "--source", "shop")) == [("bad cord", 1, 1)]
    assert counts(shop.json("complaints", "--since", "2026-03-28", "--until", "2026-03-28")) == [
        ("bad battery", 1, 2),
        ("bad cord", 1, 2),
    ]


def test_a_topic_counts_a_review_once_however_many_of_its_aspects_are_named(shop):
    shop.load([review("The waiter is bad. The waitress is bad."), review("The waiter is bad. Zzxqy is bad.")])

    [staff] = shop.json("complaints", "--by", "topic")

    assert (staff["topic"], staff["reviews"], staff["aspects"]) == ("staff", 2, ["waiter", "waitress"])
    assert staff["stars_gap"] is None


def test_a_slip_in_a_filter_is_refused_and_not_taken_for_good_news(shop):
    shop.load(REVIEWS)

    assert "The nearest are: lamp, mug" in shop.refusal("complaints", "--product", "lamps")
    assert "No review has the source x' OR ''='" in shop.refusal("changes", "--source", "x' OR ''='")
    assert "Swap them" in shop.refusal("complaints", "--since", "2026-02-01", "--until", "2026-01-01")


def test_finding_nothing_is_told_apart_from_not_having_looked(sqlite_shop):
    sqlite_shop.load([review("The lid is bad.")], score=False)
    assert "Covers 0 of 1 review. Left out: 1 still pending." in sqlite_shop.say("complaints")

    sqlite_shop.load([review("The lid is good.")])
    assert "Found no theme of complaints in 1 review." in sqlite_shop.say("complaints")
    assert sqlite_shop.json("complaints") == []


def shop_with_a_grave_fault_and_a_common_niggle():
    return (
        week(0, {"Fine.": 100}, 5)
        + week(0, {"The box is bad.": 40}, 5)
        + week(0, {"The box is bad. The motor is awful.": 20}, 1, "fan")
        + week(0, {"The motor is awful.": 5}, 1, "fan")
        + week(0, {"The motor is awful.": 2}, 1, "mixer")
        + week(0, {"Please add a timer.": 9, "The timer is bad.": 1}, 4)
        + week(0, {"Rubbish.": 3}, 1)
    )


def test_fix_first_goes_by_cost_and_does_not_blame_a_niggle_for_its_company(shop):
    shop.load(shop_with_a_grave_fault_and_a_common_niggle())

    motor, timer, box = items = shop.json("complaints")

    assert counts(items) == [("bad motor", 27, 180), ("bad timer", 10, 180), ("bad box", 60, 180)]
    assert motor["stars_cost"] == pytest.approx(27 * 4 / 180, rel=0.07)
    assert motor["stars_cost_interval"][0] < motor["stars_cost"] < motor["stars_cost_interval"][1]
    assert box["stars_gap"] < -0.5
    assert box["stars_cost_interval"][0] < 0 < box["stars_cost_interval"][1]
    assert motor["products"] == [{"product_id": "fan", "reviews": 25}, {"product_id": "mixer", "reviews": 2}]
    assert (motor["nature"], timer["nature"]) == ("fault", "wish")
    assert shop.json("complaints", "--sort", "reviews")[0]["theme"] == "bad box"
    assert counts(shop.json("complaints", "--requests")) == [("bad timer", 9, 180)]


def test_the_terminal_gives_the_cost_and_what_no_theme_explains(sqlite_shop):
    sqlite_shop.load(shop_with_a_grave_fault_and_a_common_niggle())

    printed = sqlite_shop.say("complaints")

    assert "1. bad motor: 27 reviews (15%) · costs 0.5" in printed
    assert "3. bad box: 60 reviews (33%) · no clear cost · fault" in printed
    assert "Of the negative reviews, 10% (3 of 30) fit no theme." in printed


def test_an_ignored_theme_is_in_no_answer_but_still_explains_its_reviews(sqlite_shop):
    sqlite_shop.load(shop_with_a_grave_fault_and_a_common_niggle())
    sqlite_shop.execute(themes.update().where(themes.c.name == "bad motor").values(ignored=True))

    assert [item["theme"] for item in sqlite_shop.json("complaints")] == ["bad timer", "bad box"]
    assert "10% (3 of 30) fit no theme" in sqlite_shop.say("complaints")


def test_an_export_of_only_bad_reviews_has_no_costs_and_goes_by_reviews(sqlite_shop):
    sqlite_shop.load(week(0, {"The lid is bad.": 30}, 2) + week(0, {"The cord is bad.": 20}, 1))

    assert [(item["theme"], item["stars_cost"]) for item in sqlite_shop.json("complaints")] == [
        ("bad lid", None),
        ("bad cord", None),
    ]


def test_each_complaint_has_its_trend(sqlite_shop):
    usual = {"The cord is bad.": 20, "The price is bad.": 10, "Fine.": 20}
    earlier = [row for ago in (1, 2, 3) for row in week(ago, usual)]
    sqlite_shop.load(earlier + week(0, {"The lid is bad.": 20, "The price is bad.": 10, "Fine.": 20}))

    trends = {item["theme"]: item["trend"] for item in sqlite_shop.json("complaints")}

    directions = {name: trend["direction"] for name, trend in trends.items()}
    assert directions == {"bad lid": "rising", "bad cord": "falling", "bad price": "unclear"}
    assert "rising: 40% since 2026-03-23, 0% before" in sqlite_shop.say("complaints")


def test_options_that_disagree_are_refused(sqlite_shop):
    sqlite_shop.load(REVIEWS)

    assert sqlite_shop.run("complaints", "--praise", "--requests").exit_code == 2
    assert sqlite_shop.run("changes", "--json", "--markdown").exit_code == 2
    assert "Only themes tell requests" in sqlite_shop.refusal("complaints", "--requests", "--by", "aspect")


def test_two_faults_that_always_come_together_share_their_cost(sqlite_shop):
    rows = week(0, {"The pump is bad. The valve is bad.": 40, "The lid is bad.": 10}, 1)
    sqlite_shop.load(rows + week(0, {"Fine.": 150}, 5))

    costs = {item["theme"]: item["stars_cost"] for item in sqlite_shop.json("complaints")}

    assert costs == pytest.approx({"bad pump": 0.4, "bad valve": 0.4, "bad lid": 0.2}, abs=0.02)
    assert list(costs) == ["bad pump", "bad valve", "bad lid"]


def test_what_was_mended_long_ago_is_not_what_to_fix_first(sqlite_shop):
    rows = week(0, {"The lid is bad.": 10}, 1) + week(0, {"Fine.": 40}, 5)
    for ago in (1, 2, 3):
        rows += week(ago, {"The cord is bad.": 20}, 1) + week(ago, {"Fine.": 30}, 5)
    sqlite_shop.load(rows)

    lid, cord = sqlite_shop.json("complaints")

    assert (lid["theme"], lid["stars_cost"]) == ("bad lid", pytest.approx(4 * 10 / 50, rel=0.1))
    assert (cord["reviews"], cord["stars_cost"]) == (60, 0)
