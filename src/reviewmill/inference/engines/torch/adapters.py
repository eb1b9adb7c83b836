"""Bottleneck adapters (Houlsby et al. 2019), after each layer's attention and its feed-forward block."""

import re

from torch import Tensor, nn
from transformers import PreTrainedModel

from reviewmill.errors import ReviewmillError

# What the families call the last linear layer of those two blocks.
_BLOCK_ENDS = re.compile(r"\.(output\.dense|attention\.dense|attn\.o|out_lin|lin2|ffn_output|Wo)$")


class Adapter(nn.Module):
    """It starts as the identity, so training begins from the pretrained encoder as it is."""

    def __init__(self, width: int, bottleneck: int) -> None:
        super().__init__()
        self.down = nn.Linear(width, bottleneck)
        self.up = nn.Linear(bottleneck, width)
        nn.init.zeros_(self.up.weight)
        nn.init.zeros_(self.up.bias)

    def forward(self, states: Tensor) -> Tensor:
        change: Tensor = self.up(nn.functional.gelu(self.down(states)))
        return states + change


def add_adapters(transformer: PreTrainedModel, bottleneck: int) -> None:
    ends = [(name, layer) for name, layer in transformer.named_modules() if _BLOCK_ENDS.search(name)]
    if not ends:
        raise ReviewmillError(
            f"Adapters cannot be placed in a {transformer.config.model_type} model. Use lora in their place."
        )
    for name, layer in ends:
        adapter = Adapter(transformer.config.hidden_size, bottleneck)
        transformer.set_submodule(name, nn.Sequential(layer, adapter))
