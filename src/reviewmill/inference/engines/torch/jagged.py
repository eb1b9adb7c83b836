"""Running a torch transformer over many windows with no padding and no mask, as flash attention needs."""

import logging
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel

from reviewmill.inference.engines.torch.packing import first_position
from reviewmill.inference.text.windows import Integers

_NAME = "reviewmill_jagged"

# torch warns of calls that its own jagged tensors make.
logging.getLogger("torch.fx._symbolic_trace").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", "The PyTorch API of nested tensors is in prototype stage", UserWarning)


class _Layout(NamedTuple):
    edges: Tensor
    shortest: int
    longest: int
    """Given, so that attention does not wait for the device to work them out."""


def encode_jagged(transformer: PreTrainedModel, windows: Sequence[Integers]) -> list[Tensor]:
    """Each window's token vectors. All lie in one row, and only attention knows where each ends."""
    lengths = [len(window) for window in windows]
    edges = np.cumsum([0, *lengths])
    places = np.arange(edges[-1]) - edges[:-1].repeat(lengths) + first_position(transformer.config)
    ids, positions = torch.from_numpy(np.stack([np.concatenate(windows), places])).to(transformer.device)

    transformer.config._attn_implementation = _NAME
    output = transformer(
        input_ids=ids[None],
        position_ids=positions[None],
        token_type_ids=torch.zeros_like(ids)[None],
        layout=_Layout(torch.from_numpy(edges).to(ids.device), min(lengths), max(lengths)),
    )
    return list(output.last_hidden_state[0].split(lengths))


def _attend(
    module: nn.Module, *inputs: Any, layout: _Layout | None = None, **options: Any
) -> tuple[Tensor, None]:
    """With no layout it is the usual attention, so the same transformer can still be trained."""
    if layout is None:
        attended, _ = AttentionInterface()["sdpa"](module, *inputs, **options)
        return attended, None

    query, key, value = (
        torch.nested.nested_tensor_from_jagged(
            part[0].transpose(0, 1), layout.edges, min_seqlen=layout.shortest, max_seqlen=layout.longest
        ).transpose(1, 2)
        for part in inputs[:3]
    )
    attended = nn.functional.scaled_dot_product_attention(query, key, value, scale=options["scaling"])
    return attended.transpose(1, 2).values()[None], None


AttentionInterface.register(_NAME, _attend)
AttentionMaskInterface.register(_NAME, AttentionMaskInterface()["sdpa"])
