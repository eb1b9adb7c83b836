import pytest
from markdown_it import MarkdownIt

from reviewmill.insights.evidence import mask_contacts
from reviewmill.schema.ledger import mentions, reviews
from reviewmill.schema.themes import statements
from tests.insights.shop import review


def quotes(shop, *options):
    return shop.json("complaints", *options)[0]["quotes"]


def marked(quote):
    return quote["text"][quote["start"] : quote["end"]]


@pytest.mark.parametrize("by", ["theme", "aspect"])
def test_five_star_praise_is_not_quoted_under_a_complaint(sqlite_shop, by):
    sqlite_shop.load([review("The lid is awful.", 1), review("Who says that the lid is bad? I love it.", 5)])

    assert [quote["given_stars"] for quote in quotes(sqlite_shop, "--by", by)] == [1]


def test_a_theme_is_quoted_by_its_most_typical_statements(shop):
    texts = ["A stray says its lid is bad.", "I find that the lid is bad.", "My wife says the lid is bad."]
    rows = [review(text) for text in texts]
    shop.load(rows)
    shop.execute(statements.update().values(vector=bytes([100, 0])))
    stray = (
        reviews.select()
        .with_only_columns(reviews.c.review_key)
        .where(reviews.c.review_id == rows[0]["review_id"])
    )
    shop.execute(statements.update().where(statements.c.review_key.in_(stray)).values(vector=bytes([0, 100])))

    assert quotes(shop)[-1]["text"] == texts[0]


def test_a_statement_is_quoted_in_its_sentence_from_the_title_or_the_text(sqlite_shop):
    sqlite_shop.load(
        [
            review("Came on time. Sadly the lid is bad, I think! Never again.") | {"title": "Hm"},
            review("See above.") | {"title": "Its lid is awful"},
        ]
    )

    assert [(quote["text"], marked(quote)) for quote in quotes(sqlite_shop)] == [
        ("Sadly the lid is bad, I think!", "lid is bad"),
        ("Its lid is awful", "lid is awful"),
    ]


def test_a_quote_from_an_endless_sentence_is_cut_at_spaces_and_shows_it(sqlite_shop):
    text = "well 👍 " * 200 + "the lid is bad" + " and more" * 200
    sqlite_shop.load([review(text)])

    [quote] = quotes(sqlite_shop)

    assert f" {quote['text']} " in text
    assert (marked(quote), quote["cut_before"], quote["cut_after"]) == ("lid is bad", True, True)
    assert 150 < len(quote["text"]) <= 200
    assert "“…" in sqlite_shop.say("complaints")
    assert "…”" in sqlite_shop.say("complaints")


@pytest.mark.parametrize(
    "contact",
    [
        "jo.o'neil+x@mail.example.co.uk",
        "+44 (0)20 7946 0958",
        "(415) 555-0132",
        "07700900123",
        "06.12.34.56.78",
    ],
)
def test_a_contact_is_masked_whole(contact):
    assert mask_contacts(f"Write to {contact}. Now") == f"Write to {'•' * len(contact)}. Now"


@pytest.mark.parametrize(
    "text",
    ["on 2026-03-29 10:30", "on 29/03/2026", "from 2019-2023", "$1,299,000.50", "v10.2.1 @home", "3-5 days"],
)
def test_dates_and_prices_are_not_masked(text):
    assert mask_contacts(text) == text


def test_contacts_are_masked_in_every_answer_unless_asked_for(sqlite_shop, tmp_path):
    sqlite_shop.load([review("Call 555-010-9999 or jo@example.com: the lid is bad. 5550109999 is bad.", 1)])
    page = tmp_path / "report.html"
    sqlite_shop.say("report", "--out", str(page), "--by", "aspect")

    for options in ([], ["--json"], ["--markdown"], ["--by", "aspect"]):
        printed = sqlite_shop.say("complaints", *options) + page.read_text()
        assert "9999" not in printed
        assert "example.com" not in printed
    lid = sqlite_shop.json("complaints")[1]["quotes"][0]
    assert (lid["text"][:8], marked(lid)) == ("Call •••", "lid is bad")
    assert "555-010-9999 or jo@example.com" in sqlite_shop.say("complaints", "--unmasked")


def test_review_text_cannot_steer_the_terminal(sqlite_shop):
    text = "\x1b[2J\x9b\u202e [bold red]my \x07lid is bad[/] :smile:"
    sqlite_shop.load([review(text, product="mug\x1b]0;title\x07")])

    for printed in (sqlite_shop.say("complaints"), sqlite_shop.say("complaints", "--json")):
        assert not set(printed) & set("\x1b\x9b\u202e\x07")
        assert "[bold red]my" in printed
        assert ":smile:" in printed


def test_review_text_stays_text_in_markdown(sqlite_shop):
    text = "<b>[x](http://a/b) **my** `x` @here | lid is bad _too_"
    sqlite_shop.load([review(text, 1, product="![mug](c)\n# big")])

    printed = sqlite_shop.say("complaints", "--markdown")
    tokens = MarkdownIt().parse(printed)
    quoted = tokens[[token.type for token in tokens].index("blockquote_open") + 2].children

    assert printed.startswith("## Top complaints, by number of reviews\n\nCovers 1 review.")
    assert "**1. bad lid**: 1 review · fault" in printed
    assert [token.type for token in quoted] == ["text", "strong_open", "text", "strong_close", "text"]
    assert "".join(token.content for token in quoted).startswith(f"“{text}” ![mug](c) # big")


def test_each_phrase_of_an_opinion_counts_on_its_own(shop):
    shop.load([review("The lid is bad.")])
    shop.execute(mentions.update().values(opinion="badly made; Not; leaks"))

    assert shop.json("complaints", "--by", "aspect")[0]["opinions"] == ["badly made", "leaks"]


def test_a_japanese_quote_is_its_sentence_and_a_long_one_is_cut_at_commas(sqlite_shop):
    endless = "届くのが遅くて困りましたが、" * 30 + " lid is bad" + "、箱も潰れていて残念でした" * 30
    sqlite_shop.load([review("「最高！」と聞いた。でも lid is bad、残念!もう買わない。"), review(endless)])

    short, long = quotes(sqlite_shop)

    assert short["text"] == "でも lid is bad、残念!"
    assert (marked(long), long["cut_before"], long["cut_after"]) == ("lid is bad", True, True)
    assert f"、{long['text']}、" in endless
    assert len(long["text"]) <= 100


def test_masking_takes_no_more_than_the_contact_where_there_are_no_spaces():
    text = "連絡はa@example.jpか０９０－１２３４－５６７８へ。購入は2024-01-05です"
    assert mask_contacts(text) == f"連絡は{'•' * 12}か{'•' * 13}へ。購入は2024-01-05です"
