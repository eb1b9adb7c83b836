import os
import pickle

import pytest
from simplemma import is_known, lemmatize

from reviewmill.plugins import dictionaries


@pytest.fixture
def file(tmp_path, monkeypatch):
    """The French dictionary's, in a new cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert lemma_of_horses() == "cheval"
    [written] = tmp_path.rglob("*.pickle")
    return written


def lemma_of_horses():
    return dictionaries.dictionary.__wrapped__("fr").get("chevaux")


def test_a_dictionary_is_indexed_once(file, monkeypatch):
    monkeypatch.delattr(dictionaries._packed_type(), "__init__")

    assert lemma_of_horses() == "cheval"


def test_a_damaged_file_is_replaced(file):
    whole = file.read_bytes()
    file.write_bytes(whole[:1000])

    assert lemma_of_horses() == "cheval"
    assert file.read_bytes() == whole


def test_a_file_that_holds_something_else_is_not_obeyed(file, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    file.write_bytes(pickle.dumps(MakesAFolder()))

    assert lemma_of_horses() == "cheval"
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("word", ["cookies", "lens", "paris", "levi's", "zzyzxes"])
def test_english_lemmas_are_those_that_simplemma_gives(word):
    expected = lemmatize(word, "en", low_memory=True) if is_known(word, "en", low_memory=True) else None

    assert dictionaries.english_lemma(word) == expected
