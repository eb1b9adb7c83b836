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


def test_a_fading_statement_ends_on_its_likeliest_last_word(tokenizer):
    text = "I was an hour on the phone to them"
    tokens = tokenizer.tokenize(text)
    likely, less_so = (
        np.eye(STATEMENT_TAGS)[to_statement_tags([((0, end), "problem")], 9)] for end in (7, 9)
    )
    probabilities = 0.8 * likely + 0.2 * less_so
    probabilities[8] = np.eye(STATEMENT_TAGS)[0]

    [[found]] = to_statements(probabilities, JoinedTexts([text], [tokens]))
    assert text[slice(*found.span)] == "I was an hour on the phone"


def test_a_statement_in_chinese_is_not_widened_to_its_clause(tokenizer):
    assert decoded(tokenizer, "我的大水不太高", ("不太高", "problem")) == [("不太高", "problem")]
