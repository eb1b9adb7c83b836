"""Narrowing a BERT encoder's feed-forward and attention layers, where its time goes, before it is trained."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import cast

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from reviewmill.errors import ReviewmillError
from reviewmill.inference.engines.torch.attention import PROJECTIONS, head_count, head_size
from reviewmill.inference.engines.torch.packing import encode_packed
from reviewmill.inference.engines.torch.pretrained import Pretrained
from reviewmill.inference.text.windows import Integers
from reviewmill.trainer.model.backbone import Backbone
from reviewmill.trainer.recipe import Recipe

UNITS_PER_ROUND = 32
RIDGE = 1e-3


def narrow_backbone(backbone: Backbone, recipe: Recipe, texts: Sequence[str]) -> None:
    network, tokenizer = backbone.network, backbone.tokenizer
    if not (isinstance(network, Pretrained) and network.is_fused):
        raise ReviewmillError(
            "feed_forward, attention_heads and relu change only a plain BERT or RoBERTa. Remove that setting."
        )

    sample = [window for text in texts for window in tokenizer.inputs(tokenizer.tokenize(text))]
    if recipe.attention_heads and recipe.attention_heads < head_count(network.config):
        keep_heads(network.transformer, recipe.attention_heads, sample)
        backbone.encoder_folder = None
    if recipe.feed_forward and recipe.feed_forward < network.config.intermediate_size:
        narrow(network.transformer, recipe.feed_forward, sample)
        backbone.encoder_folder = None
    if recipe.relu and network.config.hidden_act != "relu":
        rectify(network.transformer, sample)
        backbone.encoder_folder = None


@torch.no_grad()
def narrow(transformer: PreTrainedModel, units: int, sample: Sequence[Integers]) -> None:
    """Keep so many units in each layer, and refit them on the sample to stand in for those that go."""
    for block, (merge, activity) in _activities(transformer, "output.dense", sample).items():
        kept, weights = _refit(merge.weight, torch.cov(activity.T), units)
        _keep_inputs(merge, kept, weights, activity.mean(0))
        _keep_outputs(transformer.get_submodule(f"{block}.intermediate.dense"), kept)
    transformer.config.intermediate_size = units


@torch.no_grad()
def keep_heads(transformer: PreTrainedModel, count: int, sample: Sequence[Integers]) -> None:
    """Keep those whose part of the output varies most."""
    for block, (merge, activity) in _activities(transformer, "attention.output.dense", sample).items():
        heads = torch.arange(merge.in_features).view(-1, head_size(transformer.config))
        spread = torch.stack([(activity[:, own] @ merge.weight[:, own].T).var(0).sum() for own in heads])
        kept = heads[spread.topk(count).indices].flatten()

        _keep_inputs(merge, kept, merge.weight[:, kept], activity.mean(0))
        for projection in PROJECTIONS:
            _keep_outputs(transformer.get_submodule(f"{block}.attention.self.{projection}"), kept)
    transformer.config.kept_heads = count


@torch.no_grad()
def rectify(transformer: PreTrainedModel, sample: Sequence[Integers]) -> None:
    """Change to ReLU, and refit what follows it on the sample to give what it gave before."""
    for block, (widen, inputs) in _activities(transformer, "intermediate.dense", sample).items():
        intermediate = transformer.get_submodule(f"{block}.intermediate")
        merge = cast(nn.Linear, transformer.get_submodule(f"{block}.output.dense"))
        wanted, activity = merge(intermediate(inputs)), widen(inputs).relu()

        centred = activity - activity.mean(0)
        weights = torch.linalg.solve(_ridged(centred.T @ centred), centred.T @ wanted).T
        _replace(merge, weights, wanted.mean(0) - weights @ activity.mean(0))
        intermediate.intermediate_act_fn = nn.ReLU()
    transformer.config.hidden_act = "relu"


def _activities(
    transformer: PreTrainedModel, name: str, sample: Sequence[Integers]
) -> dict[str, tuple[nn.Linear, Tensor]]:
    """For each block, its layer of that name and what that is given for the sample."""
    blocks = [f"encoder.layer.{index}" for index in range(transformer.config.num_hidden_layers)]
    layers = [cast(nn.Linear, transformer.get_submodule(f"{block}.{name}")) for block in blocks]
    seen: dict[nn.Module, Tensor] = {}
    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(
                layer.register_forward_pre_hook(lambda own, given: seen.update({own: given[0].flatten(0, 1)}))
            )
        encode_packed(transformer.eval(), sample)
    return {block: (layer, seen[layer]) for block, layer in zip(blocks, layers, strict=True)}


def _refit(weights: Tensor, covariance: Tensor, units: int) -> tuple[Tensor, Tensor]:
    """The units to keep, and their least-squares weights. Those that others replace best go first."""
    kept = torch.arange(len(covariance))
    covariance = _ridged(covariance)
    while True:
        inverse = torch.linalg.inv(covariance[kept][:, kept])
        refitted = weights @ covariance[:, kept] @ inverse
        if len(kept) <= units:
            return kept, refitted

        harm = refitted.square().sum(0) / inverse.diagonal()
        kept = kept[harm.topk(max(units, len(kept) - UNITS_PER_ROUND)).indices]


def _ridged(covariance: Tensor) -> Tensor:
    return covariance + RIDGE * covariance.diagonal().mean() * torch.eye(len(covariance))


def _keep_inputs(layer: nn.Linear, kept: Tensor, weights: Tensor, mean: Tensor) -> None:
    """The bias takes over the mean of what the other inputs gave."""
    _replace(layer, weights, layer.bias + layer.weight @ mean - weights @ mean[kept])


def _keep_outputs(layer: nn.Module, kept: Tensor) -> None:
    assert isinstance(layer, nn.Linear)
    _replace(layer, layer.weight[kept], layer.bias[kept])


def _replace(layer: nn.Linear, weight: Tensor, bias: Tensor) -> None:
    layer.weight = nn.Parameter(weight.contiguous(), layer.weight.requires_grad)
    layer.bias = nn.Parameter(bias, layer.bias.requires_grad)
    layer.out_features, layer.in_features = weight.shape
