import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewmill.plugins.aspect_names import aspect_name, head_word


@pytest.mark.parametrize(
    ("name", "terms"),
    [
        ("battery", ["Batteries", "battery", "BATTERY", "the batteries", "battery's"]),
        ("battery life", ["Battery  Life", "battery\nlife", "battery-life", "battery\u00a0life"]),
        ("wifi", ["Wi-Fi", "wi fi", "wi - fi", "WiFi"]),
        ("check-in", ["check in", "Check-ins", "checkin"]),
        ("glass", ["glass", "glasses"]),
        ("lens", ["lens", "lenses"]),
        ("bus", ["bus", "buses"]),
        ("shoe", ["shoes"]),
        ("cookie", ["cookies"]),
        ("shelf", ["shelves"]),
        ("quiz", ["quizzes"]),
        ("ad", ["ads"]),
        ("cup of tea", ["cups of tea"]),
        ("kids menu", ["kids menus"]),
        ("café", ["Cafe\u0301"]),
    ],
)
def test_ways_of_writing_a_term_share_one_name(name, terms):
    assert {aspect_name(term) for term in terms} == {name}


@pytest.mark.parametrize(
    "name",
    ["fries", "series", "jeans", "hummus", "ios", "lighting", "fish and chips", "a/c", "c++", "👍", "खाना"],
)
def test_a_name_that_people_already_use_is_left_alone(name):
    assert aspect_name(name) == name


@settings(derandomize=True, max_examples=200)
@given(st.text(min_size=1).filter(str.strip))
def test_any_visible_term_has_a_name_without_stray_spaces(term):
    name = aspect_name(term)

    assert name
    assert name == " ".join(name.split())


@pytest.mark.parametrize(("name", "head"), [("battery life", "life"), ("view of the sea", "view"), ("", "")])
def test_the_head_word_comes_before_any_preposition(name, head):
    assert head_word(name) == head


@pytest.mark.parametrize(
    ("language", "name", "terms"),
    [
        ("de", "preis", ["Preise", "der Preis", "PREISEN"]),
        ("de", "daten", ["Daten"]),
        ("es", "habitación", ["las habitaciones", "Habitación"]),
        ("es", "camarera", ["camareras", "la camarera"]),
        ("es", "plato de arroz", ["platos de arroz"]),
        ("fr", "application", ["L’application", "les applications"]),
        ("fr", "qualité de l'écran", ["la qualité de l'écran"]),
        ("it", "letto", ["letti", "il letto"]),
        ("nl", "broodje", ["broodjes", "het broodje"]),
        ("pt", "entrega", ["a entrega", "entregas"]),
        ("ru", "цена", ["цены", "ценами", "Цену"]),
        ("ru", "винная карта", ["винная карта"]),
        ("tr", "güncelleme", ["güncelleme", "güncellemeler"]),
        ("tr", "içecek", ["İçecekler"]),
        ("id", "harga", ["harganya"]),
        ("ja", "バッテリー", ["ﾊﾞｯﾃﾘｰ", "「バッテリー」"]),
        ("th", "ราคา", ["ราคา"]),
    ],
)
def test_a_term_is_named_in_its_own_language(language, name, terms):
    assert {aspect_name(term, language) for term in terms} == {name}
