"""What the bundled model for other languages must get right, and how it works beside the English one."""

import subprocess
import sys

import numpy as np
import pytest

from reviewmill import analyze
from reviewmill.inference.checkpoints import THEME_NAMES, bundled_checkpoints
from reviewmill.inference.theme_names import ThemeNames
from reviewmill.pipeline import load_pipeline
from reviewmill.settings import Settings

VERDICTS = {
    "de": ("Das Essen war ausgezeichnet, wir kommen gern wieder!", "Das Essen war furchtbar, nie wieder."),
    "es": ("La comida estaba buenísima, ¡volveremos!", "La comida era horrible, no volveremos nunca."),
    "fr": ("La nourriture était excellente, merci !", "La nourriture était horrible, plus jamais."),
    "it": ("Il cibo era ottimo, lo consiglio!", "Il cibo era pessimo, mai più."),
    "nl": ("Het eten was heerlijk, een aanrader!", "Het eten was verschrikkelijk, nooit meer."),
    "pt": ("A comida estava ótima, adorei!", "A comida estava péssima, não volto nunca mais."),
    "ru": ("Еда была отличная, всем советую!", "Еда была ужасная, больше не придём."),
    "tr": ("Yemekler harikaydı, çok beğendim!", "Yemekler berbattı, bir daha asla."),
    "ja": ("料理が最高においしかったです！", "料理が最悪でした。二度と行きません。"),
    "zh": ("食物非常好吃，强烈推荐！", "食物太难吃了，再也不来了。"),
}


@pytest.mark.parametrize("language", VERDICTS)
def test_a_clear_verdict_on_food_is_read_in_each_language(language):
    for result, sentiment in zip(analyze(VERDICTS[language]), ("positive", "negative"), strict=True):
        assert (result.language, result.sentiment) == (language, sentiment)
        mention = result.aspects[0]
        assert (mention.topic, mention.polarity) == ("food", sentiment)
        assert mention.term == result.text[mention.start_char : mention.end_char]


def test_a_language_that_no_model_knows_is_skipped():
    result = analyze("Το φαγητό ήταν κρύο και η εξυπηρέτηση πολύ αργή.")
    assert (result.status, result.language, result.predicted_stars) == ("skipped", "el", None)


def test_a_result_does_not_depend_on_the_languages_around_it():
    texts = ["The soup was cold.", *VERDICTS["es"], "ok", VERDICTS["ja"][1]]
    assert [each.findings for each in analyze(texts)] == [analyze(text).findings for text in texts]


def test_english_reviews_load_one_encoder():
    code = (
        "import reviewmill; from reviewmill.inference.encoder import _loaded;"
        "reviewmill.analyze(['The soup was cold.', 'ok', '👍']); assert len(_loaded) == 1"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_bundled_statement_vectors_share_one_space():
    first, second = (
        ThemeNames.read(each / "statements" / THEME_NAMES) for each in bundled_checkpoints().values()
    )
    assert first.space == second.space


@pytest.mark.parametrize(
    "said", ["no puedo iniciar sesión", "ich kann mich nicht anmelden", "ログインできません"]
)
def test_an_example_in_another_language_is_nearest_to_its_meaning_in_english(said):
    english = ["I cannot log in", "my parcel arrived late", "the battery drains fast", "too many ads"]
    embedded = load_pipeline(Settings()).analyzers["statements"].embed([said, *english])
    vectors = np.array([np.frombuffer(each, np.int8) for each in embedded], float)
    assert (vectors[1:] @ vectors[0] / np.linalg.norm(vectors[1:], axis=1)).argmax() == 0
