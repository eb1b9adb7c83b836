"""The encoder in int8 on the CPU, through onnxruntime."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from reviewmill.inference.checkpoints import GRAPH
from reviewmill.inference.sessions import open_session
from reviewmill.inference.windows import Floats, Integers


class CpuEngine:
    """Reads one window a call, since int8 scales are set per call and must not depend on other reviews."""

    def __init__(self, folder: Path, threads: int) -> None:
        self._session = open_session(folder / GRAPH)
        self._map = ThreadPoolExecutor(threads, "encoder").map if threads > 1 else map

    def read(self, windows: Sequence[Integers]) -> list[Floats]:
        return list(self._map(self._read_one, windows))

    def _read_one(self, window: Integers) -> Floats:
        vectors: Floats = self._session.run(None, {"ids": window[None]})[0][0]
        return vectors
