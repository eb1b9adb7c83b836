import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from reviewmill.inference.checkpoints import TOKENIZER, bundled_checkpoint
from reviewmill.inference.windows import WindowCutter

SIZE = 16


@pytest.fixture(scope="module")
def cutter():
    return WindowCutter(Tokenizer.from_file(str(bundled_checkpoint() / "encoder" / TOKENIZER)), SIZE)


def windows(cutter, text):
    tokens = cutter.cut(text)
    return [text[slice(*tokens.in_text(window))] for window in tokens.windows]


def test_windows_end_where_sentences_do(cutter):
    first, second = "The lid is loose. It leaks on the bus.", "The handle is good and the price is low."
    assert windows(cutter, f"{first} {second}") == [first, second]


def test_a_sentence_longer_than_a_window_is_cut_between_words(cutter):
    cut = windows(cutter, " ".join(["unputdownable"] * 20))
    assert len(cut) > 1
    assert {word for window in cut for word in window.split()} == {"unputdownable"}


def test_the_tokenizers_marks_in_a_review_are_plain_text(cutter):
    assert cutter.tokenizer.token_to_id("[SEP]") not in cutter.cut("good [SEP] bad").ids


def test_a_thumb_up_and_a_thumb_down_read_differently(cutter):
    assert cutter.cut("👍").ids.tolist() != cutter.cut("👎").ids.tolist()


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(
        st.sampled_from([" ", ". ", "\n", "lid", "👍", "İ", "e\u0301", "\u200b"]) | st.text(max_size=5),
        max_size=60,
    )
)
def test_every_token_is_read_once_and_points_into_the_text(cutter, pieces):
    text = "".join(pieces)
    tokens = cutter.cut(text)
    inputs = cutter.inputs(tokens)

    assert [token for window in inputs for token in window[cutter.unmarked]] == tokens.ids.tolist()
    assert all(len(window) <= SIZE for window in inputs)
    assert all(0 <= start < end <= len(text) for start, end in tokens.offsets)
