"""Imitation: a pruned encoder learns to give the token vectors that it gave before."""

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from reviewmill.inference.engines.torch.packing import mixed_precision
from reviewmill.trainer.model.backbone import load_backbone
from reviewmill.trainer.model.batch import Batch
from reviewmill.trainer.model.joint import JointModel
from reviewmill.trainer.recipe import Recipe


class Imitation:
    def __init__(self, model: JointModel) -> None:
        unpruned = Recipe(backbone=model.recipe.backbone, window=model.recipe.window, frozen_layers="all")
        self._original = load_backbone(unpruned).network.to(model.network.device)
        self._model = model

    def loss(self, batch: Batch) -> Tensor | None:
        """The mean squared error of the vectors. Both encoders have the same tokens hidden."""
        if not (windows := [window for text in batch for window in self._model.windows(text)]):
            return None

        network = self._model.network
        with mixed_precision(network.device):
            given, wanted = network.encode(windows), self._original.encode(windows)
        return mse_loss(torch.cat(given).float(), torch.cat(wanted).float())
