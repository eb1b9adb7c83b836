import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewmill.inference.text.sentences import sentence_spans


def sentences(text):
    return [text[start:end] for start, end in sentence_spans(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Good lid. Bad seal!", ["Good lid.", "Bad seal!"]),
        ("The room was filthy.The staff were kind.", ["The room was filthy.", "The staff were kind."]),
        ("Pros: light\r\n\r\nCons: loud", ["Pros: light", "Cons: loud"]),
        ("We paid approx. 4.50 on Main St. for it.", ["We paid approx. 4.50 on Main St. for it."]),
        ("Bought at example.com today", ["Bought at example.com today"]),
        ("So rude !!! Never again", ["So rude !!!", "Never again"]),
        ('He said "no." We left... for good.', ['He said "no."', "We left... for good."]),
        ("Ask for J. Smith. It isn't. Really.", ["Ask for J. Smith.", "It isn't.", "Really."]),
        ("电池不耐用。屏幕很好！", ["电池不耐用。", "屏幕很好！"]),
        ("すぐ壊れた!返品します．残念", ["すぐ壊れた!", "返品します．", "残念"]),
        ("「最高！」と思った。でも遅い！？", ["「最高！」と思った。", "でも遅い！？"]),
        ("Всё плохо.Не работает", ["Всё плохо.", "Не работает"]),
        ("No abre.¿Por qué?", ["No abre.", "¿Por qué?"]),
        ("Zum 3. Mal kaputt, z.B. Nr. 4. Nie wieder", ["Zum 3. Mal kaputt, z.B. Nr. 4.", "Nie wieder"]),
        (" \n ", []),
    ],
)
def test_reviews_break_where_a_reader_would_break_them(text, expected):
    assert sentences(text) == expected


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(st.sampled_from(list('aB1 .!?")\n\u00a0😀。語')), max_size=60), st.sampled_from([1, 90]))
def test_every_character_but_space_is_in_exactly_one_sentence(piece, repeats):
    text = piece * repeats
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())


def test_splitting_loads_no_scipy_and_leaves_nltk_whole_for_plugins():
    program = (
        "import sys; from reviewmill.inference.text.sentences import sentence_spans;"
        "assert len(sentence_spans('One here. Two here.')) == 2 and 'scipy' not in sys.modules;"
        "import nltk; assert nltk.stem.SnowballStemmer('english').stem('lids') == 'lid'"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
