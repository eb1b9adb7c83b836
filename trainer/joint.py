"""One encoder with a head for each task. Training one analyzer alone is the case of a single head."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor, nn

from reviewmill.inference.packing import mixed_precision, read_windows
from reviewmill.inference.windows import Integers, Tokens
from reviewmill.trainer.ate import TermHead
from reviewmill.trainer.backbone import Backbone
from reviewmill.trainer.corpus import Lesson
from reviewmill.trainer.heads import Head
from reviewmill.trainer.opinions import OpinionHead
from reviewmill.trainer.polarity import PolarityHead
from reviewmill.trainer.reading import Reading, ReadText
from reviewmill.trainer.recipe import Recipe, Task
from reviewmill.trainer.stars import StarsHead

HEADS: dict[Task, type[Head]] = {
    "stars": StarsHead,
    "ate": TermHead,
    "polarity": PolarityHead,
    "opinions": OpinionHead,
}

Step = Sequence[tuple[Lesson, Tokens]]


class JointModel(nn.Module):
    def __init__(self, backbone: Backbone, tasks: Sequence[Task], recipe: Recipe) -> None:
        super().__init__()
        self.recipe = recipe
        self.backbone = backbone
        self.transformer = backbone.transformer
        self.heads: dict[Task, Head] = {
            task: HEADS[task](self.transformer.config.hidden_size) for task in tasks
        }
        self.head_modules = nn.ModuleDict({str(task): head for task, head in self.heads.items()})

        for task, head in self.heads.items():
            if task in backbone.head_weights:
                head.load_state_dict(backbone.head_weights[task] | {"temperature": torch.ones(())})

    def read(self, step: Step) -> Reading:
        cutter = self.backbone.cutter
        windows = [self._blur(window) for _, tokens in step for window in cutter.inputs(tokens)]

        with mixed_precision(self.transformer.device):
            vectors = torch.cat(
                [window[cutter.unmarked] for window in read_windows(self.transformer, windows)]
            )

        firsts = accumulate((len(tokens.ids) for _, tokens in step), initial=0)
        texts = [
            ReadText(lesson, tokens, first) for (lesson, tokens), first in zip(step, firsts, strict=False)
        ]
        return Reading(texts, vectors.float())

    def losses(self, reading: Reading) -> dict[Task, Tensor]:
        """The loss of each task that the step has labels for."""
        losses = {task: head.loss(reading, self.heads) for task, head in self.heads.items()}
        return {task: loss for task, loss in losses.items() if loss is not None}

    def _blur(self, window: Integers) -> Integers:
        """Hide a few tokens in training. It guards against learning by rote, at none of dropout's cost."""
        if not self.training:
            return window
        hidden = torch.rand(len(window)).numpy() < self.recipe.token_dropout
        hidden[[0, -1]] = False
        return np.where(hidden, self.backbone.blank_token, window)
