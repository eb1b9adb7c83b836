"""BERT attention with fewer heads than its width has room for, which transformers does not build.

`num_attention_heads` in the configuration goes on giving the size of a head, and `kept_heads` their number.
"""

from torch import nn
from transformers import PreTrainedConfig, PreTrainedModel

PROJECTIONS = ("query", "key", "value")


def head_size(config: PreTrainedConfig) -> int:
    return int(config.hidden_size // config.num_attention_heads)


def head_count(config: PreTrainedConfig) -> int:
    return int(getattr(config, "kept_heads", config.num_attention_heads))


def with_kept_heads(transformer: PreTrainedModel) -> PreTrainedModel:
    """A newly built encoder, narrowed to take the weights of a pruned one."""
    if hasattr(config := transformer.config, "kept_heads"):
        width = head_count(config) * head_size(config)
        for index in range(config.num_hidden_layers):
            block = f"encoder.layer.{index}.attention"
            transformer.set_submodule(f"{block}.output.dense", nn.Linear(width, config.hidden_size))
            for projection in PROJECTIONS:
                transformer.set_submodule(f"{block}.self.{projection}", nn.Linear(config.hidden_size, width))
    return transformer
