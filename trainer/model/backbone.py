"""The encoder that a run starts from: a Hugging Face model, a checkpoint's, or a new one over words."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from torch import nn
from transformers import AutoConfig, AutoModel

from reviewmill.errors import ReviewmillError
from reviewmill.inference.checkpoints import (
    MANIFEST,
    EncoderManifest,
    HeadManifest,
    WordModel,
    bundled_checkpoints,
    find_head,
    heads_in,
)
from reviewmill.inference.encoder import load_window_tokenizer
from reviewmill.inference.engines.torch.adapters import Adapter
from reviewmill.inference.engines.torch.network import Network
from reviewmill.inference.engines.torch.pretrained import (
    Pretrained,
    load_tokenizer,
    longest_window,
    without_pooler,
)
from reviewmill.inference.engines.torch.storage import dropout_options, load_network
from reviewmill.inference.engines.torch.word_level import WordNetwork, word_network
from reviewmill.inference.text.windows import PAIR_ROOM, WindowTokenizer
from reviewmill.trainer.model.trimming import keep_embeddings, keep_layers, trimmed_tokenizer
from reviewmill.trainer.recipe import Recipe
from reviewmill.trainer.task import Features

if TYPE_CHECKING:
    from peft import LoraModel


@dataclass
class Backbone:
    network: Network
    tokenizer: WindowTokenizer
    blank_token: int
    checkpoint: Path | None = None
    """The checkpoint that it came from, if any."""
    encoder_folder: Path | None = None
    """Where its encoder is kept, for as long as the run leaves that untouched."""
    lora: "LoraModel | None" = None

    @property
    def is_paired(self) -> bool:
        return isinstance(self.network, Pretrained) and self.network.paired

    @property
    def features(self) -> Features:
        return "windows" if isinstance(self.network, WordNetwork) else "pairs" if self.is_paired else "tokens"

    def merge_lora(self) -> None:
        """Add the updates into the weights, which leaves an ordinary encoder that scores at full speed."""
        if self.lora:
            self.lora.merge_and_unload()
            self.lora = None


def load_backbone(recipe: Recipe, texts: Iterable[str] = ()) -> Backbone:
    """`texts` are the training texts, by which a vocabulary is learnt or trimmed."""
    if recipe.words:
        return _from_scratch(recipe.words, recipe, texts)

    folder = checkpoint_of(recipe)
    backbone = _from_checkpoint(folder, recipe) if folder else _from_hub(recipe)
    network, was_paired = backbone.network, backbone.is_paired

    if isinstance(network, Pretrained):
        network.paired |= recipe.paired
        _trim(backbone, network, recipe, texts)
        _check_window(backbone, network, recipe)
        network.transformer.set_attn_implementation("eager")  # On short windows it is the faster to train.
        _choose_what_learns(backbone, network, recipe)
    elif recipe.paired or recipe.adapters or recipe.lora or recipe.frozen_layers not in (0, "all"):
        raise ReviewmillError(
            f"{folder} is a word-level model. Train it further with the recipe further or head."
        )
    elif recipe.frozen_layers:
        network.requires_grad_(False)

    if backbone.is_paired != was_paired or any(p.requires_grad for p in network.parameters()):
        backbone.encoder_folder = None
    return backbone


def checkpoint_of(recipe: Recipe) -> Path | None:
    """The checkpoint that the recipe trains further, if it does."""
    folder = bundled_checkpoints().get(recipe.backbone, Path(recipe.backbone))
    return folder if not recipe.words and any(folder.glob(f"*/{MANIFEST}")) else None


def languages_scored(checkpoint: Path) -> tuple[str, ...]:
    """None are named if it scores all."""
    return HeadManifest.read(checkpoint / heads_in(checkpoint)[0]).languages


def _from_scratch(model: WordModel, recipe: Recipe, texts: Iterable[str]) -> Backbone:
    from reviewmill.inference.text.words import SPECIAL_TOKENS, UNKNOWN, WordTokenizer, learn_vocabulary

    vocabulary = learn_vocabulary(texts, model)
    model = model.model_copy(update={"vocabulary": max(vocabulary.get_vocab_size(), len(SPECIAL_TOKENS) + 1)})
    tokenizer = WordTokenizer(vocabulary, recipe.window, model)
    return Backbone(word_network(model, recipe.dropout), tokenizer, SPECIAL_TOKENS.index(UNKNOWN))


def _from_checkpoint(checkpoint: Path, recipe: Recipe) -> Backbone:
    folder = find_head(heads_in(checkpoint)[0], [checkpoint]).encoder_folder
    manifest = EncoderManifest.read(folder)
    manifest.verify(folder)
    if manifest.network == "classifier":
        raise ReviewmillError(
            f"{checkpoint} is a converted stars model. Give --backbone that model's own name."
        )

    network = load_network(folder, manifest, recipe.dropout)
    return Backbone(
        network, load_window_tokenizer(folder, manifest), manifest.blank_token, checkpoint, folder
    )


def _from_hub(recipe: Recipe) -> Backbone:
    try:
        config = AutoConfig.from_pretrained(recipe.backbone)
        if config.is_encoder_decoder or not hasattr(config, "vocab_size"):
            raise ValueError(f"A {config.model_type} model is not a text encoder.")
        config.update(dropout_options(config.to_dict(), recipe.dropout))
        transformer = AutoModel.from_pretrained(recipe.backbone, config=config, **without_pooler(config))
        tokenizer, blank_token = load_tokenizer(recipe.backbone)
    except (OSError, ValueError) as error:
        raise ReviewmillError(
            f"The backbone {recipe.backbone} could not be loaded: {str(error).splitlines()[0]} "
            "Give a Hugging Face encoder's name, or a checkpoint folder."
        ) from error
    return Backbone(Pretrained(transformer.float()), WindowTokenizer(tokenizer, recipe.window), blank_token)


def _trim(backbone: Backbone, network: Pretrained, recipe: Recipe, texts: Iterable[str]) -> None:
    if not (recipe.layers or recipe.vocabulary):
        return
    if not network.is_fused:
        raise ReviewmillError("layers and vocabulary trim only a plain BERT or RoBERTa. Remove that setting.")

    backbone.encoder_folder = None
    if recipe.layers:
        keep_layers(network.transformer, recipe.layers)
    if recipe.vocabulary:
        tokenizer, kept = trimmed_tokenizer(backbone.tokenizer.backend, texts, recipe.vocabulary)
        keep_embeddings(network.transformer, kept)
        backbone.tokenizer = WindowTokenizer(tokenizer, backbone.tokenizer.size)
        backbone.blank_token = kept.index(backbone.blank_token)


def _check_window(backbone: Backbone, network: Pretrained, recipe: Recipe) -> None:
    longest = longest_window(network.config) - PAIR_ROOM * network.paired
    if backbone.tokenizer.size > longest:
        raise ReviewmillError(
            f"{recipe.backbone} has room for a window of {longest}. Add: --set window={longest}"
        )
    if (network.paired or (recipe.head and recipe.head.plain)) and not backbone.tokenizer.content.start:
        raise ReviewmillError(
            f"{recipe.backbone} has no opening token, such as [CLS], for this recipe's head to read. "
            "Use it with the recipe minilm."
        )


def _choose_what_learns(backbone: Backbone, network: Pretrained, recipe: Recipe) -> None:
    transformer = network.transformer
    if recipe.adapters:
        network.adapt(recipe.adapters)
        transformer.requires_grad_(False)
        for module in transformer.modules():
            if isinstance(module, Adapter | nn.LayerNorm):
                module.requires_grad_(True)
    elif recipe.lora:
        from peft import LoraConfig, LoraModel

        config = LoraConfig(r=recipe.lora, lora_alpha=2 * recipe.lora, target_modules="all-linear")
        backbone.lora = LoraModel(transformer, config, "default")

    if recipe.frozen_layers == "all":
        transformer.requires_grad_(False)
    elif recipe.frozen_layers or recipe.imitate:
        embeddings = [module for name, module in transformer.named_children() if "embed" in name]
        for module in [*embeddings, *_lowest_layers(transformer, recipe.frozen_layers)]:
            module.requires_grad_(False)


def _lowest_layers(transformer: Any, count: int) -> list[nn.Module]:
    stacks = [module for module in transformer.modules() if isinstance(module, nn.ModuleList)]
    layers = list(max(stacks, key=len, default=()))
    if count > len(layers):
        raise ReviewmillError(
            f"The encoder has {len(layers)} layers, so frozen_layers cannot be {count}. Lower it."
        )
    return layers[:count]
