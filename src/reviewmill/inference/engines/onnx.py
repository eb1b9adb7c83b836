"""Graphs on the CPU, through onnxruntime: the int8 encoder and the heads."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from pathlib import Path

import numpy as np
import onnxruntime

from reviewmill.inference.checkpoints import EMBEDDER, GRAPH, HeadCheckpoint
from reviewmill.inference.engines.interface import Encoding
from reviewmill.inference.text.windows import Floats, Integers

SHARES_PER_THREAD = 16


class OnnxEngine:
    """Encodes one window a call, since int8 scales are set per call and must not depend on other reviews."""

    def __init__(self, folder: Path, threads: int) -> None:
        self._session = open_session(folder / GRAPH)
        self.characters_per_pass = 10_000 * threads
        self._threads = threads
        self._pool = ThreadPoolExecutor(threads, "encoder") if threads > 1 else None

    def encode(self, windows: Sequence[Integers]) -> list[Floats]:
        return list(self._encode(windows))

    def encode_texts(self, texts: Sequence[Sequence[Integers]], content: slice) -> list[Encoding]:
        outputs = self._encode(list(chain.from_iterable(texts)))
        return [
            Encoding(_joined([each[content] for each in windows]), _joined([each[:1] for each in windows]))
            for windows in (list(islice(outputs, len(text))) for text in texts)
        ]

    def fetch(self, texts: Sequence[Floats]) -> list[Floats]:
        return list(texts)

    def load_head(self, checkpoint: HeadCheckpoint) -> "OnnxHead":
        return OnnxHead(checkpoint.folder)

    def _encode(self, windows: Sequence[Integers]) -> Iterator[Floats]:
        if self._pool is None:
            return map(self._encode_one, windows)

        # Handing a thread one short window at a time would cost a tenth as much as encoding it.
        size = len(windows) // (self._threads * SHARES_PER_THREAD) + 1
        shares = (map(self._encode_one, windows[at : at + size]) for at in range(0, len(windows), size))
        return chain.from_iterable(self._pool.map(list, shares))

    def _encode_one(self, window: Integers) -> Floats:
        vectors: Floats = self._session.run(None, {"ids": window[None]})[0][0]
        return vectors


class OnnxHead:
    """Texts share a call only where the graph keeps rows apart.

    Its weights are packed as it is loaded, and a product with packed weights is the same to the last bit
    however many rows it has.
    """

    tokens_per_call = 1024  # More would not fit in a core's cache.

    def __init__(self, folder: Path) -> None:
        self._session = open_session(folder / GRAPH)
        self._embedder = open_session(folder / EMBEDDER) if (folder / EMBEDDER).is_file() else None
        self._input = self._session.get_inputs()[0].name
        self.takes_pooled = self._input == "summaries"

    def classify_groups(self, groups: Sequence[Sequence[Floats]]) -> Floats:
        return np.array([self._run(_joined(group)) for group in groups])

    def classify_rows(self, texts: Sequence[Floats]) -> Floats:
        return _joined([self._run(text) for text in texts])

    def classify_terms(self, texts: Sequence[Floats], places: Integers) -> Floats:
        return self._run(_joined(texts), places=places)

    def embed(self, spans: Sequence[Floats]) -> Floats:
        assert self._embedder, "Only a statements head embeds."
        sums = np.array([np.add.reduce(span) for span in spans])
        lengths = np.array([len(span) or 1 for span in spans], dtype=np.float32)
        vectors: Floats = self._embedder.run(None, {"means": sums / lengths[:, None]})[0]
        return vectors

    def _run(self, rows: Floats, **others: Integers) -> Floats:
        probabilities: Floats = self._session.run(None, {self._input: rows, **others})[0]
        return probabilities


def _joined(parts: Sequence[Floats]) -> Floats:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def open_session(graph: Path) -> onnxruntime.InferenceSession:
    """A session that computes on its caller's thread. Cores are put to work on separate reviews instead."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # A plan is kept for each input length, and the lengths vary.
    options.log_severity_level = 3
    options.add_session_config_entry("session.use_env_allocators", "1")
    _share_an_arena()
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


@cache
def _share_an_arena() -> None:
    """Or each of a dozen sessions would keep all the working memory that it has ever needed."""
    kind = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    memory = onnxruntime.OrtMemoryInfo("Cpu", kind, 0, onnxruntime.OrtMemType.DEFAULT)
    with suppress(RuntimeError):  # The program that calls us has shared one already.
        onnxruntime.create_and_register_allocator(memory, None)
