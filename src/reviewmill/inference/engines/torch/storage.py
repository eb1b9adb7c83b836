"""An encoder in torch to a checkpoint's `encoder` folder, and back."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from safetensors.torch import load_model, save_model
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification

from reviewmill.inference.checkpoints import GRAPH, TOKENIZER, WEIGHTS, EncoderManifest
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
        network = Pretrained(AutoModel.from_config(config, **without_pooler(config)))

    network.adapt(manifest.adapters)
    network.paired = manifest.paired
    return network
