"""Graphs on the CPU, through onnxruntime: the int8 encoder and the heads."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnxruntime

from reviewmill.inference.checkpoints import GRAPH
from reviewmill.inference.text.windows import Floats, Integers


class OnnxEngine:
    """Encodes one window a call, since int8 scales are set per call and must not depend on other reviews."""

    def __init__(self, folder: Path, threads: int) -> None:
        self._session = open_session(folder / GRAPH)
        self._map = ThreadPoolExecutor(threads, "encoder").map if threads > 1 else map

    def encode(self, windows: Sequence[Integers]) -> list[Floats]:
        return list(self._map(self._encode_one, windows))

    def _encode_one(self, window: Integers) -> Floats:
        vectors: Floats = self._session.run(None, {"ids": window[None]})[0][0]
        return vectors


def open_session(graph: Path) -> onnxruntime.InferenceSession:
    """A session that computes on its caller's thread. Cores are put to work on separate reviews instead."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # A plan is kept for each input length, and the lengths vary.
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
