import pytest

from reviewmill import Review
from reviewmill.plugins.pros_and_cons import is_denial, terse_items


@pytest.mark.parametrize(
    "text",
    [
        "Nothing really.",
        "Nada",
        "¡Nada que objetar!",
        "Gar nichts.",
        "RAS",
        "Не обнаружил",
        "特になし",
        "没有缺点",
    ],
)
def test_a_column_with_nothing_to_list_is_known_in_any_language(text):
    assert is_denial(text, (0, len(text)))


@pytest.mark.parametrize(
    "text", ["Nothing works", "Nada funciona", "Keine Steckdosen", "Нет вайфая", "没有热水", "Geen wifi"]
)
def test_a_complaint_that_begins_alike_is_no_denial(text):
    assert not is_denial(text, (0, len(text)))


@pytest.mark.parametrize(
    ("language", "text", "items"),
    [
        ("en", "En suite and view", ["En suite", "view"]),
        ("es", "El ruido y la cama", ["El ruido", "la cama"]),
        ("ja", "朝食、騒音", ["朝食", "騒音"]),
        ("ja", "部屋はきれいでしたが少し狭かったです", []),
    ],
)
def test_a_terse_list_is_cut_into_its_items(language, text, items):
    whole = 0, len(text)
    assert [text[slice(*span)] for span in terse_items(Review(text, cons=whole), [whole], language)] == items
