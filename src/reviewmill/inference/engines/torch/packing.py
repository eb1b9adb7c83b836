"""Running a torch transformer over many windows at once, with next to no padding."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import PreTrainedConfig, PreTrainedModel

from reviewmill.inference.text.windows import Integers


def first_position(config: PreTrainedConfig) -> int:
    """The row of the position table that a window's first token takes."""
    return (
        int(config.pad_token_id + 1) if config.model_type.endswith(("roberta", "camembert", "mpnet")) else 0
    )


def encode_packed(transformer: PreTrainedModel, windows: Sequence[Integers]) -> list[torch.Tensor]:
    """Each window's token vectors. Short windows share a row, masked so that none sees another."""
    lengths = [len(window) for window in windows]
    width = max(lengths)
    starts = _lay_out(lengths, width)

    cells = np.concatenate([np.arange(start, start + n) for start, n in zip(starts, lengths, strict=True)])
    grid = np.zeros((3, max(starts) // width + 1, width), dtype=np.int64)
    grid.reshape(3, -1)[:, cells] = [
        np.concatenate(windows),
        np.concatenate([np.arange(n) for n in lengths]) + first_position(transformer.config),
        np.repeat(np.arange(1, len(windows) + 1), lengths),
    ]
    ids, positions, owners = torch.from_numpy(grid).to(transformer.device)

    apart = owners[:, None, :, None] != owners[:, None, None, :]
    mask = apart.to(transformer.dtype) * -1e4
    output = transformer(input_ids=ids, position_ids=positions, attention_mask=mask).last_hidden_state
    return list(output.flatten(0, 1).index_select(0, torch.from_numpy(cells).to(ids.device)).split(lengths))


def _lay_out(lengths: list[int], width: int) -> list[int]:
    """Each window's first cell in a grid of that width: longest first, into the first row with room."""
    used: list[int] = []
    starts = [0] * len(lengths)
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        row = next((row for row, cells in enumerate(used) if cells + lengths[index] <= width), len(used))
        if row == len(used):
            used.append(0)
        starts[index] = row * width + used[row]
        used[row] += lengths[index]
    return starts


def mixed_precision(device: torch.device, *, scoring: bool = False) -> torch.autocast:
    """bfloat16 where the hardware has it. Where it would only be emulated, float32 is faster.

    Such a GPU scores in float16. It does not train in it, as gradients would underflow.
    """
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        if scoring and not native:
            return torch.autocast("cuda", torch.float16)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
