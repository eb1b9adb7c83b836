import pytest
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from reviewmill.plugins import identifier

TEXT = "la comida estaba fría"


def ranking():
    return identifier.load_identifier.__wrapped__().rank(TEXT)


def test_the_cached_model_is_the_packed_one_whatever_becomes_of_the_cache(tmp_path, monkeypatch):
    packed = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    packed.set_languages([code for code in packed.labels if len(code) == 2])
    tables, unpackings = identifier._unpacked(), []
    monkeypatch.setattr(identifier, "_unpacked", lambda: unpackings.append(True) or tables)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    first = ranking()
    assert dict(first) == pytest.approx(dict(packed.rank(TEXT)))
    assert (ranking(), len(unpackings)) == (first, 1)

    [cut] = tmp_path.rglob("tk_nextmove.npy")
    cut.write_bytes(cut.read_bytes()[:1000])
    assert (ranking(), ranking(), len(unpackings)) == (first, first, 2)

    monkeypatch.setenv("XDG_CACHE_HOME", str(cut))  # No folder can be made in a file.
    assert ranking() == first
