import pytest

from reviewmill.inference.text.tags import strip_punctuation


@pytest.mark.parametrize(
    ("tagged", "kept"),
    [
        ("“pasta", "pasta"),
        ('"pasta",', "pasta"),
        ("(battery life)", "battery life"),
        (" **lid.\n", "lid"),
        ("fries (large)", "fries (large)"),
        ('"sales" team', '"sales" team'),
        ("C++", "C++"),
        ('15"', '15"'),
        ("$5 menu", "$5 menu"),
        (' - "', None),
    ],
)
def test_only_marks_that_do_not_belong_are_taken_off(tagged, kept):
    span = strip_punctuation(f"a {tagged} b", (2, 2 + len(tagged)))
    assert (span and f"a {tagged} b"[slice(*span)]) == kept
