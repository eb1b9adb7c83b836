"""What every encoder in torch can do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn

from reviewmill.inference.text.windows import Integers


class Network(nn.Module, ABC):
    """Turns a window into vectors. The first sums the window up, and some networks give no other."""

    width: int
    padding: int = 0

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @abstractmethod
    def forward(self, ids: Tensor, mask: Tensor | None = None) -> Tensor:
        """`ids` has a row for each window. `mask` is false on the padding at their ends, if there is any."""

    @abstractmethod
    def description(self) -> dict[str, Any]:
        """The fields of an encoder's manifest from which the same network is built again."""

    def encode_for_scoring(self, windows: Sequence[Integers]) -> list[Tensor]:
        """What `encode` gives, by the way that is fastest on a GPU when no gradient is needed."""
        return self.encode(windows)

    def encode(self, windows: Sequence[Integers]) -> list[Tensor]:
        """Each window's vectors. Windows of like length are read together, so that little is padding."""
        by_length = sorted(range(len(windows)), key=lambda index: len(windows[index]))

        vectors: dict[int, Tensor] = {}
        for _, alike in groupby(by_length, key=lambda index: max(len(windows[index]), 16).bit_length()):
            rows = {index: torch.from_numpy(windows[index]) for index in alike}
            padded = nn.utils.rnn.pad_sequence(list(rows.values()), True, padding_value=-1).to(self.device)
            outputs = self(padded.masked_fill(padded < 0, self.padding), padded >= 0)
            vectors |= {index: out[: len(rows[index])] for index, out in zip(rows, outputs, strict=True)}
        return [vectors[index] for index in range(len(windows))]
