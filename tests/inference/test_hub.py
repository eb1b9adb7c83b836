"""A text-classification model as `stars`. The models are built here, so nothing is downloaded."""

import sys

import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from reviewmill import Review, ReviewmillError
from reviewmill.pipeline import load_pipeline
from reviewmill.settings import load_settings
from tests.trainer.toys import build_model

GERMAN = "Das Essen war leider nicht gut, und wir mussten sehr lange warten."
GREEK = "Το φαγητό ήταν πολύ καλό και μας άρεσε η εξυπηρέτηση."


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def classifier(folder, labels):
    options = {"id2label": dict(enumerate(labels)), "max_position_embeddings": 32, "initializer_range": 0.2}
    return build_model(folder / "model", kind=AutoModelForSequenceClassification, **options)


def stars(model, *texts):
    settings = load_settings(
        stars_model=str(model), disable=["ate", "polarity", "opinions", "statements", "topics"]
    )
    return [analyses["stars"] for analyses in load_pipeline(settings).run([Review(text) for text in texts])]


def test_it_gives_the_models_own_verdict_in_the_order_of_its_labels(tmp_path, monkeypatch):
    order, text = [2, 5, 1, 3, 4], "The food was superb."
    model = classifier(tmp_path, [f"{count} stars" for count in order])
    inputs = AutoTokenizer.from_pretrained(model)(text, return_tensors="pt")
    probabilities = AutoModelForSequenceClassification.from_pretrained(model)(**inputs).logits[0].softmax(-1)

    [first] = stars(model, text)
    assert first.findings[0].value == pytest.approx(
        (probabilities @ torch.tensor(order).float()).item(), abs=0.05
    )

    monkeypatch.setitem(sys.modules, "reviewmill.inference.engines.torch.classifiers", None)
    assert stars(model, text) == [first]


def test_a_long_review_is_read_to_its_end_and_any_language_is_scored(tmp_path):
    opening = "The food was good. " * 8
    model = classifier(tmp_path, ["NEGATIVE", "POSITIVE"])
    one, other, german = stars(model, opening + "Superb wine.", opening + "Awful staff.", GERMAN)
    assert one.findings[0].value != other.findings[0].value
    assert german.findings[0].label in ("negative", "positive")


def test_only_languages_that_its_card_leaves_out_are_skipped(tmp_path):
    model = classifier(tmp_path, ["negative", "neutral", "positive"])
    (model / "README.md").write_text("---\nlanguage: [en, de]\n---\n")
    assert [analysis.status for analysis in stars(model, GERMAN, GREEK)] == ["scored", "skipped"]


def test_labels_with_no_meaning_are_refused(tmp_path):
    with pytest.raises(ReviewmillError, match="id2label"):
        stars(classifier(tmp_path, ["LABEL_0", "LABEL_1"]), "Good.")
