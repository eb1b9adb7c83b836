"""A BERT or RoBERTa encoder as an int8 ONNX graph, and back again.

The graph is written out here rather than traced, which lets it use onnxruntime's fused operators, and keeps
the weights under the names that transformers knows. One copy of them then serves both engines.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from transformers import AutoConfig, AutoModel, PreTrainedModel

from reviewmill.inference.engines.torch.attention import PROJECTIONS, head_count, with_kept_heads
from reviewmill.inference.engines.torch.packing import encode_packed, first_position
from reviewmill.inference.text.windows import Floats, Integers

FAMILIES = ("bert", "roberta", "xlm-roberta")

# x86 processors without VNNI add products in pairs in 16 bits, which overflows on weights beyond this.
_LARGEST_WEIGHT = 64
_LARGEST_EMBEDDING = 127
_OUTSIZED = 10
_DAMPING_STRENGTH = 0.6
_SCALE = ".scale"
_DAMPING = ".damping"
_FUSED = "com.microsoft"

ACTIVATIONS = {"gelu": ("Gelu", _FUSED), "relu": ("Relu", "")}


def write_graph(transformer: PreTrainedModel, sample: Sequence[Integers], path: Path) -> None:
    """Write a graph from one window's `ids` to its `vectors`. `sample` holds some typical windows."""
    config = transformer.config
    graph = _Graph(transformer, _input_peaks(transformer, sample))
    operator, domain = ACTIVATIONS[config.hidden_act]

    hidden = graph.embeddings()
    for index in range(config.num_hidden_layers):
        layer = f"encoder.layer.{index}"
        attended = graph.attention(f"{layer}.attention.self", hidden)
        hidden = graph.add_and_normalise(f"{layer}.attention.output", attended, hidden)
        widened = graph.node(operator, [graph.linear(f"{layer}.intermediate.dense", hidden)], domain)
        hidden = graph.add_and_normalise(f"{layer}.output", widened, hidden)

    graph.nodes.append(helper.make_node("Identity", [hidden], ["vectors"]))
    ids = helper.make_tensor_value_info("ids", TensorProto.INT64, [1, "tokens"])
    vectors = helper.make_tensor_value_info("vectors", TensorProto.FLOAT, [1, "tokens", config.hidden_size])
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", [ids], [vectors], graph.stored),
        opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid(_FUSED, 1)],
        ir_version=9,
    )
    onnx.save(model, path)


def read_graph(path: Path, architecture: dict[str, Any], **options: Any) -> PreTrainedModel:
    """The torch encoder whose weights are the graph's, dequantised."""
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in onnx.load(path).graph.initializer}
    config = AutoConfig.for_model(**architecture | options)
    transformer = with_kept_heads(AutoModel.from_config(config, add_pooling_layer=False))

    weights: dict[str, NDArray[Any]] = {}
    for name, values in stored.items():
        if name + _SCALE in stored:
            values = values * stored[name + _SCALE]
            values = values if name.startswith("embeddings.") else values.T * stored.get(name + _DAMPING, 1)

        layer, _, kind = name.rpartition(".")
        if layer.endswith(".attention.self"):
            names = [f"{layer}.{projection}.{kind}" for projection in PROJECTIONS]
            weights.update(zip(names, np.split(values, len(names)), strict=True))
        else:
            weights[name] = values

    transformer.load_state_dict({name: torch.tensor(weights[name]) for name in transformer.state_dict()})
    return transformer


class _Graph:
    def __init__(self, transformer: PreTrainedModel, peaks: dict[str, Floats]) -> None:
        self.peaks = peaks
        self.config = transformer.config
        self.weights = {name: value.float().cpu().numpy() for name, value in transformer.state_dict().items()}
        self.nodes: list[onnx.NodeProto] = []
        self.stored: list[onnx.TensorProto] = []

    def embeddings(self) -> str:
        words, scales = _quantise(
            self.weights[name := "embeddings.word_embeddings.weight"], _LARGEST_EMBEDDING, 1
        )
        rows = self.node(
            "Cast", [self.node("Gather", [self.store(name, words), "ids"])], to=TensorProto.FLOAT
        )
        words_read = self.node("Mul", [rows, self.node("Gather", [self.store(name + _SCALE, scales), "ids"])])

        first = self.store("first_position", np.array([first_position(self.config)]))
        end = self.node("Add", [first, self.node("Shape", ["ids"], start=1)])
        positions = self.node("Slice", [self.keep("embeddings.position_embeddings.weight"), first, end])
        segments = self.keep("embeddings.token_type_embeddings.weight")
        segment = self.node("Gather", [segments, self.store("first_segment", np.array(0))])

        return self.normalise("embeddings", words_read, self.node("Add", [positions, segment]))

    def attention(self, name: str, inputs: str) -> str:
        """The three projections are stored side by side, as the fused operator takes them."""
        for kind in ("weight", "bias"):
            parts = [self.weights[f"{name}.{projection}.{kind}"] for projection in PROJECTIONS]
            self.weights[f"{name}.{kind}"] = np.concatenate(parts)
        damped, weights, scales = self.quantised(name, inputs, self.peaks[f"{name}.query"])

        whole, scale, zero = (f"{name}.{part}" for part in ("input", "input_scale", "input_zero"))
        self.nodes.append(helper.make_node("DynamicQuantizeLinear", [damped], [whole, scale, zero]))
        operands = [whole, weights, self.keep(f"{name}.bias"), scale, scales, "", zero]
        return self.node("QAttention", operands, _FUSED, num_heads=head_count(self.config))

    def linear(self, name: str, inputs: str) -> str:
        operands = [*self.quantised(name, inputs, self.peaks[name]), "", self.keep(f"{name}.bias")]
        return self.node("DynamicQuantizeMatMul", operands, _FUSED)

    def quantised(self, name: str, inputs: str, peaks: Floats) -> tuple[str, str, str]:
        """A layer's input, its int8 weights and their scales.

        One int8 scale covers a whole input. Where a few channels run far larger than the rest, damping them,
        and raising their weights to match, leaves more steps for the others (Xiao et al. 2023, SmoothQuant).
        """
        weights = self.weights[f"{name}.weight"]
        if peaks.max() > _OUTSIZED * np.median(peaks):
            damping = (np.median(peaks) / peaks).clip(max=1) ** _DAMPING_STRENGTH
            inputs = self.node("Mul", [inputs, self.store(f"{name}.weight{_DAMPING}", damping)])
            weights = weights / damping

        whole, scales = _quantise(weights.T, _LARGEST_WEIGHT, 0)
        return inputs, self.store(f"{name}.weight", whole), self.store(f"{name}.weight{_SCALE}", scales[0])

    def add_and_normalise(self, block: str, inputs: str, residual: str) -> str:
        return self.normalise(block, self.linear(f"{block}.dense", inputs), residual)

    def normalise(self, block: str, left: str, right: str) -> str:
        inputs = [
            self.node("Add", [left, right]),
            *(self.keep(f"{block}.LayerNorm.{p}") for p in ("weight", "bias")),
        ]
        return self.node("LayerNormalization", inputs, epsilon=self.config.layer_norm_eps)

    def node(self, operator: str, inputs: list[str], domain: str = "", **attributes: Any) -> str:
        output = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], domain=domain, **attributes))
        return output

    def keep(self, name: str) -> str:
        return self.store(name, self.weights[name])

    def store(self, name: str, values: NDArray[Any]) -> str:
        self.stored.append(numpy_helper.from_array(values, name))
        return name


def _input_peaks(transformer: PreTrainedModel, sample: Sequence[Integers]) -> dict[str, Floats]:
    """For each linear layer, the largest value that each of its input channels takes on the sample."""
    peaks: dict[str, Floats] = {}

    def note(name: str, layer: torch.nn.Module, inputs: tuple[torch.Tensor]) -> None:
        peaks[name] = np.maximum(peaks.get(name, 1e-6), inputs[0].abs().amax((0, 1)).numpy())

    with ExitStack() as hooks, torch.inference_mode():
        for name, layer in transformer.named_modules():
            if isinstance(layer, torch.nn.Linear):
                hooks.enter_context(layer.register_forward_pre_hook(partial(note, name)))
        for window in sample:
            encode_packed(transformer, [window])
    return peaks


def _quantise(weights: NDArray[Any], largest: int, axis: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    scales = (np.abs(weights).max(axis, keepdims=True) / largest).clip(min=1e-12).astype(np.float32)
    return np.rint(weights / scales).astype(np.int8), scales
