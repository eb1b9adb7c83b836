"""The encoder and its heads in torch, for a GPU."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import accumulate, chain, pairwise

import numpy as np
import torch
from torch import Tensor

from reviewmill.inference.checkpoints import HeadCheckpoint
from reviewmill.inference.engines.devices import DeviceError, first_line
from reviewmill.inference.engines.interface import Encoding, HeadNetwork
from reviewmill.inference.engines.onnx import OnnxHead
from reviewmill.inference.engines.torch.heads import Head
from reviewmill.inference.engines.torch.network import Network
from reviewmill.inference.engines.torch.packing import mixed_precision
from reviewmill.inference.engines.torch.storage import load_head
from reviewmill.inference.text.windows import Floats, Integers

TOKENS_PER_CALL = 65_536


class TorchEngine:
    """Encodes windows in batches under a token budget, which halves whenever memory runs out."""

    characters_per_pass = 400_000

    def __init__(self, network: Network, budget: int = TOKENS_PER_CALL) -> None:
        self._network = network.eval()
        self._device = network.device
        self._budget = budget

    def encode_texts(self, texts: Sequence[Sequence[Integers]], content: slice) -> list[Encoding]:
        with _computing_on(self._device):
            windows = self._encode(list(chain.from_iterable(texts)))
            pooled = _fetched(torch.stack([window[0] for window in windows]))
            own = [window[content] for window in windows]

            by_text = list(pairwise(accumulate(map(len, texts), initial=0)))
            vectors = torch.cat(own).float().split([sum(map(len, own[a:b])) for a, b in by_text])
            return [Encoding(rows, pooled[a:b]) for rows, (a, b) in zip(vectors, by_text, strict=True)]

    def fetch(self, texts: Sequence[Tensor]) -> list[Floats]:
        with _computing_on(self._device):
            return np.split(_fetched(torch.cat(list(texts))), list(accumulate(map(len, texts)))[:-1])

    def load_head(self, checkpoint: HeadCheckpoint) -> HeadNetwork:
        """Pooled outputs are small, so a head that reads them stays on the CPU."""
        graph = OnnxHead(checkpoint.folder)
        if graph.takes_pooled:
            return graph

        head = load_head(checkpoint, self._network.width)
        with _computing_on(self._device):
            return TorchHead(head.to(self._device))

    def _encode(self, windows: Sequence[Integers]) -> list[Tensor]:
        before = list(accumulate(map(len, windows), initial=0))
        vectors: list[Tensor] = []
        while (start := len(vectors)) < len(windows):
            end = max(start + 1, bisect_right(before, before[start] + self._budget) - 1)
            try:
                vectors += self._encode_together(windows[start:end])
            except torch.OutOfMemoryError:
                if end == start + 1:
                    raise
                self._budget = (before[end] - before[start]) // 2
        return vectors

    def _encode_together(self, windows: Sequence[Integers]) -> list[Tensor]:
        # float16 can overflow where float32 does not.
        for precision in (mixed_precision(self._device, scoring=True), nullcontext()):
            with precision:
                encoded = self._network.encode_for_scoring(windows)
            if torch.cat(encoded).isfinite().all():
                return encoded
        raise RuntimeError("its results are not numbers")


class TorchHead:
    """Computes in float32, beside the encoder."""

    takes_pooled = False
    tokens_per_call = TOKENS_PER_CALL

    def __init__(self, head: Head) -> None:
        self._head = head
        self._device = head.temperature.device

    def classify_groups(self, groups: Sequence[Sequence[Tensor]]) -> Floats:
        return self._classify(list(chain.from_iterable(groups)), [sum(map(len, group)) for group in groups])

    def classify_rows(self, texts: Sequence[Tensor]) -> Floats:
        return self._classify(texts, list(map(len, texts)))

    def classify_terms(self, texts: Sequence[Tensor], places: Integers) -> Floats:
        with _computing_on(self._device):
            return _fetched(self._head(torch.cat(list(texts)), torch.from_numpy(places).to(self._device)))

    def embed(self, spans: Sequence[Tensor]) -> Floats:
        with _computing_on(self._device):
            lengths = torch.tensor(list(map(len, spans)), device=self._device)
            # A text with no tokens never reached the device.
            rows = torch.cat([torch.as_tensor(span, device=self._device) for span in spans])
            sums = torch.segment_reduce(rows, "sum", lengths=lengths, initial=0)
            return _fetched(self._head.get_submodule("embedder")(sums / lengths.clamp(min=1)[:, None]))

    def _classify(self, parts: Sequence[Tensor], lengths: list[int]) -> Floats:
        with _computing_on(self._device):
            return _fetched(self._head(torch.cat(list(parts)), torch.tensor(lengths, device=self._device)))


@contextmanager
def _computing_on(device: torch.device) -> Iterator[None]:
    """Any window is a short row of known ids. So an error is the device's, and never a review's."""
    try:
        with torch.no_grad():  # Jagged tensors do not work in inference mode.
            yield
    except RuntimeError as error:
        raise DeviceError(f"The device {device} failed: {first_line(error)}.") from error


def _fetched(values: Tensor) -> Floats:
    return values.float().cpu().numpy()
