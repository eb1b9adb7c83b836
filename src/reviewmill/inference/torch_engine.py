"""The encoder in torch, for a GPU."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch

from reviewmill.inference.networks.base import Network
from reviewmill.inference.packing import mixed_precision
from reviewmill.inference.windows import Floats, Integers


class TorchEngine:
    """Reads windows in batches under a token budget, which halves whenever memory runs out."""

    def __init__(self, network: Network, budget: int = 32_768) -> None:
        self._network = network.eval()
        self._budget = budget

    def read(self, windows: Sequence[Integers]) -> list[Floats]:
        before = list(accumulate(map(len, windows), initial=0))
        vectors: list[Floats] = []
        while (start := len(vectors)) < len(windows):
            end = max(start + 1, bisect_right(before, before[start] + self._budget) - 1)
            try:
                vectors += self._read_together(windows[start:end])
            except torch.OutOfMemoryError as error:
                if end == start + 1:
                    raise MemoryError("the GPU has no room for a single window") from error
                self._budget = (before[end] - before[start]) // 2
        return vectors

    def _read_together(self, windows: Sequence[Integers]) -> list[Floats]:
        with torch.inference_mode(), mixed_precision(self._network.device):
            read = self._network.read(windows)
            vectors = torch.cat(read).float().cpu().numpy()
        return np.split(vectors, list(accumulate(map(len, read)))[:-1])
