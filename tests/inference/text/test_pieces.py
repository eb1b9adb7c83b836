import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from reviewmill.inference.checkpoints import TOKENIZER, bundled_checkpoint
from reviewmill.inference.text import pieces
from reviewmill.inference.text.pieces import WordCache, pieces_of
from reviewmill.inference.text.windows import WindowTokenizer

BACKEND = WindowTokenizer(Tokenizer.from_file(str(bundled_checkpoint() / "encoder" / TOKENIZER)), 128).backend
CACHE = WordCache(BACKEND)

PARTS = [
    " ",
    " ",
    "\n",
    "\t",
    "\xa0",
    "\x00",
    "\u200d",
    "\u0301",
    "\ufe0f",
    "👍",
    "👎",
    "❤",
    "İ",
    "ß",
    "é",
    "好",
]
PARTS += ["한", ".", "'", "[SEP]", "Trackpad", "a", "x" * 101]
TEXTS = st.lists(st.sampled_from(PARTS) | st.characters(codec="utf-8"), max_size=12).map("".join)


def plain(found):
    return [[list(column) for column in each] for each in found]


@settings(max_examples=300, deadline=None)
@given(st.lists(TEXTS, min_size=1, max_size=4))
def test_remembered_words_give_what_the_tokenizer_does(texts):
    assert plain(CACHE.pieces_of(texts)) == plain(pieces_of(text, BACKEND) for text in texts)


@pytest.mark.parametrize(("most", "remembered"), [(100, 4), (5, 2)])
def test_words_are_forgotten_once_there_are_too_many(monkeypatch, most, remembered):
    monkeypatch.setattr(pieces, "MOST_CHARACTERS", most)
    cache = WordCache(BACKEND)
    for text in ("flimsy lid", "good seal"):
        assert plain(cache.pieces_of([text])) == plain([pieces_of(text, BACKEND)])
    assert len(cache._known) == remembered
