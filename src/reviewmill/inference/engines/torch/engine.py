"""The encoder in torch, for a GPU."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch

from reviewmill.inference.engines.torch.network import Network
from reviewmill.inference.engines.torch.packing import mixed_precision
from reviewmill.inference.text.windows import Floats, Integers


class TorchEngine:
    """Encodes windows in batches under a token budget, which halves whenever memory runs out."""

    def __init__(self, network: Network, budget: int = 32_768) -> None:
        self._network = network.eval()
        self._budget = budget

    def encode(self, windows: Sequence[Integers]) -> list[Floats]:
        before = list(accumulate(map(len, windows), initial=0))
        vectors: list[Floats] = []
        while (start := len(vectors)) < len(windows):
            end = max(start + 1, bisect_right(before, before[start] + self._budget) - 1)
            try:
                vectors += self._encode_together(windows[start:end])
            except torch.OutOfMemoryError as error:
                if end == start + 1:
                    raise MemoryError("the GPU has no room for a single window") from error
                self._budget = (before[end] - before[start]) // 2
        return vectors

    def _encode_together(self, windows: Sequence[Integers]) -> list[Floats]:
        with torch.inference_mode(), mixed_precision(self._network.device):
            encoded = self._network.encode(windows)
            vectors = torch.cat(encoded).float().cpu().numpy()
        return np.split(vectors, list(accumulate(map(len, encoded)))[:-1])
