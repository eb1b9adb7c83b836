import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.insights.shop import review, week

QUIET = ("gpu", "quic", "background-networking", "component-update", "sync")
MARKUP = "<img/src=x/onerror=alert(1)>"
SECTIONS = ["changes", "complaints", "praise", "timeline", "stars", "products", "examples", "loads"]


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
    assert words(page, ".figures").startswith("reviews 120 mean stars given 3.67 read as positive 50%")
    assert words(page, ".change").startswith("lid New complaint Now 50.0% (20 of 40) Before 0.0% (0 of 80)")
    assert words(page, "#complaints li").startswith("lid 16.7% 20 reviews · 3.2 stars lower* They say awful")
    assert words(page, "#praise li").startswith("color 66.7% 80 reviews")
    assert page.locator(".timeline b").all_inner_texts() == ["0%", "–", "0%", "50%"]
    assert words(page, "#stars tr:last-child") == "1 ★ 33% 17%"
    assert words(page, "#products tbody tr") == "lamp 80 5.0 0% price 20 color 80"
    assert words(page, "#examples blockquote mark.negative") in ("lid", "price")
    assert words(page, "#loads tbody tr").endswith("✓ done 120 120 0 0 0 0")
    assert str(shop.folder) not in page.content()


def test_users_text_stays_text(sqlite_shop, open_report):
    text = f"👍 </style><script>alert(1)</script> {{{{ 7 * 7 }}}} the {MARKUP} is bad"
    sqlite_shop.load([review(text, product=MARKUP), review("Fine.")], source=MARKUP)

    page = open_report(sqlite_shop, "--source", MARKUP)

    assert page.locator("script, img").count() == 0
    assert words(page, "#examples blockquote p") == text
    assert words(page, "#examples blockquote mark") == words(page, "#complaints mark") == MARKUP


def test_nothing_spills_sideways_on_a_phone_or_a_desktop(sqlite_shop, open_report):
    long = "w" * 150
    old = review(f"The {long} is bad.", stars=1, days_ago=100, product=long)
    sqlite_shop.load([*busy_month(), old], source=long[:90])
    page = open_report(sqlite_shop)

    for width in (320, 390, 900, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert not page.evaluate(
            "[...document.querySelectorAll('section')].some(s => s.scrollWidth > s.clientWidth)"
        )


def test_praise_and_blame_differ_by_more_than_colour(sqlite_shop, open_report):
    sqlite_shop.load(
        [review("The lid is bad. The color is good."), review("It is bad."), review("It is good.")]
    )
    page = open_report(sqlite_shop)

    def style(selector, name, part=None):
        read = "(element, [name, part]) => getComputedStyle(element, part)[name]"
        return page.locator(selector).first.evaluate(read, [name, part])

    assert style("#examples mark.negative", "content", "::after") == '"−"'
    assert style("#examples mark.positive", "content", "::after") == '"+"'
    assert style(".stack .negative", "backgroundImage") != style(".stack .positive", "backgroundImage")


def test_a_store_with_nothing_scored_or_dated_says_so(shop, open_report):
    shop.load([review("The lid is bad.", days_ago=None, product=None)], score=False)

    page = open_report(shop, "--by", "topic")

    assert "leave out 1 review still pending" in words(page, "header")
    assert "No reviews have a date" in words(page, "#changes")
    assert "No reviews have been scored for topics" in words(page, "#complaints")
    assert "⚠ scoring" in words(page, "#loads")


def test_a_timeline_across_model_versions_carries_a_warning(sqlite_shop, open_report):
    sqlite_shop.load([review("The lid is bad.", days_ago=400)])
    sqlite_shop.load([review("The lid is good.")], version="2")

    assert "Different model versions" in words(open_report(sqlite_shop), "#timeline")


def test_the_report_never_overwrites_a_file_of_another_kind(sqlite_shop, tmp_path):
    sqlite_shop.load([review("The lid is bad.")])

    assert "is not an .html file" in sqlite_shop.refusal("report", "--out", sqlite_shop.db)
    assert "Cannot write" in sqlite_shop.refusal("report", "--out", str(tmp_path / "missing" / "report.html"))
    assert sqlite_shop.json("complaints")[0]["aspect"] == "lid"
