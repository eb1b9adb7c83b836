"""The bundled heads find the same in torch, as a GPU runs them, as in their graphs."""

import csv
import shutil
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from reviewmill.errors import ReviewmillError
from reviewmill.inference.checkpoints import WEIGHTS, find_head
from reviewmill.inference.encoder import load_encoder
from reviewmill.inference.engines.onnx import OnnxHead
from reviewmill.inference.engines.torch.engine import TorchHead
from reviewmill.inference.engines.torch.storage import load_head
from reviewmill.settings.models import ModelSettings


@pytest.fixture(scope="module")
def texts():
    """The token vectors of some reviews, one of them a single token and one of several windows."""
    with (Path(__file__).parents[3] / "examples/reviews.csv").open(encoding="utf-8") as file:
        reviews = [row["text"] for row in csv.DictReader(file)][:20]
    encoder = load_encoder(find_head("ate", []).encoder_folder, ModelSettings(device="cpu"))
    return [text.vectors for text in encoder.encode([*reviews[:7], "Good", " ".join(reviews), reviews[7]])]


def places_in(texts):
    """A term at each end of each text."""
    edges = np.cumsum([0, *map(len, texts)])
    return np.array([[at, at + 1, a, b] for a, b in pairwise(edges) for at in (a, b - 1)])


CALLS = {
    "stars": lambda head, texts: head.classify_groups([[text, text[:3]] for text in texts]),
    "ate": lambda head, texts: head.classify_rows(texts),
    "statements": lambda head, texts: head.classify_rows(texts),
    "polarity": lambda head, texts: head.classify_terms(texts, places_in(texts)),
    "opinions": lambda head, texts: head.classify_terms(texts, places_in(texts)),
}
CASES = [
    *CALLS.items(),
    ("statements", lambda head, texts: head.embed([span for text in texts for span in (text[:5], text[:0])])),
]


@pytest.mark.parametrize(("name", "call"), CASES)
def test_a_head_in_torch_agrees_with_its_graph(texts, name, call):
    checkpoint = find_head(name, [])
    in_torch = TorchHead(load_head(checkpoint, texts[0].shape[1]))

    expected = call(OnnxHead(checkpoint.folder), texts)
    np.testing.assert_allclose(call(in_torch, list(map(torch.from_numpy, texts))), expected, atol=1e-4)


@pytest.mark.parametrize(("name", "call"), CASES)
def test_a_graph_gives_the_same_bits_for_a_text_alone_as_among_others(texts, name, call):
    head = OnnxHead(find_head(name, []).folder)
    assert np.array_equal(call(head, texts), np.concatenate([call(head, [text]) for text in texts]))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("gone", "cannot be read"),
        ("direct.weight", "is not the one"),
        ("embedder.direct.weight", "is not the one"),
    ],
)
def test_weights_that_are_not_the_graphs_are_refused(texts, tmp_path, fault, cause):
    bundled = find_head("statements", [])
    folder = shutil.copytree(bundled.folder, tmp_path / "statements")
    weights = load_file(bundled.folder / WEIGHTS)
    (folder / WEIGHTS).unlink()
    if fault in weights:
        save_file(weights | {fault: -weights[fault]}, folder / WEIGHTS)

    with pytest.raises(ReviewmillError, match=f"damaged.*{cause}"):
        load_head(replace(bundled, folder=folder), texts[0].shape[1])
