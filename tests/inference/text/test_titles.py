import pytest

from reviewmill.inference.text.titles import readable_title


@pytest.mark.parametrize(
    "title", ["Five Stars", "one star", "5 stars!", "4/5", "★★★☆☆", "3 out of 5 stars", "5*", None]
)
def test_a_title_that_only_restates_the_rating_is_not_read(title):
    assert readable_title(title) == ""


@pytest.mark.parametrize(
    "title",
    [
        "Cinco estrellas",
        "Fünf Sterne",
        "Une étoile",
        "4 su 5",
        "Пять звёзд",
        "5 yıldız",
        "星5つ",
        "★1",
        "五星好评",
    ],
)
def test_nor_is_it_in_another_language(title):
    assert readable_title(title) == ""


def test_a_rating_within_a_title_is_blanked_out_in_place():
    assert readable_title("2 stars: it leaks") == "       : it leaks"


@pytest.mark.parametrize(
    "title",
    ["No start button", "Broke after 5 days", "Open 24/7", "👍", "Un desastre", "三星手机", "一星期就坏了"],
)
def test_other_titles_are_read_as_they_are(title):
    assert readable_title(title) == title
