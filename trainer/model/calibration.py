"""Making a head's confidence mean what it says, by fitting its temperature to held-out examples."""

from collections.abc import Sequence
from statistics import fmean

import torch
from safetensors.torch import load_file
from scipy.optimize import minimize_scalar

from reviewmill.inference.checkpoints import WEIGHTS
from reviewmill.inference.engines.torch.heads import Head
from reviewmill.trainer.data.sampling import Sample
from reviewmill.trainer.model.batch import EncodedBatch
from reviewmill.trainer.model.joint import JointModel
from reviewmill.trainer.task import Task
from reviewmill.trainer.tasks import TASKS

FEWEST_SAMPLES = 50


@torch.no_grad()
def calibrate(model: JointModel, held_out: Sequence[Sample]) -> None:
    """With too few examples, a head that was trained further goes back to the temperature that it had."""
    classifiers = [TASKS[name] for name in model.heads if not TASKS[name].is_tagger]
    batches = model.batches(held_out) if classifiers and len(held_out) >= FEWEST_SAMPLES else ()
    encoded = [model.encode(batch) for batch, _ in batches]

    for task in classifiers:
        head = model.heads[task.name]
        if labelled := [batch for batch in encoded if task.loss(batch, model.heads)]:
            head.class_weights.fill_(1)
            best = minimize_scalar(
                _loss_at, args=(task, head, labelled), bounds=(0.5, 4), options={"xatol": 0.01}
            )
            head.temperature.fill_(best.x)
        elif head.is_inherited and (start := model.backbone.checkpoint):
            head.temperature.copy_(load_file(start / task.name / WEIGHTS)["temperature"])


def _loss_at(temperature: float, task: Task, head: Head, encoded: Sequence[EncodedBatch]) -> float:
    head.temperature.fill_(temperature)
    return fmean(output.loss.item() for batch in encoded if (output := task.loss(batch, {task.name: head})))
