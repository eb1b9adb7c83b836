import numpy as np
from tokenizers import Tokenizer

from reviewmill.inference.checkpoints import TOKENIZER, bundled_checkpoint
from reviewmill.inference.text.tags import BEGINS, INSIDE, OUTSIDE, JoinedTexts, to_ranges
from reviewmill.inference.text.windows import WindowTokenizer


def tagged(text, tags):
    """A bar parts several texts."""
    tokenizer = WindowTokenizer(Tokenizer.from_file(str(bundled_checkpoint() / "encoder" / TOKENIZER)), 128)
    texts, tags = text.split("|"), np.array(tags)
    joined = JoinedTexts(texts, tokenizer.tokenize_all(texts))
    assert len(tags) == joined.count

    [rows] = (tags != OUTSIDE).nonzero()
    ranges = joined.locate(to_ranges(rows, tags[rows] == INSIDE, joined))
    return [texts[owner][slice(*joined.tokens[owner].in_text(within))] for owner, within in ranges]


def test_a_term_runs_on_over_inside_tags_and_stops_at_a_new_beginning():
    assert tagged("battery life screen", [BEGINS, INSIDE, BEGINS]) == ["battery life", "screen"]


def test_a_word_of_several_tokens_is_taken_whole():
    assert tagged("good trackpad", [OUTSIDE, BEGINS, OUTSIDE]) == ["trackpad"]


def test_a_term_never_runs_into_the_next_sentence():
    assert tagged("battery\nlife", [BEGINS, INSIDE]) == ["battery", "life"]


def test_a_term_never_runs_into_the_next_text():
    assert tagged("battery|life|trackpad", [BEGINS, INSIDE, INSIDE, OUTSIDE]) == [
        "battery",
        "life",
        "trackpad",
    ]


def test_nothing_tagged_is_no_term():
    assert tagged("so so", [OUTSIDE, OUTSIDE]) == []
