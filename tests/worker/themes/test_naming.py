import numpy as np
import pytest

from reviewmill.worker.themes.naming import Catalogue, Quote, names_for
from reviewmill.worker.themes.wording import as_phrase, name_key

CENTRE = np.array([1, 0], dtype=np.float32)


def names(texts, cosines=None, kind="complaint"):
    """`cosines` is a catalogue: each name's nearness to the theme."""
    catalogue = cosines and Catalogue(
        list(cosines),
        np.array([[near, (1 - near**2) ** 0.5] for near in cosines.values()]),
        np.ones(len(cosines)),
    )
    quotes = [Quote(text, key, 0.9) for key, text in enumerate(texts)]
    return [name.text for name in names_for(kind, CENTRE, quotes, catalogue)]


def test_a_name_whose_words_are_said_beats_a_nearer_one():
    texts = ["the fan is loud", "so loud at night", "a loud hum", "it rattles"]

    assert names(texts, {"music too loud": 0.83, "too loud": 0.76})[0] == "too loud"


def test_a_quote_is_the_name_when_the_catalogue_has_none_that_is_near():
    texts = ["And the kiln won't heat", "my kiln stays cold, no heat", "kiln gave 20 degrees of heat"]

    assert names(texts, {"food was cold": 0.5})[0] == "the kiln won't heat"


def test_statements_that_share_only_a_thing_are_named_by_it():
    texts = ["I waited for the kiln", "the kiln", "they sent a kiln in May"]

    assert names(texts)[0] == "problems with the kiln"
    assert names(texts, kind="praise")[0] == "happy with the kiln"


def test_no_name_is_only_about_the_app():
    assert names(["the app", "I opened the app", "my app"]) == []


def test_a_persons_name_is_in_no_name_however_often_it_is_written():
    texts = ["Priya did not listen", "Priya would not listen", "priya does not listen", "they never listen"]

    assert set(names(texts)) == {"they never listen", 'mentions of "listen"'}
    assert names(["Bill is not kind", "Bill was not kind"], {"bill not kind of right": 0.1}) == []


@pytest.mark.parametrize(
    "quote",
    [
        "crashes",
        "to give the",
        "it did not get my order although",
        "if the lid leaks",
        "call 555 0100 about the leak",
        "write to ann@example.com now",
        "the lid <b>leaks</b>",
        "the lid leaks whenever I put it in my bag sideways",
    ],
)
def test_a_fragment_or_a_detail_is_no_phrase(quote):
    assert as_phrase(quote) is None


def test_names_are_alike_whatever_their_case_order_and_endings():
    assert name_key("The app crashes") == name_key("crashing app")
    assert name_key("refund received") != name_key("refund not received")


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("no reply from support", "customer service does not respond"),
        ("order never arrived", "order not delivered"),
        ("extra charges", "extra fees"),
        ("update made it worse", "worse after update"),
    ],
)
def test_names_are_alike_whichever_synonym_they_use(name, other):
    assert name_key(name) == name_key(other)


def foreign_names(language, texts, cosines):
    vectors = np.array([[near, (1 - near**2) ** 0.5] for near in cosines.values()])
    catalogue = Catalogue(list(cosines), vectors, np.ones(len(cosines)))
    quotes = [Quote(text, key, 0.9, language) for key, text in enumerate(texts)]
    return [name.text for name in names_for("complaint", CENTRE, quotes, catalogue)]


@pytest.mark.parametrize(
    ("language", "texts"),
    [
        ("es", ["la batería no dura nada", "se gasta la batería y", "adiós batería en dos horas"]),
        ("de", ["der Akku ist sofort leer", "saugt den Akku leer und", "Akku hält nicht"]),
        ("ja", ["電池がすぐ切れるので", "バッテリーの減りが早い", "電池が一日もちません"]),
    ],
)
def test_an_english_name_must_be_borne_out_by_words_in_another_language(language, texts):
    assert foreign_names(language, texts, {"driver was late": 0.7, "poor battery": 0.65})[0] == "poor battery"
    assert foreign_names(language, texts, {"driver was late": 0.7})[:1] == ["problems with the battery"]


def test_a_foreign_phrase_is_a_name_only_if_several_wrote_it_and_it_names_nobody():
    far = {"driver was late": 0.2}
    assert foreign_names("es", ["El horno no calienta"] * 3, far)[0] == "el horno no calienta"
    assert foreign_names("es", ["el que no y", "de la que", "lo que es"], far) == []
    assert not any("juan" in name for name in foreign_names("es", ["Juan no escucha"] * 3, far))
    assert foreign_names("ja", ["田中さんが失礼"] * 3, far) == []
