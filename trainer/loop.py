"""The one training loop. It saves its state as it goes, and takes up a killed run where it stopped."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

import torch

from reviewmill.trainer.augmentation import vary
from reviewmill.trainer.joint import JointModel
from reviewmill.trainer.learning import Learner, rate_share
from reviewmill.trainer.lessons import Lesson
from reviewmill.trainer.progress import RECENT_STEPS, Check, Progress, Tally
from reviewmill.trainer.recipe import Recipe
from reviewmill.trainer.state import State
from reviewmill.trainer.steps import steps

log = logging.getLogger(__name__)

SECONDS_BETWEEN_SAVES = 120

MOST_TIME_CHECKING = 0.1
"""In a run that is limited in minutes, checks are left out while they have had more than this share."""


def fit(model: JointModel, lessons: Sequence[Lesson], held_out: Sequence[Lesson], folder: Path) -> Progress:
    """Train the model, and leave it with the weights that are to be kept."""
    recipe = model.recipe
    learner = Learner(model)
    state = State(folder, model, learner.optimizer, lessons)
    progress = state.restore()

    def check(recent: Tally) -> None:
        progress.checks.append(_check(model, progress, recent, held_out))
        if progress.best(recipe) is progress.checks[-1]:
            state.save_best(progress)

    model.train()
    recent = Tally()
    started, saved_at = time.monotonic() - progress.seconds, progress.seconds
    checking = 0.0
    for step, used in steps(_remaining(lessons, progress.lessons, recipe), model.backbone.cutter, recipe):
        before = progress.share(recipe, len(lessons))
        if before >= 1 or progress.has_stalled(recipe):
            break
        for marks in learner.learn(step, rate_share(recipe, before, used / len(lessons))):
            recent.add(marks)

        progress.steps += 1
        progress.lessons += used
        progress.tokens += sum(len(tokens.ids) for _, tokens in step)
        progress.seconds = time.monotonic() - started

        share = progress.share(recipe, len(lessons))
        has_time = not recipe.max_minutes or checking <= MOST_TIME_CHECKING * progress.seconds
        if int(share * recipe.checks) > int(before * recipe.checks) and has_time:
            check(recent)
            recent = Tally()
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


def _remaining(lessons: Sequence[Lesson], done: int, recipe: Recipe) -> Iterator[Lesson]:
    """A copy is varied by its place in the run, so that a resumed run varies it in the same way."""
    for place, lesson in enumerate(lessons[done:], start=done):
        if lesson.varied:
            random = Random(f"{recipe.seed} {place}")
            lesson = replace(lesson, example=vary(lesson.example, recipe.augmentation, random))
        yield lesson


@torch.no_grad()
def _check(model: JointModel, progress: Progress, recent: Tally, held_out: Sequence[Lesson]) -> Check:
    tally = Tally()
    model.eval()
    for step, _ in steps(held_out, model.backbone.cutter, model.recipe):
        tally.add(model.mark(model.read(step)))
    model.train()

    check = Check(steps=progress.steps, training=recent.scores(RECENT_STEPS), held_out=tally.scores())
    shown = check.held_out or check.training
    summary = "; ".join(
        f"{task} loss {each['loss']:.3f}, F1 {each['F1']:.3f}" for task, each in shown.items()
    )
    log.info(f"Step {check.steps:,}, {'held out' if check.held_out else 'in training'}: {summary}")
    return check
