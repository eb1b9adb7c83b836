import numpy as np
import pytest
from tokenizers import Tokenizer

from reviewmill.inference.checkpoints import TOKENIZER, bundled_checkpoint
from reviewmill.inference.text.statements import STATEMENT_TAGS, to_statement_tags, to_statements
from reviewmill.inference.text.tags import JoinedTexts
from reviewmill.inference.text.windows import WindowTokenizer


@pytest.fixture(scope="module")
def tokenizer():
    return WindowTokenizer(Tokenizer.from_file(str(bundled_checkpoint() / "encoder" / TOKENIZER)), 128)


def decoded(tokenizer, text, *quotes):
    tokens = tokenizer.tokenize(text)
    ranges = [
        (tokens.covering((text.index(quote), text.index(quote) + len(quote))), kind) for quote, kind in quotes
    ]
    probabilities = np.eye(STATEMENT_TAGS)[to_statement_tags(ranges, len(tokens.ids))]
    [statements] = to_statements(probabilities, JoinedTexts([text], [tokens]))
    return [(text[slice(*each.span)], each.kind) for each in statements]


def test_statements_side_by_side_come_back_apart_with_their_kinds(tokenizer):
    quotes = [("it crashes", "problem"), ("add a dark mode", "request"), ("nice icons", "praise")]
    assert decoded(tokenizer, "So it crashes add a dark mode nice icons", *quotes) == quotes


@pytest.mark.parametrize(
    ("text", "tagged", "quote"),
    [
        ("It doesn’t work on my phone", "t work on my phone", "doesn’t work on my phone"),
        ("Bad: we had no wi-fi here", "we had no wi", "we had no wi-fi"),
        ("So 3.50 was taken twice", "50 was taken twice", "3.50 was taken twice"),
        ("Well, it leaks!", ", it leaks!", "it leaks"),
    ],
)
def test_a_statement_is_whole_words_with_no_stray_punctuation(tokenizer, text, tagged, quote):
    assert decoded(tokenizer, text, (tagged, "problem")) == [(quote, "problem")]


def test_a_statement_ends_with_its_sentence(tokenizer):
    text = "It leaks. It rusts"
    assert decoded(tokenizer, text, (text, "problem")) == [("It leaks", "problem"), ("It rusts", "problem")]


@pytest.mark.parametrize(
    ("text", "tagged", "quotes"),
    [
        (
            "Late, and they lost my order although I paid",
            "and they lost my order although I",
            ["they lost my order"],
        ),
        ("The handle is very loose on mine", "The handle is", ["The handle is very loose"]),
        ("I cannot log in", "cannot log in", ["cannot log in"]),
        ("It's the app I use", "It's the app", []),
    ],
)
def test_a_quote_has_no_loose_ends(tokenizer, text, tagged, quotes):
    assert [quote for quote, _ in decoded(tokenizer, text, (tagged, "problem"))] == quotes
