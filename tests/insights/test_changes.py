from datetime import date, timedelta

import pytest

from reviewmill import Finding
from reviewmill.schema.themes import statements, theme_state
from tests.insights.shop import review, week

USUAL = {"The price is bad.": 10, "The cord is bad.": 20, "The color is good.": 70}
LATEST = {"The price is bad.": 11, "The cord is bad.": 3, "The lid is awful.": 16, "The color is good.": 70}


def history():
    return week(1, USUAL) + week(2, USUAL)


def kinds(items):
    return [(item["theme"], item["kind"]) for item in items]


def status(shop, *options):
    return shop.run("changes", "--alert", "--json", *options).exit_code


def no_trend(shop, *options):
    outcome = shop.run("changes", "--json", *options)
    assert (outcome.exit_code, outcome.stdout) == (0, "[]\n")
    assert status(shop, *options) == 1
    assert outcome.stderr in shop.say("changes", *options)
    return outcome.stderr


@pytest.mark.parametrize(("by", "names"), [("theme", ["bad lid", "bad cord"]), ("aspect", ["lid", "cord"])])
def test_a_new_complaint_and_a_fall_are_reported(shop, by, names):
    shop.load(history() + week(0, LATEST) + week(5, {"The lid is bad.": 50}))

    lid, cord = shop.json("changes", "--by", by)

    assert (lid[by], lid["kind"], lid["new"]) == (names[0], "new", True)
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
    assert (cord[by], cord["kind"], cord["difference"]) == (names[1], "falling", pytest.approx(-0.17))
    assert f"NEW {names[0]}\n    16% (16 of 100) now, 0% (0 of 200) before" in shop.say("changes", "--by", by)


def test_more_reviews_with_the_same_rates_are_no_change(sqlite_shop):
    sqlite_shop.load(history() + week(0, {text: 3 * times for text, times in USUAL.items()}))

    assert sqlite_shop.json("changes") == []
    assert "No complaint rate moved" in sqlite_shop.say("changes")


def test_falling_ratings_are_reported_though_no_complaint_is_named(shop):
    before = week(1, {"Fine.": 80}, stars=5) + week(2, {"Meh.": 20}, stars=1)
    shop.load(before + week(0, {"Never again, what a week.": 31}, stars=1) + week(0, {"Fine.": 9}, stars=5))

    [entry] = shop.json("changes")

    assert (entry["theme"], entry["kind"]) == ("(all reviews)", "rising")
    assert (entry["now"]["reviews"], entry["now"]["total_reviews"], entry["before"]["rate"]) == (31, 40, 0.2)
    assert [quote["text"] for quote in entry["quotes"]] == ["Never again, what a week."]
    assert "the mean rating went from 4.2 to 1.9" in shop.say("changes", "--markdown")
    assert status(shop) == 4


def test_ratings_are_compared_even_where_the_texts_cannot_be_read(sqlite_shop):
    sqlite_shop.load(week(2, {"ดีมาก": 60}, stars=5) + week(1, {"ดีมาก": 30}, stars=5))
    assert "The ratings moved no more than chance" in sqlite_shop.say("changes")
    assert status(sqlite_shop) == 1

    sqlite_shop.load(week(0, {"แย่มาก": 30}, stars=1))
    assert kinds(sqlite_shop.json("changes")) == [("(all reviews)", "rising")]
    assert "Complaints cannot be compared: 0 of the 30" in sqlite_shop.say("changes")
    assert status(sqlite_shop) == 4


def test_what_got_worse_comes_before_any_number_of_falls(sqlite_shop):
    six = " ".join(f"The {part} is bad." for part in ("arm", "base", "cord", "dial", "edge", "foot"))
    sqlite_shop.load(week(1, {six: 100, "Fine.": 100}, 3) + week(0, {"The lid is bad.": 8, "Fine.": 92}, 3))

    assert [kind for _, kind in kinds(sqlite_shop.json("changes"))] == ["new", *["falling"] * 6]
    assert kinds(sqlite_shop.json("changes", "--limit", "1")) == [("bad lid", "new")]
    assert "Not shown: 6 more changes" in sqlite_shop.say("changes", "--limit", "1")


def test_the_alert_tells_worse_from_quiet_from_unknown(sqlite_shop):
    sqlite_shop.load(history() + week(0, LATEST))

    assert status(sqlite_shop) == 4
    assert status(sqlite_shop, "--until", "2026-03-22") == 0
    assert status(sqlite_shop, "--until", "2026-03-15") == 1
    assert sqlite_shop.run("changes").exit_code == 0


def test_good_news_alone_raises_no_alert(sqlite_shop):
    sqlite_shop.load(history() + week(0, {"The color is good.": 100}))

    assert {kind for _, kind in kinds(sqlite_shop.json("changes"))} == {"falling"}
    assert status(sqlite_shop) == 0


def test_the_periods_can_be_chosen(sqlite_shop):
    sqlite_shop.load(history() + week(0, LATEST))

    assert sqlite_shop.json("changes", "--until", "2026-03-22") == []
    [lid] = sqlite_shop.json("changes", "--days", "14", "--baseline-days", "9999999", "--limit", "1")
    assert (lid["now"]["total_reviews"], lid["before"]["total_reviews"]) == (200, 100)


@pytest.mark.parametrize("day", ["2062-03-29", "1980-01-01"])
def test_an_impossible_date_is_flagged_and_moves_no_window(shop, day):
    shop.load([*history(), *week(0, LATEST), review("The lid is bad.") | {"review_id": "odd", "date": day}])

    lid = shop.json("changes")[0]

    assert (lid["theme"], lid["now"]["until"], lid["now"]["reviews"]) == ("bad lid", "2026-03-29", 16)
    assert f"1 review has an impossible date, which is ignored: {day} for review odd" in shop.say("changes")
    assert shop.json("complaints", "--since", "2026-03-23")[0]["total_reviews"] == 100


def test_an_old_week_is_not_passed_off_as_the_latest(sqlite_shop, monkeypatch):
    sqlite_shop.load(history() + week(0, LATEST))

    monkeypatch.setattr("reviewmill.insights.wording.today", lambda: date(2029, 6, 1))
    assert "The newest review is from 2026-03-29, 3 years ago" in sqlite_shop.say("changes")

    monkeypatch.setattr("reviewmill.insights.wording.today", lambda: date(2026, 3, 29) + timedelta(days=2))
    assert "The newest review" not in sqlite_shop.say("changes")


def test_a_sparse_feed_widens_the_window_unless_it_was_chosen(sqlite_shop):
    texts = [{"The lid is bad.": 2, "Fine.": 2}] * 5 + [{"Fine.": 4}] * 25
    sqlite_shop.load([row for weeks_ago, each in enumerate(texts) for row in week(weeks_ago, each, stars=3)])

    [lid] = sqlite_shop.json("changes")

    assert (lid["now"]["since"], lid["now"]["total_reviews"]) == ("2026-02-23", 20)
    assert lid["before"]["total_reviews"] == 80
    assert "too few reviews, so the period was widened to 5 weeks" in sqlite_shop.say("changes")
    assert "Too few reviews to compare complaints: 4 from" in no_trend(sqlite_shop, "--days", "7")


def test_a_gap_before_the_latest_week_widens_the_earlier_period(sqlite_shop):
    sqlite_shop.load(week(9, USUAL) + week(0, LATEST))

    assert sqlite_shop.json("changes")[0]["theme"] == "bad lid"
    assert "The earlier period had too few reviews, and was widened to 9 weeks" in sqlite_shop.say("changes")


def test_missing_dates_get_a_plain_word(shop):
    shop.load([review("The lid is bad.", days_ago=None)])

    assert "No reviews have a date" in no_trend(shop)


def test_a_half_scored_period_is_not_compared(sqlite_shop):
    sqlite_shop.load(history() + week(0, LATEST))
    sqlite_shop.load(week(0, USUAL), score=False)

    assert "100 of the reviews from 2026-03-23 to 2026-03-29 are still pending" in no_trend(sqlite_shop)


def test_statements_on_their_way_to_themes_are_no_news(sqlite_shop):
    sqlite_shop.load(history() + week(0, LATEST))

    sqlite_shop.execute(theme_state.update().values(swept_to=0))
    assert "still being sorted into the newest themes" in no_trend(sqlite_shop)

    sqlite_shop.execute(statements.update().where(statements.c.kind == "problem").values(waits_for=1))
    assert "still pending" in no_trend(sqlite_shop)


@pytest.mark.parametrize("by", ["theme", "aspect"])
def test_a_change_of_model_is_not_a_change_in_customers(shop, by):
    shop.load(history())
    shop.load(week(0, {"The lid is bad.": 100}), version="2")

    assert "different model versions" in no_trend(shop, "--by", by)
    assert {entry["trend"] for entry in shop.json("complaints", "--by", by)} == {None}


def test_edited_topics_stop_a_comparison_of_topics_but_not_of_aspects(sqlite_shop):
    sqlite_shop.load(history())
    sqlite_shop.load(week(0, LATEST), analyzers={"topics": {"examples": {"parts": ["lid", "cord"]}}})

    assert "different model versions or topics" in no_trend(sqlite_shop, "--by", "topic")
    assert sqlite_shop.json("changes", "--by", "aspect")[0]["aspect"] == "lid"


def test_a_new_source_and_undated_reviews_are_pointed_out(sqlite_shop):
    sqlite_shop.load([*history(), review("The lid is bad.", days_ago=None)])
    sqlite_shop.load(week(0, LATEST), source="marketplace")

    printed = sqlite_shop.say("changes")

    assert "Only one of the periods has reviews from default, marketplace" in printed
    assert "The periods leave out 1 review with no usable date." in printed


def test_a_plugins_labels_get_the_same_rankings_and_alerts(shop):
    def urgency(each, claims):
        return [Finding("lawyer")] * 2 if "sue" in each.text else []

    rows = (
        week(1, {"Fine.": 60}, 5) + week(0, {"Fine.": 50}, 5) + week(0, {"Fix it or I shall sue you.": 9}, 3)
    )
    shop.load(rows, plugins={"urgency": urgency})

    [change], [entry] = (shop.json(command, "--by", "urgency") for command in ("changes", "complaints"))

    assert (change["urgency"], change["kind"], change["now"]["reviews"]) == ("lawyer", "new", 9)
    assert (entry["urgency"], entry["reviews"], entry["total_reviews"]) == ("lawyer", 9, 119)
    assert entry["stars_cost"] == pytest.approx(2 * entry["trend"]["now"]["rate"], rel=0.05)
    assert entry["quotes"][0]["text"] == "Fix it or I shall sue you."
    assert status(shop, "--by", "urgency") == 4
    assert "Did you mean urgency?" in shop.refusal("changes", "--by", "urgent")
    assert "`reviewmill rescore` with that plugin" in shop.refusal("changes", "--by", "payments")
    assert "do not tell praise from blame" in shop.refusal("complaints", "--by", "urgency", "--praise")
