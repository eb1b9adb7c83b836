"""An encoder in torch to a checkpoint's `encoder` folder, and encoders and heads back from their folders."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, load_model, save_model
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification

from reviewmill.contract import SENTIMENTS
from reviewmill.inference.checkpoints import (
    EMBEDDER,
    GRAPH,
    TOKENIZER,
    WEIGHTS,
    EncoderManifest,
    HeadCheckpoint,
    damaged,
)
from reviewmill.inference.design import Design
from reviewmill.inference.engines.onnx import open_session
from reviewmill.inference.engines.torch.attention import with_kept_heads
from reviewmill.inference.engines.torch.heads import (
    AttentionRatingHead,
    Head,
    StatementHead,
    Tagger,
    TermClassifier,
    TermTagger,
)
from reviewmill.inference.engines.torch.int8 import read_graph, write_graph
from reviewmill.inference.engines.torch.network import Network
from reviewmill.inference.engines.torch.pretrained import Classifier, Pretrained, without_pooler
from reviewmill.inference.engines.torch.tracing import write_traced_graph
from reviewmill.inference.engines.torch.word_level import word_network
from reviewmill.inference.text.windows import WindowTokenizer


def save_network(
    network: Network, tokenizer: WindowTokenizer, blank_token: int, sample: Sequence[str], folder: Path
) -> EncoderManifest:
    """`sample` holds some typical texts, by which the int8 graph is tuned and checked."""
    folder.mkdir(parents=True, exist_ok=True)
    windows = [window for text in sample for window in tokenizer.inputs(tokenizer.tokenize(text))[:2]]

    if isinstance(network, Pretrained) and network.is_fused:
        write_graph(network.transformer, windows, folder / GRAPH)
    else:
        # A traced graph does not keep the weights' names, so torch needs a copy of its own.
        write_traced_graph(network, windows, tokenizer.size, folder / GRAPH)
        save_model(network, str(folder / WEIGHTS))

    tokenizer.backend.save(str(folder / TOKENIZER), pretty=False)
    return EncoderManifest(window=tokenizer.size, blank_token=blank_token, **network.description()).seal(
        folder
    )


def load_network(folder: Path, manifest: EncoderManifest, dropout: float = 0) -> Network:
    network: Network
    if manifest.words:
        network = word_network(manifest.words, dropout)
    elif manifest.network == "classifier":
        config = AutoConfig.for_model(**manifest.architecture["model"])
        network = Classifier(AutoModelForSequenceClassification.from_config(config))
    else:
        network = _pretrained(folder, manifest, dropout)

    if manifest.network != "fused":
        load_model(network, folder / WEIGHTS)
    return network


def load_head(checkpoint: HeadCheckpoint, width: int) -> Head:
    """A head on token vectors. The digest covers only its graphs, so its weights are held to those."""
    folder, design = checkpoint.folder, Design(**checkpoint.manifest.design)
    kinds: list[Head] = [
        kind(width, design) for kind in (AttentionRatingHead, Tagger, StatementHead, TermTagger)
    ]
    kinds.append(TermClassifier(width, design, len(SENTIMENTS)))
    try:
        weights = load_file(folder / WEIGHTS)
        [head] = [each.eval() for each in kinds if each.state_dict().keys() == weights.keys()]
        head.load_state_dict(weights)
    except (OSError, SafetensorError, ValueError, RuntimeError) as error:
        raise damaged(folder, f"its {WEIGHTS} cannot be read") from error

    graphs: dict[str, torch.nn.Module] = {GRAPH: head} | (
        {EMBEDDER: head.embedder} if isinstance(head, StatementHead) else {}
    )
    if not all(_agrees(module, folder / name, width) for name, module in graphs.items()):
        raise damaged(folder, f"its {WEIGHTS} is not the one that was trained")
    return head


@torch.no_grad()
def _agrees(module: torch.nn.Module, graph: Path, width: int) -> bool:
    session = open_session(graph)
    rows = np.random.default_rng(0).standard_normal((9, width), dtype=np.float32)
    inputs = {
        each.name: np.array([[1, 2, 0, 9]]) if each.name == "places" else rows
        for each in session.get_inputs()
    }
    return np.allclose(
        module(*map(torch.from_numpy, inputs.values())), session.run(None, inputs)[0], atol=1e-3
    )


def dropout_options(architecture: dict[str, Any], dropout: float) -> dict[str, Any]:
    """Every rate of dropout in a model's configuration, set to the one given."""
    rates = [name for name, value in architecture.items() if "dropout" in name and value is not None]
    return dict.fromkeys(rates, float(dropout))


def _pretrained(folder: Path, manifest: EncoderManifest, dropout: float) -> Pretrained:
    options = dropout_options(manifest.architecture, dropout)
    if manifest.network == "fused":
        network = Pretrained(read_graph(folder / GRAPH, manifest.architecture, **options))
    else:
        config = AutoConfig.for_model(**manifest.architecture | options)
        network = Pretrained(with_kept_heads(AutoModel.from_config(config, **without_pooler(config))))

    network.adapt(manifest.adapters)
    network.paired = manifest.paired
    return network
