import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from reviewmill import analyze

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_one_file_plugin_marks_refunds():
    result = analyze("Refund me, I want my money back.", plugin=EXAMPLES / "refunds.py")
    marked = [
        result.text[row.start_char : row.end_char] for row in result.findings if row.analyzer == "refunds"
    ]
    assert marked == ["Refund", "money back"]


@pytest.fixture
def tiny_model(tmp_path):
    from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good"]
    config = BertConfig(
        vocab_size=len(words),
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=8,
        id2label={0: "calm", 1: "angry"},
    )
    model = BertForSequenceClassification(config)
    model.classifier.bias.data[1] = 10

    model.save_pretrained(tmp_path / "model")
    BertTokenizer(vocab={word: place for place, word in enumerate(words)}).save_pretrained(tmp_path / "model")
    return str(tmp_path / "model")


def test_the_installable_plugin_is_found_and_runs_its_model(tmp_path, monkeypatch, tiny_model):
    source = shutil.copytree(EXAMPLES / "reviewmill-classifier", tmp_path / "source")
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, "--target", tmp_path / "site", source], check=True
    )
    monkeypatch.syspath_prepend(tmp_path / "site")

    results = analyze(["good", "good " * 2000], analyzers={"classifier": {"model": tiny_model}})
    findings = results.to_frame("review_findings")
    assert findings[findings["analyzer"] == "classifier"]["label"].tolist() == ["angry", "angry"]
