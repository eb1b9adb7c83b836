"""One encoder with a head for each task. Training one analyzer alone is the case of a single head."""

from collections.abc import Sequence

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn

from reviewmill.errors import ReviewmillError
from reviewmill.inference.checkpoints import MANIFEST, WEIGHTS, HeadManifest
from reviewmill.inference.networks.word_level import WordNetwork
from reviewmill.inference.packing import mixed_precision
from reviewmill.inference.pairs import paired_window
from reviewmill.inference.windows import Integers, Tokens
from reviewmill.trainer.ate import PlainTermHead, TermHead
from reviewmill.trainer.backbone import Backbone, load_backbone
from reviewmill.trainer.heads import Design, Head, Marked
from reviewmill.trainer.lessons import Lesson
from reviewmill.trainer.opinions import OpinionHead
from reviewmill.trainer.polarity import PairedPolarityHead, PolarityHead
from reviewmill.trainer.reading import Reading, ReadText, terms_of
from reviewmill.trainer.recipe import Recipe, Task
from reviewmill.trainer.stars import PlainStarsHead, StarsHead

Step = Sequence[tuple[Lesson, Tokens]]


class JointModel(nn.Module):
    def __init__(self, backbone: Backbone, tasks: Sequence[Task], recipe: Recipe) -> None:
        super().__init__()
        self.recipe = recipe
        self.backbone = backbone
        self.network = backbone.network
        self.heads = {task: _head(task, backbone, recipe) for task in _possible(tasks, backbone)}
        self.head_modules = nn.ModuleDict({str(task): head for task, head in self.heads.items()})

    def read(self, step: Step) -> Reading:
        by_text = [self._windows(lesson, tokens) for lesson, tokens in step]
        windows = [self._blur(window) for each in by_text for window in each]
        if not windows:
            return Reading([], torch.empty(0))

        with mixed_precision(self.network.device):
            read = self.network.read(windows)
        summaries = torch.stack([window[0] for window in read]).float().split([len(each) for each in by_text])

        texts, first = [], 0
        for (lesson, tokens), own in zip(step, summaries, strict=True):
            texts.append(ReadText(lesson, tokens, first, own))
            first += len(tokens.ids)
        return Reading(texts, torch.cat([window[self.backbone.cutter.unmarked] for window in read]).float())

    def mark(self, reading: Reading) -> dict[Task, Marked]:
        """How each head did, if the step has labels for it."""
        return {
            task: marked for task, head in self.heads.items() if (marked := head.mark(reading, self.heads))
        }

    @torch.no_grad()
    def blend(self, share: float) -> None:
        """Move that share of the way back to the weights that the run began with (Wortsman et al. 2022)."""
        start = JointModel(load_backbone(self.recipe), list(self.heads), self.recipe)
        learnt: list[tuple[nn.Module, nn.Module]] = [(self.network, start.network)]
        learnt += [(head, start.heads[task]) for task, head in self.heads.items() if head.is_inherited]
        for now, then in learnt:
            for weights, earlier in zip(now.parameters(), then.parameters(), strict=True):
                weights.lerp_(earlier.to(weights.device), share)

    def _windows(self, lesson: Lesson, tokens: Tokens) -> list[Integers]:
        cutter = self.backbone.cutter
        if self.backbone.is_paired:
            return [paired_window(cutter, tokens, term) for _, term in terms_of(lesson.example, tokens)]
        return cutter.inputs(tokens)

    def _blur(self, window: Integers) -> Integers:
        """Hide a few tokens in training. It guards against learning by rote, at none of dropout's cost."""
        if not self.training:
            return window
        hidden = torch.rand(len(window)).numpy() < self.recipe.token_dropout
        hidden[0] = False
        return np.where(hidden & (window != window[-1]), self.backbone.blank_token, window)


def _possible(tasks: Sequence[Task], backbone: Backbone) -> Sequence[Task]:
    only: Task
    if isinstance(backbone.network, WordNetwork):
        only = "stars"
    elif backbone.is_paired:
        only = "polarity"
    else:
        return tasks

    if only not in tasks:
        raise ReviewmillError(
            f"This model can learn {only} alone. For {' or '.join(tasks)}, choose another recipe."
        )
    return [only]


def _head(task: Task, backbone: Backbone, recipe: Recipe) -> Head:
    """A head goes on from the checkpoint's own, unless the recipe asks for one of another shape."""
    folder = backbone.checkpoint and backbone.checkpoint / task
    before = Design(**HeadManifest.read(folder).design) if folder and (folder / MANIFEST).is_file() else None

    usual = before or Design()
    design = Design(
        head=recipe.head or usual.head, labels=(task == "stars" and recipe.labels) or usual.labels
    )
    head = _kind(task, design, backbone)(backbone.network.width, design)

    if folder and design == before:
        weights = load_file(folder / WEIGHTS) | {"temperature": torch.ones(())}
        if weights.keys() == head.state_dict().keys():
            head.load_state_dict(weights)
            head.is_inherited = True
    return head


def _kind(task: Task, design: Design, backbone: Backbone) -> type[Head]:
    has_no_token_vectors = isinstance(backbone.network, WordNetwork)
    kinds: dict[Task, type[Head]] = {
        "stars": PlainStarsHead if design.head.plain or has_no_token_vectors else StarsHead,
        "ate": PlainTermHead if design.head.plain else TermHead,
        "polarity": PairedPolarityHead if backbone.is_paired else PolarityHead,
        "opinions": OpinionHead,
    }
    return kinds[task]
