"""One encoder with a head for each task. Training one analyzer alone is the case of a single head."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn

from reviewmill.errors import ReviewmillError
from reviewmill.inference.checkpoints import MANIFEST, WEIGHTS, HeadManifest
from reviewmill.inference.design import Design
from reviewmill.inference.engines.torch.heads import Head
from reviewmill.inference.engines.torch.packing import mixed_precision
from reviewmill.inference.text.windows import Integers, paired_window
from reviewmill.trainer.data.examples import Example
from reviewmill.trainer.data.sampling import Sample
from reviewmill.trainer.model.backbone import Backbone, load_backbone
from reviewmill.trainer.model.batch import (
    Batch,
    EncodedBatch,
    EncodedSample,
    TokenizedSample,
    batches,
    terms_of,
)
from reviewmill.trainer.recipe import Recipe
from reviewmill.trainer.task import Output
from reviewmill.trainer.tasks import TASKS


class JointModel(nn.Module):
    def __init__(self, backbone: Backbone, tasks: Sequence[str], recipe: Recipe) -> None:
        super().__init__()
        self.recipe = recipe
        self.backbone = backbone
        self.network = backbone.network
        self.heads = {task: _head(task, backbone, recipe) for task in _possible(tasks, backbone)}
        self.head_modules = nn.ModuleDict(self.heads)

    def reads_titles(self, task: str) -> bool:
        """The published methods, with their plain heads, read the text alone."""
        is_plain = self.heads[task].design.head.plain or self.backbone.features != "tokens"
        return TASKS[task].reads_titles and not is_plain

    def batches(self, samples: Iterable[Sample]) -> Iterator[tuple[Batch, int]]:
        titles = any(map(self.reads_titles, self.heads))
        return batches(samples, self.backbone.tokenizer, self.recipe, titles=titles)

    def encode(self, batch: Batch) -> EncodedBatch:
        by_text = [self.windows(text) for text in batch]
        windows = [window for each in by_text for window in each]
        if not windows:
            return EncodedBatch([], torch.empty(0))

        with mixed_precision(self.network.device):
            encoded = self.network.encode(windows)
        pooled = torch.stack([window[0] for window in encoded]).float().split([len(each) for each in by_text])

        texts, first = [], 0
        for text, own in zip(batch, pooled, strict=True):
            texts.append(EncodedSample(text.sample, text.fields, first, own))
            first += text.size
        content = self.backbone.tokenizer.content
        return EncodedBatch(texts, torch.cat([window[content] for window in encoded]).float())

    def losses(self, batch: EncodedBatch) -> dict[str, Output]:
        """The output of each task that the batch has labels for."""
        return {name: output for name in self.heads if (output := TASKS[name].loss(batch, self.heads))}

    def balance(self, examples: Sequence[Example]) -> None:
        """Weight the classes so that each counts equally in these examples' loss."""
        for name, head in self.heads.items():
            sizes: Counter[int] = Counter()
            for example in examples:
                sizes.update(TASKS[name].count_classes(example, head))
            head.balance(sizes)

    @torch.no_grad()
    def blend(self, share: float) -> None:
        """Move that share of the way back to the weights that the run began with (Wortsman et al. 2022)."""
        start = JointModel(load_backbone(self.recipe), list(self.heads), self.recipe)
        learnt: list[tuple[nn.Module, nn.Module]] = [(self.network, start.network)]
        learnt += [(head, start.heads[task]) for task, head in self.heads.items() if head.is_inherited]
        for now, then in learnt:
            for weights, earlier in zip(now.parameters(), then.parameters(), strict=True):
                weights.lerp_(earlier.to(weights.device), share)

    def windows(self, text: TokenizedSample) -> list[Integers]:
        """What the encoder is given for a text."""
        tokenizer = self.backbone.tokenizer
        if self.backbone.is_paired:
            terms = terms_of(text.sample.example, text.tokens)
            windows = [paired_window(tokenizer, text.tokens, term) for _, term in terms]
        else:
            windows = [window for tokens in text.fields.values() for window in tokenizer.inputs(tokens)]
        return [self._drop_tokens(window) for window in windows]

    def _drop_tokens(self, window: Integers) -> Integers:
        """Hide a few tokens in training. It guards against learning by rote, at none of dropout's cost."""
        if not self.training:
            return window
        hidden = torch.rand(len(window)).numpy() < self.recipe.token_dropout
        hidden[0] = False
        return np.where(hidden & (window != window[-1]), self.backbone.blank_token, window)


def _possible(tasks: Sequence[str], backbone: Backbone) -> list[str]:
    possible = [name for name, task in TASKS.items() if backbone.features in task.features]
    if not (chosen := [name for name in tasks if name in possible]):
        raise ReviewmillError(
            f"This model can learn {' and '.join(possible)} alone. "
            f"For {' or '.join(tasks)}, choose another recipe."
        )
    return chosen


def _head(task: str, backbone: Backbone, recipe: Recipe) -> Head:
    """A head goes on from the checkpoint's own, unless the recipe asks for one of another shape."""
    folder = backbone.checkpoint and backbone.checkpoint / task
    before = Design(**HeadManifest.read(folder).design) if folder and (folder / MANIFEST).is_file() else None

    usual = before or Design()
    design = Design(
        head=recipe.head or usual.head, labels=(task == "stars" and recipe.labels) or usual.labels
    )
    head = TASKS[task].head(backbone.network.width, design, backbone.features)

    if folder and design == before:
        weights = load_file(folder / WEIGHTS) | {"temperature": torch.ones(())}
        if weights.keys() == head.state_dict().keys():
            head.load_state_dict(weights)
            head.is_inherited = True
    return head
