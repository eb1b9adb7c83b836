"""The pretrained encoder that a run starts from: one from the Hugging Face Hub, or a checkpoint's."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors.torch import load_file
from tokenizers import Regex, Tokenizer, normalizers
from torch import Tensor
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedModel

from reviewmill.errors import ReviewmillError
from reviewmill.inference.checkpoints import (
    GRAPH,
    HEAD_WEIGHTS,
    MANIFEST,
    EncoderManifest,
    bundled_checkpoint,
    heads_in,
)
from reviewmill.inference.encoder import load_cutter
from reviewmill.inference.int8 import FAMILIES, read_graph
from reviewmill.inference.windows import WindowCutter
from reviewmill.trainer.recipe import Recipe

# Word-piece vocabularies have no emoji, and would read a thumb up and a thumb down as the same unknown token.
_EMOJI_WORDS = {
    " great ": "[👍👌👏🙌💯😀😃😄😁😊☺🙂😍🥰😘🤩😋❤♥💕💖💗💙💚💛💜]+",
    " terrible ": "[👎😡😠🤬😤😞😔😟🙁☹😒😩😫🤮🤢💩💔]+",
}


@dataclass(frozen=True)
class Backbone:
    transformer: PreTrainedModel
    cutter: WindowCutter
    blank_token: int
    checkpoint: Path | None = None
    """The checkpoint that it came from, if any."""
    head_weights: dict[str, dict[str, Tensor]] = field(default_factory=dict)


def load_backbone(recipe: Recipe) -> Backbone:
    options = {"hidden_dropout_prob": recipe.dropout, "attention_probs_dropout_prob": recipe.dropout}
    folder = bundled_checkpoint() if recipe.backbone == "bundled" else Path(recipe.backbone)
    if (folder / "encoder" / MANIFEST).is_file():
        backbone = _from_checkpoint(folder, options)
    else:
        backbone = _from_hub(recipe, options)

    transformer = backbone.transformer
    transformer.set_attn_implementation("eager")  # On short windows it is the faster to train.
    if recipe.frozen_layers == "all":
        transformer.requires_grad_(False)
    elif recipe.frozen_layers:
        for frozen in ("embeddings", *(f"encoder.layer.{n}" for n in range(recipe.frozen_layers))):
            transformer.get_submodule(frozen).requires_grad_(False)
    return backbone


def _from_checkpoint(checkpoint: Path, options: dict[str, Any]) -> Backbone:
    folder = checkpoint / "encoder"
    manifest = EncoderManifest.read(folder)
    manifest.verify(folder)
    return Backbone(
        transformer=read_graph(folder / GRAPH, manifest.architecture, **options),
        cutter=load_cutter(folder, manifest.window),
        blank_token=manifest.blank_token,
        checkpoint=checkpoint,
        head_weights={name: load_file(checkpoint / name / HEAD_WEIGHTS) for name in heads_in(checkpoint)},
    )


def _from_hub(recipe: Recipe, options: dict[str, Any]) -> Backbone:
    try:
        config = AutoConfig.from_pretrained(recipe.backbone, **options)
        if config.model_type not in FAMILIES or config.hidden_act != "gelu":
            raise ReviewmillError(
                f"{recipe.backbone} is a {config.model_type} model. Choose one of: {', '.join(FAMILIES)}."
            )
        transformer = AutoModel.from_pretrained(recipe.backbone, config=config, add_pooling_layer=False)
        pretrained = AutoTokenizer.from_pretrained(recipe.backbone)
    except (OSError, ValueError) as error:
        raise ReviewmillError(
            f"The backbone {recipe.backbone} could not be loaded: {str(error).splitlines()[0]} "
            "Give a Hugging Face model's name, or a checkpoint folder."
        ) from error

    tokenizer = Tokenizer.from_str(pretrained.backend_tokenizer.to_str())
    if pretrained.unk_token_id in tokenizer.encode("👍").ids:
        spelt_out = [normalizers.Replace(Regex(emoji), word) for word, emoji in _EMOJI_WORDS.items()]
        tokenizer.normalizer = normalizers.Sequence([*spelt_out, tokenizer.normalizer])
    return Backbone(transformer.float(), WindowCutter(tokenizer, recipe.window), pretrained.mask_token_id)
