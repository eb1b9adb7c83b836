"""Any torch module as an ONNX graph, by tracing it."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from reviewmill.errors import ReviewmillError
from reviewmill.inference.engines.onnx import open_session
from reviewmill.inference.engines.torch.network import Network
from reviewmill.inference.text.windows import Integers


def trace(module: nn.Module, samples: Mapping[str, Tensor], path: Path, varying_axis: int = 0) -> None:
    """`samples` holds an example of each input, by name."""
    # The exporter built on torch.export takes many times as long, and notes this machine's paths.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module.eval(),
            tuple(samples.values()),
            path,
            input_names=list(samples),
            dynamic_axes={name: {varying_axis: f"{name}_length"} for name in samples},
            opset_version=18,
            dynamo=False,
        )


def write_traced_graph(network: Network, sample: Sequence[Integers], window: int, path: Path) -> None:
    """Write an int8 graph from one window's `ids` to its vectors. `sample` holds some typical windows."""
    full = np.concatenate([np.resize(sample[0][:-1], window - 1), sample[0][-1:]])
    with TemporaryDirectory(dir=path.parent) as scratch:
        exact = Path(scratch) / path.name
        try:
            trace(network, {"ids": torch.from_numpy(full)[None]}, exact, varying_axis=1)
            _check(network, exact, [min(sample, key=len), max(sample, key=len)])
        except Exception as error:
            raise ReviewmillError(
                f"This encoder cannot be written as ONNX: {str(error).strip().splitlines()[0]} "
                "Choose a model of another family."
            ) from error

        # The quantiser gives its advice to the root logger, which it also sets up.
        root = logging.getLogger()
        root.addHandler(silence := logging.NullHandler())
        try:
            quantize_dynamic(exact, path, ["MatMul"], per_channel=True, reduce_range=True)
        finally:
            root.removeHandler(silence)


@torch.no_grad()
def _check(network: Network, graph: Path, windows: Sequence[Integers]) -> None:
    """A trace follows one path through the code, and could hold for its own length alone."""
    session = open_session(graph)
    for window in windows:
        expected = network(torch.from_numpy(window)[None]).numpy()
        if not np.allclose(session.run(None, {"ids": window[None]})[0], expected, rtol=0.01, atol=0.01):
            raise ValueError("its graph gives other results than it does.")
