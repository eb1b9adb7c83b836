import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers

from reviewmill.inference.checkpoints import TOKENIZER, bundled_checkpoint
from reviewmill.inference.text.windows import WindowTokenizer

SIZE = 16


@pytest.fixture(scope="module")
def tokenizer():
    return WindowTokenizer(Tokenizer.from_file(str(bundled_checkpoint() / "encoder" / TOKENIZER)), SIZE)


def windows(tokenizer, text):
    tokens = tokenizer.tokenize(text)
    return [text[slice(*tokens.in_text(window))] for window in tokens.windows]


def test_windows_end_where_sentences_do(tokenizer):
    first, second = "The lid is loose. It leaks on the bus.", "The handle is good and the price is low."
    assert windows(tokenizer, f"{first} {second}") == [first, second]


def test_a_sentence_longer_than_a_window_is_cut_between_words(tokenizer):
    cut = windows(tokenizer, " ".join(["unputdownable"] * 20))
    assert len(cut) > 1
    assert {word for window in cut for word in window.split()} == {"unputdownable"}


def test_the_tokenizers_marks_in_a_review_are_plain_text(tokenizer):
    assert tokenizer.backend.token_to_id("[SEP]") not in tokenizer.tokenize("good [SEP] bad").ids


def test_a_thumb_up_and_a_thumb_down_read_differently(tokenizer):
    assert tokenizer.tokenize("👍").ids.tolist() != tokenizer.tokenize("👎").ids.tolist()


@pytest.mark.parametrize("drops_spaces", [True, False])
def test_sentencepiece_words_end_at_spaces_and_punctuation(drops_spaces):
    backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in ("▁a", "▁bad", "▁li", "d", ",")], 0))
    splitters = [pre_tokenizers.WhitespaceSplit()] if drops_spaces else []
    backend.pre_tokenizer = pre_tokenizers.Sequence([*splitters, pre_tokenizers.Metaspace()])

    assert list(WindowTokenizer(backend, SIZE).tokenize("a bad lid,").starts_word) == [1, 1, 1, 0, 1]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(
        st.sampled_from([" ", ". ", "\n", "lid", "👍", "İ", "e\u0301", "\u200b"]) | st.text(max_size=5),
        max_size=60,
    )
)
def test_every_token_is_read_once_and_points_into_the_text(tokenizer, pieces):
    text = "".join(pieces)
    tokens = tokenizer.tokenize(text)
    inputs = tokenizer.inputs(tokens)

    assert [token for window in inputs for token in window[tokenizer.content]] == tokens.ids.tolist()
    assert all(len(window) <= SIZE for window in inputs)
    assert all(0 <= start < end <= len(text) for start, end in tokens.offsets)
