from pathlib import Path

from tests.insights.test_report import browser  # noqa: F401
from tests.trainer.toys import command, marked_reviews, rated_reviews, write_lines

MARKUP = "<img/src=x/onerror=alert(1)>"


def test_the_page_shows_every_picture_and_keeps_users_text_as_text(toy, joint, browser):  # noqa: F811
    flipped = {"start": 0, "end": len(MARKUP), "polarity": "negative"}
    wrong = [
        {"text": f"{MARKUP} The food was superb.", "stars": 1, "aspects": [flipped]},
        {"text": "The food was superb!!", "aspects": [{"start": 4, "end": 8, "polarity": "negative"}]},
    ]
    dev = write_lines(Path("<b>dev.jsonl"), wrong + marked_reviews()[150:])
    data = [
        "--data",
        toy.spans,
        "--data",
        write_lines(Path("stars.jsonl"), rated_reviews()[:50]),
        "--dev",
        dev,
    ]
    command("train", "joint", *data, "--backbone", joint, "--out", "out", "--max-steps", 2)

    page, requests = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(Path("out/training.html").resolve().as_uri())

    assert len(requests) == 1
    assert page.locator("img, b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator("#curves svg").count() == 8
    assert page.locator("#confusions h3").all_inner_texts() == ["stars", "sentiment", "tokens", "polarity"]
    assert page.locator("#data h3").all_inner_texts() == ["Stars", "Sentiments", "Terms", "Length in words"]
    assert "superb" in page.locator("#clouds .positive").inner_text()
    assert MARKUP in page.locator("#mistakes").inner_text()
    assert "food" in page.locator("#mistakes mark.negative").all_inner_texts()
