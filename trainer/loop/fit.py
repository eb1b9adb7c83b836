"""The one training loop. It saves its state as it goes, and takes up a killed run where it stopped."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

import torch

from reviewmill.trainer.data.augmentation import vary
from reviewmill.trainer.data.sampling import Sample
from reviewmill.trainer.loop.optimizer import Updater, learning_rate_factor
from reviewmill.trainer.loop.progress import RECENT_STEPS, Progress, RunningScores, Validation
from reviewmill.trainer.loop.state import State
from reviewmill.trainer.model.joint import JointModel
from reviewmill.trainer.recipe import Recipe

log = logging.getLogger(__name__)

SECONDS_BETWEEN_SAVES = 120

MOST_TIME_CHECKING = 0.1
"""In a run that is limited in minutes, checks are left out while they have had more than this share."""


def fit(model: JointModel, samples: Sequence[Sample], held_out: Sequence[Sample], folder: Path) -> Progress:
    """Train the model, and leave it with the weights that are to be kept."""
    recipe = model.recipe
    updater = Updater(model)
    state = State(folder, model, updater.optimizer, samples)
    progress = state.restore()

    def check(recent: RunningScores) -> None:
        progress.checks.append(_validate(model, progress, recent, held_out))
        if progress.best(recipe) is progress.checks[-1]:
            state.save_best(progress)

    model.train()
    recent = RunningScores()
    started, saved_at = time.monotonic() - progress.seconds, progress.seconds
    checking = 0.0
    for batch, used in model.batches(_remaining(samples, progress.samples, recipe)):
        before = progress.share(recipe, len(samples))
        if before >= 1 or progress.has_stalled(recipe):
            break
        for outputs in updater.step(batch, learning_rate_factor(recipe, before, used / len(samples))):
            recent.add(outputs)

        progress.steps += 1
        progress.samples += used
        progress.tokens += sum(text.size for text in batch)
        progress.seconds = time.monotonic() - started

        share = progress.share(recipe, len(samples))
        has_time = not recipe.max_minutes or checking <= MOST_TIME_CHECKING * progress.seconds
        if int(share * recipe.checks) > int(before * recipe.checks) and has_time:
            check(recent)
            recent = RunningScores()
            checking += time.monotonic() - started - progress.seconds
        if progress.seconds - saved_at > SECONDS_BETWEEN_SAVES:
            state.save(progress)
            saved_at = progress.seconds
            log.info(f"{share:.0%} done, at {progress.tokens / progress.seconds:,.0f} tokens/s.")

    if not progress.checks or progress.checks[-1].steps < progress.steps:
        check(recent)
    state.save(progress)

    if best := progress.best(recipe):
        log.info(f"Keeping the weights from step {best.steps:,}, which had the best {recipe.keep_best}.")
        state.restore_best()
    model.eval()
    return progress


def _remaining(samples: Sequence[Sample], done: int, recipe: Recipe) -> Iterator[Sample]:
    """A copy is varied by its place in the run, so that a resumed run varies it in the same way."""
    for place, sample in enumerate(samples[done:], start=done):
        if sample.varied:
            random = Random(f"{recipe.seed} {place}")
            sample = replace(sample, example=vary(sample.example, recipe.augmentation, random))
        yield sample


@torch.no_grad()
def _validate(
    model: JointModel, progress: Progress, recent: RunningScores, held_out: Sequence[Sample]
) -> Validation:
    scores = RunningScores()
    model.eval()
    for batch, _ in model.batches(held_out):
        scores.add(model.losses(model.encode(batch)))
    model.train()

    check = Validation(steps=progress.steps, training=recent.scores(RECENT_STEPS), held_out=scores.scores())
    shown = check.held_out or check.training
    summary = "; ".join(
        f"{task} loss {each['loss']:.3f}, F1 {each['F1']:.3f}" for task, each in shown.items()
    )
    if summary:
        log.info(f"Step {check.steps:,}, {'held out' if check.held_out else 'in training'}: {summary}")
    return check
