"""The encoder in torch, for a GPU."""

from bisect import bisect_right
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import accumulate

import numpy as np
import torch

from reviewmill.inference.engines.devices import DeviceError, first_line
from reviewmill.inference.engines.torch.network import Network
from reviewmill.inference.engines.torch.packing import mixed_precision
from reviewmill.inference.text.windows import Floats, Integers


class TorchEngine:
    """Encodes windows in batches under a token budget, which halves whenever memory runs out.

    Any window is a short row of known ids. So an error is never a review's, and is raised as the device's.
    """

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
            except RuntimeError as error:
                if end == start + 1 or not isinstance(error, torch.OutOfMemoryError):
                    raise DeviceError(
                        f"The device {self._network.device} failed: {first_line(error)}."
                    ) from error
                self._budget = (before[end] - before[start]) // 2
        return vectors

    def _encode_together(self, windows: Sequence[Integers]) -> list[Floats]:
        # float16 can overflow where float32 does not.
        for precision in (mixed_precision(self._network.device, scoring=True), nullcontext()):
            with torch.inference_mode(), precision:
                encoded = self._network.encode(windows)
                vectors = torch.cat(encoded)
            if vectors.isfinite().all():
                return np.split(vectors.float().cpu().numpy(), list(accumulate(map(len, encoded)))[:-1])
        raise RuntimeError("its results are not numbers")
