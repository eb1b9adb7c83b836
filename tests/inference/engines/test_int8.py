import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModel

from reviewmill.inference.engines.onnx import OnnxEngine
from reviewmill.inference.engines.torch.int8 import read_graph, write_graph

WINDOWS = [np.random.default_rng(length).integers(3, 50, length) for length in (3, 11, 20)]


@pytest.fixture(params=["bert", "roberta"])
def transformer(request):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = AutoConfig.for_model(request.param, vocab_size=50, initializer_range=0.1, **sizes)
    transformer = AutoModel.from_config(config, add_pooling_layer=False).eval()
    transformer.embeddings.LayerNorm.bias.data[5] = 12  # Trained encoders have such outsized channels.
    return transformer


def in_float(transformer):
    with torch.no_grad():
        return np.concatenate([transformer(torch.tensor(w)[None]).last_hidden_state[0] for w in WINDOWS])


def test_the_graph_computes_what_torch_does(transformer, tmp_path):
    write_graph(transformer, WINDOWS, tmp_path / "model.onnx")
    vectors = np.concatenate(OnnxEngine(tmp_path, threads=2).encode(WINDOWS))
    assert np.abs(vectors - in_float(transformer)).mean() < 0.02


def test_the_graph_loads_back_into_torch(transformer, tmp_path):
    write_graph(transformer, WINDOWS, tmp_path / "model.onnx")
    restored = read_graph(tmp_path / "model.onnx", transformer.config.to_diff_dict()).eval()
    assert np.abs(in_float(restored) - in_float(transformer)).mean() < 0.02
