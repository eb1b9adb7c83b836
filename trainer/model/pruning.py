"""Narrowing a BERT encoder's feed-forward layers, where most of its time goes, before it is trained."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from reviewmill.errors import ReviewmillError
from reviewmill.inference.engines.torch.packing import encode_packed
from reviewmill.inference.engines.torch.pretrained import Pretrained
from reviewmill.inference.text.windows import Integers
from reviewmill.trainer.model.backbone import Backbone

UNITS_PER_ROUND = 32
RIDGE = 1e-3


def narrow_backbone(backbone: Backbone, units: int, texts: Sequence[str]) -> None:
    network, tokenizer = backbone.network, backbone.tokenizer
    if not (isinstance(network, Pretrained) and network.is_fused):
        raise ReviewmillError("feed_forward narrows only a plain BERT or RoBERTa. Remove that setting.")

    if units < network.config.intermediate_size:
        narrow(
            network.transformer,
            units,
            [window for text in texts for window in tokenizer.inputs(tokenizer.tokenize(text))],
        )
        backbone.encoder_folder = None


@torch.no_grad()
def narrow(transformer: PreTrainedModel, units: int, sample: Sequence[Integers]) -> None:
    """Keep so many units in each layer, and refit them on the sample to stand in for those that go."""
    blocks = [f"encoder.layer.{index}" for index in range(transformer.config.num_hidden_layers)]
    seen: dict[nn.Module, Tensor] = {}
    hooks = [
        transformer.get_submodule(f"{block}.output.dense").register_forward_pre_hook(
            lambda layer, inputs: seen.update({layer: inputs[0].flatten(0, 1)})
        )
        for block in blocks
    ]
    encode_packed(transformer.eval(), sample)
    for hook in hooks:
        hook.remove()

    for block in blocks:
        widen, merge = (
            transformer.get_submodule(f"{block}.{part}.dense") for part in ("intermediate", "output")
        )
        assert isinstance(widen, nn.Linear)
        assert isinstance(merge, nn.Linear)
        activity = seen[merge]
        kept, weights = _refit(merge.weight, torch.cov(activity.T), units)

        mean = activity.mean(0)
        _replace(merge, weights, merge.bias + merge.weight @ mean - weights @ mean[kept])
        _replace(widen, widen.weight[kept], widen.bias[kept])
    transformer.config.intermediate_size = units


def _refit(weights: Tensor, covariance: Tensor, units: int) -> tuple[Tensor, Tensor]:
    """The units to keep, and their least-squares weights. Those that others replace best go first."""
    kept = torch.arange(len(covariance))
    covariance = covariance + RIDGE * covariance.diagonal().mean() * torch.eye(len(kept))
    while True:
        inverse = torch.linalg.inv(covariance[kept][:, kept])
        refitted = weights @ covariance[:, kept] @ inverse
        if len(kept) <= units:
            return kept, refitted

        harm = refitted.square().sum(0) / inverse.diagonal()
        kept = kept[harm.topk(max(units, len(kept) - UNITS_PER_ROUND)).indices]


def _replace(layer: nn.Linear, weight: Tensor, bias: Tensor) -> None:
    layer.weight = nn.Parameter(weight.contiguous(), layer.weight.requires_grad)
    layer.bias = nn.Parameter(bias, layer.bias.requires_grad)
    layer.out_features, layer.in_features = weight.shape
