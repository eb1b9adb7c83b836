"""A Hugging Face model as an encoder."""

from collections.abc import Sequence
from typing import Any

from tokenizers import Regex, Tokenizer, normalizers
from torch import Tensor
from transformers import AutoTokenizer, PreTrainedConfig, PreTrainedModel

from reviewmill.inference.engines.torch.adapters import add_adapters
from reviewmill.inference.engines.torch.int8 import ACTIVATIONS, FAMILIES
from reviewmill.inference.engines.torch.jagged import encode_jagged
from reviewmill.inference.engines.torch.network import Network
from reviewmill.inference.engines.torch.packing import encode_packed, first_position
from reviewmill.inference.text.windows import Integers

# Word-piece vocabularies have no emoji, and would read a thumb up and a thumb down as the same unknown token.
_EMOJI_WORDS = {
    " great ": "[👍👌👏🙌💯😀😃😄😁😊☺🙂😍🥰😘🤩😋❤♥💕💖💗💙💚💛💜]+",
    " terrible ": "[👎😡😠🤬😤😞😔😟🙁☹😒😩😫🤮🤢💩💔]+",
}


class Pretrained(Network):
    def __init__(self, transformer: PreTrainedModel) -> None:
        super().__init__()
        self.transformer = transformer
        self.config = transformer.config
        self.width = self.config.hidden_size
        self.padding = getattr(self.config, "pad_token_id", None) or 0
        self.adapters = 0
        self.paired = False

    def adapt(self, bottleneck: int) -> None:
        if bottleneck and not self.adapters:
            add_adapters(self.transformer, bottleneck)
            self.adapters = bottleneck

    @property
    def is_fused(self) -> bool:
        """Whether `int8` can write its graph, which is faster than a traced one."""
        return self._packs and self.config.hidden_act in ACTIVATIONS and not self.adapters

    @property
    def _packs(self) -> bool:
        return self.config.model_type in FAMILIES and not self._has_segments

    @property
    def _has_segments(self) -> bool:
        return self.paired and getattr(self.config, "type_vocab_size", 0) > 1

    def encode(self, windows: Sequence[Integers]) -> list[Tensor]:
        return encode_packed(self.transformer, windows) if self._packs else super().encode(windows)

    def encode_for_scoring(self, windows: Sequence[Integers]) -> list[Tensor]:
        return encode_jagged(self.transformer, windows) if self._packs else self.encode(windows)

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> Tensor:
        segments = {"token_type_ids": _segments(ids, mask)} if self._has_segments else {}
        vectors: Tensor = self.transformer(input_ids=ids, attention_mask=mask, **segments).last_hidden_state
        return vectors

    def description(self) -> dict[str, Any]:
        return {
            "network": "fused" if self.is_fused else "traced",
            "architecture": self.config.to_diff_dict() | {"hidden_size": self.width},
            "adapters": self.adapters,
            "paired": self.paired,
        }


class Classifier(Network):
    """A text-classification model whole. A window's one vector holds the logits of its labels."""

    def __init__(self, transformer: PreTrainedModel) -> None:
        super().__init__()
        self.transformer = transformer
        self.width = len(transformer.config.id2label or ())
        self.padding = getattr(transformer.config, "pad_token_id", None) or 0

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> Tensor:
        logits: Tensor = self.transformer(input_ids=ids, attention_mask=mask).logits
        return logits[:, None]

    def description(self) -> dict[str, Any]:
        config = self.transformer.config.to_diff_dict()
        return {"network": "classifier", "architecture": {"hidden_size": self.width, "model": config}}


def without_pooler(config: PreTrainedConfig) -> dict[str, Any]:
    """The options that leave out a layer that no head reads, in the families known to have them."""
    return {"add_pooling_layer": False} if config.model_type in FAMILIES else {}


def longest_window(config: PreTrainedConfig) -> int:
    positions = getattr(config, "max_position_embeddings", 0)
    return positions - first_position(config) if positions > 0 else 512


def load_tokenizer(name: str) -> tuple[Tokenizer, int]:
    """A model's tokenizer, and the token that stands for a hidden word."""
    pretrained = AutoTokenizer.from_pretrained(name)
    if not hasattr(pretrained, "backend_tokenizer"):
        raise ValueError("Its tokenizer gives no offsets.")

    tokenizer = Tokenizer.from_str(pretrained.backend_tokenizer.to_str())
    if pretrained.unk_token_id in tokenizer.encode("👍").ids:
        spelt_out = [normalizers.Replace(Regex(emoji), word) for word, emoji in _EMOJI_WORDS.items()]
        tokenizer.normalizer = normalizers.Sequence([*spelt_out, *filter(None, [tokenizer.normalizer])])
    return tokenizer, pretrained.mask_token_id or pretrained.unk_token_id or 0


def _segments(ids: Tensor, mask: Tensor | None) -> Tensor:
    """0 for a pair's sentence and 1 for its term. The token that ends the pair also ends the sentence."""
    closing = ids[:, -1:] if mask is None else ids.gather(1, mask.sum(1, keepdim=True) - 1)
    ends = (ids == closing).long()
    return (ends.cumsum(1) > ends).long()
