"""Making a head's confidence mean what it says, by fitting its temperature to held-out examples."""

from collections.abc import Sequence
from statistics import fmean

import torch
from scipy.optimize import minimize_scalar

from reviewmill.trainer.heads import Head
from reviewmill.trainer.joint import JointModel
from reviewmill.trainer.lessons import Lesson
from reviewmill.trainer.reading import Reading
from reviewmill.trainer.steps import steps

FEWEST_LESSONS = 50


@torch.no_grad()
def calibrate(model: JointModel, held_out: Sequence[Lesson]) -> None:
    if len(held_out) < FEWEST_LESSONS or not model.heads.keys() & {"stars", "polarity"}:
        return

    readings = [model.read(step) for step, _ in steps(held_out, model.backbone.cutter, model.recipe)]
    for task in model.heads.keys() & {"stars", "polarity"}:
        head = model.heads[task]
        if labelled := [reading for reading in readings if head.mark(reading, {})]:
            head.class_weights.fill_(1)
            best = minimize_scalar(_loss_at, args=(head, labelled), bounds=(0.5, 4), options={"xatol": 0.01})
            head.temperature.fill_(best.x)


def _loss_at(temperature: float, head: Head, readings: Sequence[Reading]) -> float:
    head.temperature.fill_(temperature)
    return fmean(marked.loss.item() for reading in readings if (marked := head.mark(reading, {})))
