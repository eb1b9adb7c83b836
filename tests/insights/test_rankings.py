import pytest

from reviewmill.schema.ledger import mentions
from reviewmill.worker.store.database import open_database
from tests.insights.shop import review

REVIEWS = [
    review("The lid is bad. The Lids are awful. Yes, this lid is bad.", stars=1),
    review("Sad to say, but my battery is awful now.", stars=2, product="lamp", days_ago=10),
    review("Batteries are awful. The price is good.", stars=3, product="lamp", days_ago=1),
    review("The battery is great. The price is great.", stars=5, product="lamp"),
    review("Nothing to add.", days_ago=None),
    review("", stars=1),
]


def counts(items, by="aspect"):
    return [(item[by], item["reviews"], item["total_reviews"]) for item in items]


def test_complaints_are_ranked_by_reviews_and_not_by_mentions(shop):
    shop.load(REVIEWS)
    shop.load([review("The lid is bad.", stars=1)], score=False)

    battery, lid = items = shop.json("complaints")

    assert counts(items) == [("battery", 2, 5), ("lid", 1, 5)]
    assert (battery["share"], battery["stars_gap"], battery["opinions"]) == (0.4, -0.5, ["awful"])
    assert lid["stars_gap"] == pytest.approx(1 - 10 / 3, abs=0.001)
    assert [quote["text"] for quote in battery["quotes"]] == [
        "Sad to say, but my battery is awful now.",
        "Batteries are awful.",
    ]
    assert [quote["text"][quote["start"] : quote["end"]] for quote in lid["quotes"]] == ["lid"]
    assert counts(shop.json("complaints", "--praise", "--limit", "1")) == [("price", 2, 5)]


def test_filters_narrow_both_the_counts_and_their_denominator(shop):
    shop.load(REVIEWS)
    late = review("The cord is bad.") | {"date": "2026-03-28T23:59:59Z"}
    shop.load([late], source="shop")

    assert counts(shop.json("complaints", "--product", "lamp")) == [("battery", 2, 3)]
    assert counts(shop.json("complaints", "--source", "shop")) == [("cord", 1, 1)]
    assert counts(shop.json("complaints", "--since", "2026-03-28", "--until", "2026-03-28")) == [
        ("battery", 1, 2),
        ("cord", 1, 2),
    ]


def test_a_topic_counts_a_review_once_however_many_of_its_aspects_are_named(shop):
    shop.load([review("The waiter is bad. The waitress is bad."), review("The waiter is bad. Zzxqy is bad.")])

    [staff] = shop.json("complaints", "--by", "topic")

    assert (staff["topic"], staff["reviews"], staff["aspects"]) == ("staff", 2, ["waiter", "waitress"])
    assert staff["stars_gap"] is None


def test_the_gap_in_stars_is_labelled_as_an_association(sqlite_shop):
    sqlite_shop.load(REVIEWS)

    printed = sqlite_shop.say("complaints")

    assert " 1. battery  2 reviews · 40.0% · 0.5 stars lower*" in printed
    assert "“Batteries are awful.” lamp, 2026-03-28, 3/5" in printed
    assert "an association" in printed


def test_a_slip_in_a_filter_is_refused_and_not_taken_for_good_news(shop):
    shop.load(REVIEWS)

    assert "The nearest are: lamp, mug" in shop.refusal("complaints", "--product", "lamps")
    assert "No review has the source x' OR ''='" in shop.refusal("changes", "--source", "x' OR ''='")
    assert "Swap them" in shop.refusal("complaints", "--since", "2026-02-01", "--until", "2026-01-01")


def test_finding_nothing_is_told_apart_from_not_having_looked(sqlite_shop):
    sqlite_shop.load([review("The lid is bad.")], score=False)
    assert "No reviews have been scored" in sqlite_shop.say("complaints")

    sqlite_shop.load([review("The lid is good.")])
    assert "Found no complaints about any aspect in 1 review." in sqlite_shop.say("complaints")
    assert sqlite_shop.json("complaints") == []


def test_a_quote_from_an_endless_sentence_is_cut_at_spaces_around_its_term(sqlite_shop):
    text = "well 👍 " * 200 + "the lid is bad" + " and more" * 200
    sqlite_shop.load([review(text)])

    [quote] = sqlite_shop.json("complaints")[0]["quotes"]

    assert f" {quote['text']} " in text
    assert quote["text"][quote["start"] : quote["end"]] == "lid"
    assert 150 < len(quote["text"]) < 210


def test_review_text_cannot_steer_the_terminal(sqlite_shop):
    text = "\x1b[2J\x9b\u202e [bold red]my \x07lid is bad[/] :smile:"
    sqlite_shop.load([review(text, product="mug\x1b]0;title\x07")])

    for printed in (sqlite_shop.say("complaints"), sqlite_shop.say("complaints", "--json")):
        assert not set(printed) & set("\x1b\x9b\u202e\x07")
        assert "[bold red]my" in printed
        assert ":smile:" in printed


def test_quotes_whose_rating_bears_them_out_come_first(sqlite_shop):
    sqlite_shop.load([review("The lid is awful.", stars=1), review("Not that the lid is bad.", stars=5)])

    assert [quote["given_stars"] for quote in sqlite_shop.json("complaints")[0]["quotes"]] == [1, 5]


def test_each_phrase_of_an_opinion_counts_on_its_own(shop):
    shop.load([review("The lid is bad.")])
    with open_database(shop.db) as database, database.transaction() as connection:
        connection.execute(mentions.update().values(opinion="badly made; Not; leaks"))

    assert shop.json("complaints")[0]["opinions"] == ["badly made", "leaks"]
