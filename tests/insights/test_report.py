import os
import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from reviewmill.schema.ledger import reviews
from tests.insights.shop import review, thai_reviews, week

QUIET = ("gpu", "quic", "background-networking", "component-update", "sync")
MARKUP = "<img/src=x/onerror=alert(1)>"
SECTIONS = ["summary", "changes", "complaints", "products", "praise", "timeline", "stars", "loads"]

# The numbers and dates whose last character is not drawn on the same line as their first, and to its right.
BROKEN_FIGURES = r"""() => {
  const broken = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const box = (node, at) => {
    const range = new Range();
    range.setStart(node, at), range.setEnd(node, at + 1);
    return range.getBoundingClientRect();
  };
  for (let node; (node = texts.nextNode()); ) {
    if (node.parentElement.closest("pre, bdi")) continue;
    for (const found of node.data.matchAll(/\d+ [A-Z][a-z]{2} \d{4}|\d[\d,.]*[\d%]/g)) {
      const first = box(node, found.index), last = box(node, found.index + found[0].length - 1);
      if (first.top !== last.top || first.left > last.left) broken.push(found[0]);
    }
  }
  return broken;
}"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        missing = "Chromium is not installed. On Debian: apt-get install chromium"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)

    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{feature}" for feature in QUIET)]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def open_report(browser, tmp_path):
    """Writes a shop's report and opens it, checking that the page asks for nothing and logs nothing."""
    page = browser.new_page()
    events = []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))

    def open_report(shop, *options):
        path = tmp_path / "report.html"
        shop.say("report", "--out", str(path), *options)
        events.clear()
        page.goto(path.as_uri())
        assert events == [path.as_uri()]
        return page

    yield open_report
    page.close()


def busy_month():
    usual = {"The price is bad. The color is good.": 10, "The color is great.": 30}
    earlier = [row | {"rating": 5, "product_id": "lamp"} for row in week(1, usual) + week(3, usual)]
    return earlier + [row | {"rating": 1} for row in week(0, {"The lid is awful.": 20, "Fine.": 20})]


def words(page, selector):
    return " ".join(page.locator(selector).first.inner_text().split())


def test_the_report_shows_the_right_figures_in_every_section(shop, open_report):
    shop.load(busy_month())

    page = open_report(shop)

    assert [section.get_attribute("id") for section in page.locator("section").all()] == SECTIONS
    assert words(page, ".figures") == "reviews 120 mean rating 3.67 negative (1–2 ★) 33%"
    assert words(page, "#coverage").startswith("Covers all 120 reviews.")
    assert words(page, "#summary").startswith(
        "Something got worse in the week to 29 Mar 2026. “bad lid” came up in 50% of reviews, and in none "
        "before. The share of negative reviews rose, and the mean rating went from 5.0 to 1.0. "
        "Fix “bad lid” first. It comes up in 50% of reviews since 25 Mar 2026, "
        "and costs the mean rating about 1."
    )
    assert "bad lid new Now 50% (20 of 40) Before 0% (0 of 80)" in words(page, "#changes")
    assert words(page, ".fix").startswith(
        "1 bad lid fault ↑ rising The lid is awful. 1 ★ · 29 Mar 2026 · mug"
    )
    assert "50% (20 of 40) fit no theme" in words(page, "#complaints")
    assert words(page, "#praise summary") == "good color ↓ falling 80 reviews (67%)"
    steps = page.locator("#timeline .columns i").evaluate_all("all => all.map(step => step.title)")
    assert steps == ["2 Mar: 0% (0 of 40)", "", "16 Mar: 0% (0 of 40)", "23 Mar: 100% (40 of 40)"]
    assert words(page, "#stars dl") == "5 ★ 67% 4 ★ 0% 3 ★ 0% 2 ★ 0% 1 ★ 33%"
    assert words(page, ".product") == "mug worse than the rest 40 reviews · 1.0 ★ 100% negative bad lid (20)"
    assert words(page, "#loads tbody tr").endswith("done 120 120 0 0 0 0")
    assert str(shop.folder) not in page.content()


def test_whatever_opens_shows_its_reviews_and_a_query_for_all_of_them(shop, open_report):
    shop.load([row | {"product_id": f"{row['product_id']}'s"} for row in busy_month()])
    page = open_report(shop, "--since", "2026-03-10")

    assert page.locator(".reviews:visible").count() == 0
    page.locator(".fix summary").first.click()
    assert words(page, ".reviews:visible").startswith("The newest 10 of 20 reviews. The lid is awful.")

    assert page.locator(".reviews").count() >= 7
    for opened in page.locator(".reviews").all():
        ids = {row["review_id"] for row in shop.rows(opened.locator("pre").text_content())}
        listed = [cite.rpartition("id ")[2] for cite in opened.locator("cite").all_text_contents()]
        stated = re.search(r"newest 10 of (\d+)", opened.text_content())
        assert set(listed) <= ids
        assert len(ids) == (int(stated[1]) if stated else len(listed))


def test_a_dump_that_the_model_cannot_read_is_judged_by_its_ratings(sqlite_shop, open_report):
    sqlite_shop.load(thai_reviews())

    page = open_report(sqlite_shop)

    assert "Covers only 4 of 404 reviews" in words(page, "header .warning")
    assert "400 in Thai" in words(page, "header .warning")
    assert "2 Mar 2026 to 29 Mar 2026" in words(page, "header")
    assert words(page, ".figures") == "reviews 404 mean rating 4.60 negative (1–2 ★) 9.9%"
    assert words(page, "#summary").count("Too few of the reviews were read") == 1
    assert words(page, "#praise summary") == "good lid 4 reviews"
    assert words(page, ".product") == "lamp worse than the rest 40 reviews · 1.0 ★ 100% negative"


def test_a_sliver_with_no_ratings_gives_no_share_at_all(sqlite_shop, open_report):
    sqlite_shop.load([row | {"rating": None} for row in thai_reviews()])

    assert "%" not in words(open_report(sqlite_shop), "body")


def test_the_worst_products_are_shown_however_small_but_not_on_one_review(sqlite_shop, open_report):
    rows = week(0, {"The wiring is awful.": 11}, 1, "heater") + week(0, {"Meh.": 1}, 1, "rare")
    for number in range(30):
        rows += week(0, {"Fine.": 12}, 5, f"p{number}") + week(0, {"Meh.": 1}, 1, f"p{number}")
    sqlite_shop.load(rows)

    page = open_report(sqlite_shop)

    assert words(page, ".product").startswith(
        "heater worse than the rest 11 reviews · 1.0 ★ 11 of 11 negative"
    )
    assert page.locator(".product .badge").count() == 1
    assert "heater does worse than the other products" in words(page, "#summary")
    assert words(page, ".product + blockquote p") == "The wiring is awful."


def test_an_impossible_date_leaves_the_timeline_and_the_changes_alone(sqlite_shop, open_report):
    sqlite_shop.load([*busy_month(), review("Fine.", 5) | {"date": "2062-01-01"}])

    page = open_report(sqlite_shop)

    assert "1 review has an impossible date" in words(page, "header")
    assert page.locator("#timeline .columns i").count() == 4
    assert "bad lid new" in words(page, "#changes")


def test_users_text_stays_text(sqlite_shop, open_report):
    text = f"👍 </style><script>alert(1)</script> {{{{ 7 * 7 }}}} the {MARKUP} is bad"
    row = review(text, product=MARKUP) | {"review_id": MARKUP}
    sqlite_shop.load([row, review("Fine.")], source=MARKUP)

    page = open_report(sqlite_shop, "--source", MARKUP)

    assert page.locator("script, img").count() == 0
    assert words(page, "#complaints blockquote p") == text
    assert words(page, "#complaints mark") == f"{MARKUP} is bad"
    assert page.locator(".reviews cite").first.text_content().endswith(f"{MARKUP} · id {MARKUP}")


def test_long_and_arabic_names_break_no_figure_and_turn_no_date(sqlite_shop, open_report):
    long, arabic = "w" * 180, "كوب سفر حراري"
    rows = week(0, {f"The {long} is bad.": 30}, 1, long) + week(0, {"The handle is bad.": 30}, 1, arabic)
    sqlite_shop.load([*busy_month(), *rows], source=long[:90])
    page = open_report(sqlite_shop)
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")

    for width in (320, 390, 900, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert not page.evaluate(
            "[...document.querySelectorAll('section')].some(s => s.scrollWidth > s.clientWidth)"
        )
        assert page.evaluate(BROKEN_FIGURES) == []


def test_bars_of_stars_share_one_scale_and_negative_differs_by_more_than_colour(sqlite_shop, open_report):
    sqlite_shop.load(week(0, {"Fine.": 40}, 5) + week(0, {"Meh.": 10}, 1))
    page = open_report(sqlite_shop)

    five, *_, one = page.locator("#stars .fill").all()

    assert five.bounding_box()["width"] == pytest.approx(4 * one.bounding_box()["width"], abs=1)
    pattern = "bar => getComputedStyle(bar).backgroundImage"
    assert five.evaluate(pattern) != one.evaluate(pattern)


def test_a_printed_heading_stays_with_what_follows(sqlite_shop, open_report):
    sqlite_shop.load(busy_month())
    page = open_report(sqlite_shop)

    page.emulate_media(media="print")

    breaks = page.locator("h2, h3, h2 + .aside").evaluate_all(
        "all => all.map(h => getComputedStyle(h).breakAfter)"
    )
    assert set(breaks) == {"avoid"}
    assert "Read the reviews" not in words(page, "main")


def test_a_store_with_nothing_scored_or_dated_or_stored_says_so(shop, open_report):
    shop.load([review("The lid is bad.", days_ago=None, product=None)], score=False)

    page = open_report(shop, "--by", "topic")

    assert "1 still pending" in words(page, "header")
    assert "No reviews have a date" in words(page, "#changes")
    assert "scoring" in words(page, "#loads")

    shop.execute(reviews.delete())
    page = open_report(shop)
    assert words(page, "#coverage") == "There are no reviews. Load some with reviewmill run FILE."
    assert "date" not in words(page, "main")


def test_a_timeline_across_model_versions_carries_a_warning(sqlite_shop, open_report):
    sqlite_shop.load(week(3, {"The lid is bad.": 30}))
    sqlite_shop.load(week(0, {"The lid is good.": 30}), version="2")

    page = open_report(sqlite_shop)

    assert "Different model versions" in words(page, "#timeline")
    assert "`" not in words(page, "body")


def test_the_report_never_overwrites_a_file_of_another_kind(sqlite_shop, tmp_path):
    sqlite_shop.load([review("The lid is bad.")])

    assert "is not an .html file" in sqlite_shop.refusal("report", "--out", sqlite_shop.db)
    assert "Cannot write" in sqlite_shop.refusal("report", "--out", str(tmp_path / "missing" / "report.html"))
    assert sqlite_shop.json("complaints")[0]["theme"] == "bad lid"
