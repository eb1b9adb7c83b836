"""Every kind of encoder gives the same vectors in torch, as a GPU runs it, and in its int8 graph."""

from itertools import chain

import numpy as np
import pytest
import torch
from transformers import AutoModel

from reviewmill.errors import ReviewmillError
from reviewmill.inference.checkpoints import WordModel
from reviewmill.inference.engines.onnx import OnnxEngine
from reviewmill.inference.engines.torch.engine import TorchEngine
from reviewmill.inference.engines.torch.pretrained import Pretrained, load_tokenizer, without_pooler
from reviewmill.inference.engines.torch.storage import load_network, save_network
from reviewmill.inference.engines.torch.word_level import word_network
from reviewmill.inference.text.windows import WindowTokenizer, paired_window
from reviewmill.inference.text.words import WordTokenizer, learn_vocabulary, words_of
from tests.trainer.toys import build_model

TEXTS = ["Good.", "The food was superb.", "Sadly the wine list was awful. " * 2, "The staff was poor. " * 9]
WORD_KINDS = ["cnn-lstm", "bilstm", "lstm", "transformer"]


def build(kind, folder):
    torch.manual_seed(0)
    if kind in WORD_KINDS:
        model = WordModel(kind=kind, vocabulary=20, embedding=8, hidden=(8, 8), filters=8, size=(16, 2, 1))
        return word_network(model), WordTokenizer(learn_vocabulary(TEXTS, model), 32, model)

    transformer = AutoModel.from_pretrained(
        build_model(folder, "distilbert" if kind == "distilbert" else "bert")
    )
    network = Pretrained(AutoModel.from_config(transformer.config, **without_pooler(transformer.config)))
    network.adapt(4 if kind == "adapters" else 0)
    network.paired = kind == "paired"
    return network.eval(), WindowTokenizer(load_tokenizer(str(folder))[0], 32)


@pytest.mark.parametrize("kind", ["bert", "distilbert", "adapters", "paired", *WORD_KINDS])
def test_the_torch_engine_in_batches_agrees_with_the_onnx_one(kind, tmp_path):
    network, tokenizer = build(kind, tmp_path / "model")
    manifest = save_network(network, tokenizer, 1, TEXTS, tmp_path)
    windows = [window for text in TEXTS for window in tokenizer.inputs(tokenizer.tokenize(text))]
    if kind == "paired":
        windows = [paired_window(tokenizer, tokenizer.tokenize(text), (1, 2)) for text in TEXTS]

    engines = TorchEngine(load_network(tmp_path, manifest), budget=60), OnnxEngine(tmp_path, 1)
    texts = [windows[:1], windows[1:3], windows[3:]]
    in_torch, in_onnx = (chain(*engine.encode_texts(texts, tokenizer.content)) for engine in engines)
    for one, other in zip(map(np.asarray, in_torch), in_onnx, strict=True):
        assert one.shape == other.shape
        assert np.linalg.norm(one - other) <= 0.05 * np.linalg.norm(other)


def test_the_weights_that_a_gpu_reads_are_in_the_digest(tmp_path):
    manifest = save_network(*build("lstm", tmp_path), 1, TEXTS, tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"other")
    with pytest.raises(ReviewmillError, match="damaged"):
        manifest.verify(tmp_path)


def test_the_torch_engine_backs_off_when_memory_runs_out(tmp_path, monkeypatch):
    network, tokenizer = build("lstm", tmp_path)
    windows, read = tokenizer.inputs(tokenizer.tokenize(TEXTS[1])) * 9, network.encode

    def cramped(some):
        if len(some) > 2:
            raise torch.OutOfMemoryError
        return read(some)

    monkeypatch.setattr(network, "encode", cramped)
    assert len(TorchEngine(network).encode_texts([windows], slice(0))[0].pooled) == 9


def test_a_pair_is_the_terms_own_sentence_and_then_the_term(tmp_path):
    tokenizer = build("paired", tmp_path)[1]
    window = paired_window(
        tokenizer, tokenizer.tokenize("The food was good. The wine list was poor."), (6, 8)
    )
    assert (
        " ".join(map(tokenizer.backend.id_to_token, window))
        == "[CLS] the wine list was poor . [SEP] wine list [SEP]"
    )


def test_words_are_lemmas_without_marks_or_stop_words_but_with_negations():
    text = "The batteries weren’t charging... I can't recommend it!\nIt's NO good 👎"
    words = [word for sentence in words_of(text, WordModel(kind="lstm")) for word in sentence]
    assert words == ["battery", "not", "charge", "can", "not", "recommend", "no", "good", "👎"]


def test_a_text_of_stop_words_alone_is_still_read(tmp_path):
    assert build("lstm", tmp_path)[1].tokenize("It is.").ids.tolist() == [1]
