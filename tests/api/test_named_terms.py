import pytest

from reviewmill.api.named_terms import NamedTerms
from reviewmill.testing import run_analyzer


def marked(terms, text):
    [findings] = run_analyzer(NamedTerms(terms), [text], found={"stars": [[]]})
    return findings


@pytest.mark.parametrize(
    ("terms", "text", "expected"),
    [
        (["battery"], "Batteries die. The BATTERY is hot.", ["Batteries", "BATTERY"]),
        (["prices"], "The price is priceless.", ["price"]),
        (["battery", "battery life"], "Battery life is bad, like the battery.", ["Battery life", "battery"]),
        (["win"], "The wines win.", ["win"]),
        (["c++", "a/c"], "The C++ course had no A/C.", ["C++", "A/C"]),
        (["screen"], "Nothing of the kind.", []),
    ],
)
def test_terms_are_marked_as_whole_words_in_any_case_and_number(terms, text, expected):
    assert [text[slice(*finding.span)] for finding in marked(terms, text)] == expected


def test_a_term_carries_its_aspect_and_sentence():
    [finding] = marked(["lid"], "It boils fast. Both lids leak.")
    assert (finding.label, finding.data) == ("lid", {"sentence": [15, 30]})


@pytest.mark.parametrize(
    ("term", "text", "forms"),
    [
        ("цена", "Цены высокие, но за эту цену ничего лучше нет.", ["Цены", "цену"]),
        ("habitación", "Las habitaciones están muy sucias.", ["habitaciones"]),
        ("電池", "この電池はすぐ切れます。", ["電池"]),
        ("배터리", "배터리가 너무 빨리 닳아요.", ["배터리"]),
        ("wifi", "部屋のWiFiが遅いです。", ["WiFi"]),
    ],
)
def test_a_term_is_found_in_the_forms_of_its_language(term, text, forms):
    assert [text[slice(*each.span)] for each in marked([term], text)] == forms
