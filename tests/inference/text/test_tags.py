from tokenizers import Tokenizer

from reviewmill.inference.checkpoints import TOKENIZER, bundled_checkpoint
from reviewmill.inference.text.tags import BEGINS, INSIDE, OUTSIDE, to_ranges
from reviewmill.inference.text.windows import WindowTokenizer


def tagged(text, tags):
    tokens = WindowTokenizer(
        Tokenizer.from_file(str(bundled_checkpoint() / "encoder" / TOKENIZER)), 128
    ).tokenize(text)
    assert len(tags) == len(tokens.ids)
    return [
        text[slice(*tokens.in_text(found))]
        for found in to_ranges([(n, tag == INSIDE) for n, tag in enumerate(tags) if tag != OUTSIDE], tokens)
    ]


def test_a_term_runs_on_over_inside_tags_and_stops_at_a_new_beginning():
    assert tagged("battery life screen", [BEGINS, INSIDE, BEGINS]) == ["battery life", "screen"]


def test_a_word_of_several_tokens_is_taken_whole():
    assert tagged("good trackpad", [OUTSIDE, BEGINS, OUTSIDE]) == ["trackpad"]


def test_a_term_never_runs_into_the_next_sentence():
    assert tagged("battery\nlife", [BEGINS, INSIDE]) == ["battery", "life"]
