import subprocess
import sys

import pytest

from reviewmill import Review, analyze
from reviewmill.plugins.language import Language, identify
from reviewmill.testing import check_contract, run_analyzer


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "The room was filthy, but the staff were lovely."),
        ("en", "Slow service, cold fries, dirty tables."),
        ("en", "DON’T BUY"),
        ("en", "We had the pollo con mole y arroz, which was very good."),
        ("es", "Muy bueno"),
        ("es", "La comida estaba fría"),
        ("de", "Schnelle Lieferung, gerne wieder"),
        ("de", "Great App! Leider stürzt sie seit dem Update immer ab und ich kann nichts mehr speichern."),
        ("fr", "Le service était lent"),
        ("pt", "Não gostei"),
        ("it", "Ottimo prodotto"),
        ("pl", "Bardzo dobry produkt"),
        ("ru", "Купил iPhone 13 Pro, очень доволен"),
        ("zh", "iPhone 电池不耐用"),
        ("ja", "すぐ壊れた"),
        ("ja", "最悪"),
        ("ja", "iPhone 13 Pro Max 最高です"),
        ("zh", "垃圾软件"),
        ("zh", "我喜欢 Coursera！"),
        ("ru", "Не работает"),
        ("ru", "Ужас"),
        ("uk", "Не працює після оновлення"),
        ("de", "Müll"),
        ("it", "Orribile"),
        ("es", "No sirve"),
        ("fr", "Impossible d'activer"),
        ("fr", "Nulllll"),
        ("nl", "Handige app"),
        ("tr", "Berbat"),
        ("sv", "En bra app men de senaste uppdateringarna har gjort den långsam"),
        ("ro", "Aplicația se blochează de la ultima actualizare și nu pot intra în cont"),
        ("cs", "Aplikace je pomalá a nedá se na ni spolehnout"),
        ("da", "Appen er god, men de sidste opdateringer har gjort den langsom"),
        ("hi", "बहुत अच्छा है"),
    ],
)
def test_a_clear_language_is_named(language, text):
    finding = identify(text)
    assert finding.label == language
    assert 0 < finding.confidence <= 1


@pytest.mark.parametrize(
    "text",
    [
        "ok",
        "Super",
        "👍👍👍",
        "10/10",
        "gud app",
        "YUM YUM",
        "So convenient",
        "No problem",
        "Delicious burritos",
        "𝐍𝐢𝐜𝐞 𝐚𝐩𝐩",
        "meh ¯\\_(ツ)_/¯",
        "Terrible update ಥಥ",
        "Laggy mess, uninstalling ㅠㅠ",
        "Resistor measured 10μΩ, badly labelled",
        "app bahut slow hai",
        "see https://example.com/es/muy/bueno",
    ],
)
def test_short_or_odd_english_is_never_called_foreign(text):
    finding = identify(text)
    assert finding is None or finding.label == "en"


@pytest.mark.parametrize("text", ["Nice app", "Fish tacos superb, margaritas watery"])
def test_plain_english_loads_no_model(text):
    code = f"from reviewmill.plugins.language import *; identify({text!r}); import sys; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "py3langid" not in modules


def test_the_title_settles_a_text_that_is_too_short():
    [[found], unclear] = run_analyzer(Language(), [Review("Super", title="Schnelle Lieferung"), "Super"])
    assert (found.label, unclear) == ("de", [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [("\ufffd\ufffd", ("skipped", None)), ("\uf8ff", ("skipped", None)), ("👍", ("scored", "en"))],
)
def test_a_review_that_is_skipped_for_its_characters_has_no_language(text, expected):
    result = analyze(Review(text, title="Great app, love it"))
    assert (result.status, result.language) == expected


def test_it_keeps_the_contract():
    check_contract(Language())
