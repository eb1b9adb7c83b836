"""The encoders that learn from scratch. Each gives one vector for a window, whatever padding follows it."""

from abc import abstractmethod
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from reviewmill.inference.checkpoints import WordModel
from reviewmill.inference.engines.torch.network import Network

KERNEL = 5
POOL = 4


class WordNetwork(Network):
    def __init__(self, model: WordModel, embedding: int, width: int, dropout: float) -> None:
        super().__init__()
        self.model = model
        self.width = width
        self.dropout = nn.Dropout(dropout)
        self.embedding = nn.Embedding(model.vocabulary, embedding)
        nn.init.normal_(self.embedding.weight, std=embedding**-0.5)

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> Tensor:
        mask = ids >= 0 if mask is None else mask
        return self.pool(self.embedding(ids) * mask[:, :, None], mask)[:, None]

    @abstractmethod
    def pool(self, words: Tensor, mask: Tensor) -> Tensor: ...

    def description(self) -> dict[str, Any]:
        return {"network": "words", "words": self.model, "architecture": {"hidden_size": self.width}}


class CnnLstm(WordNetwork):
    def __init__(self, model: WordModel, dropout: float) -> None:
        super().__init__(model, model.embedding, model.hidden[-1], dropout)
        self.convolution = nn.Conv1d(model.embedding, model.filters, KERNEL, padding=KERNEL // 2)
        self.layers = nn.ModuleList(_lstm(*widths) for widths in pairwise([model.filters, *model.hidden]))

    def pool(self, words: Tensor, mask: Tensor) -> Tensor:
        features = self.convolution(self.dropout(words).transpose(1, 2)).relu() * mask[:, None]
        states = nn.functional.max_pool1d(features, POOL, ceil_mode=True).transpose(1, 2)
        for layer in self.layers:
            states = layer(states)[0]
        return _at(states, (mask.sum(1, keepdim=True) - 1) // POOL)[:, 0]


class Lstm(WordNetwork):
    def __init__(self, model: WordModel, dropout: float) -> None:
        super().__init__(model, model.embedding, model.hidden[-1], dropout)
        self.layers = nn.ModuleList(_lstm(*widths) for widths in pairwise([model.embedding, *model.hidden]))

    def pool(self, words: Tensor, mask: Tensor) -> Tensor:
        states = words
        for layer in self.layers:
            states = layer(self.dropout(states))[0]
        return _at(states, mask.sum(1, keepdim=True) - 1)[:, 0]


class BiLstm(WordNetwork):
    """Each direction is an LSTM of its own, so that the backward one starts at a window's true end."""

    def __init__(self, model: WordModel, dropout: float) -> None:
        super().__init__(model, model.embedding, 2 * model.hidden[-1], dropout)
        inputs = [model.embedding, *(2 * width for width in model.hidden)]
        self.forwards = nn.ModuleList(map(_lstm, inputs, model.hidden))
        self.backwards = nn.ModuleList(map(_lstm, inputs, model.hidden))

    def pool(self, words: Tensor, mask: Tensor) -> Tensor:
        last = mask.sum(1, keepdim=True) - 1
        reversal = last + 1 - mask.long().cumsum(1)

        states = self.dropout(words)
        for forward, backward in zip(self.forwards, self.backwards, strict=True):
            ahead, behind = forward(states)[0], backward(_at(states, reversal))[0]
            states = torch.cat([ahead, _at(behind, reversal)], dim=-1)
        return _at(torch.cat([ahead, behind], dim=-1), last)[:, 0]


class Transformer(WordNetwork):
    """Sinusoidal positions, blocks of self-attention, and the mean over the words."""

    frequencies: Tensor

    def __init__(self, model: WordModel, dropout: float) -> None:
        width, heads, layers = model.size
        super().__init__(model, width, width, dropout)
        self.blocks = nn.ModuleList(
            _Block(width, heads, model.normalise_heads, dropout) for _ in range(layers)
        )
        self.register_buffer("frequencies", 10_000 ** -(torch.arange(0, width, 2) / width))

    def pool(self, words: Tensor, mask: Tensor) -> Tensor:
        angles = (mask.long().cumsum(1) - 1)[:, :, None] * self.frequencies
        states = self.dropout(words * self.width**0.5 + torch.cat([angles.sin(), angles.cos()], dim=-1))
        for block in self.blocks:
            states = block(states, mask)

        mean: Tensor = (states * mask[:, :, None]).sum(1) / mask.sum(1, keepdim=True)
        return mean


class _Block(nn.Module):
    def __init__(self, width: int, heads: int, normalise_heads: bool, dropout: float) -> None:
        super().__init__()
        self.heads, self.head_width = heads, width // heads
        self.projections = nn.Linear(width, 3 * width)
        self.joined = nn.LayerNorm(width) if normalise_heads else nn.Linear(width, width)
        self.feed_forward = nn.Sequential(nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        by_head = self.projections(states).reshape(states.shape[0], -1, 3, self.heads, self.head_width)
        query, key, value = by_head.permute(2, 0, 3, 1, 4).unbind()
        attended = nn.functional.scaled_dot_product_attention(query, key, value, mask[:, None, None])

        states = self.norms[0](states + self.dropout(self.joined(attended.transpose(1, 2).flatten(2))))
        output: Tensor = self.norms[1](states + self.dropout(self.feed_forward(states)))
        return output


def word_network(model: WordModel, dropout: float = 0) -> WordNetwork:
    kinds: dict[str, Callable[[WordModel, float], WordNetwork]] = {
        "cnn-lstm": CnnLstm,
        "bilstm": BiLstm,
        "lstm": Lstm,
        "transformer": Transformer,
    }
    return kinds[model.kind](model, dropout)


def _lstm(inputs: int, width: int) -> nn.LSTM:
    """It starts as Keras's does, with its forget gate open, without which a deep stack learns slowly."""
    layer = nn.LSTM(inputs, width, batch_first=True)
    input_weights, state_weights, *biases = layer.parameters()
    nn.init.xavier_uniform_(input_weights)
    nn.init.orthogonal_(state_weights)
    for bias in biases:
        nn.init.zeros_(bias)
    nn.init.ones_(biases[0][width : 2 * width])
    return layer


def _at(states: Tensor, places: Tensor) -> Tensor:
    """Each row's states at that row's places."""
    return states.gather(1, places[:, :, None].expand(-1, -1, states.shape[-1]))
