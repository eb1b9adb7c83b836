"""The one training loop. It saves its state as it goes, and takes up a killed run where it stopped."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean

import torch

from reviewmill.errors import ReviewmillError
from reviewmill.inference.windows import Tokens, WindowCutter
from reviewmill.trainer.corpus import Lesson
from reviewmill.trainer.joint import JointModel, Step
from reviewmill.trainer.recipe import Recipe, Task

log = logging.getLogger(__name__)

SECONDS_BETWEEN_SAVES = 120


@dataclass
class Progress:
    steps: int = 0
    lessons: int = 0
    tokens: int = 0
    seconds: float = 0

    def share(self, recipe: Recipe, planned: int) -> float:
        """How far the run has come, by whichever of its limits is nearest."""
        return max(
            self.lessons / planned,
            self.steps / recipe.max_steps if recipe.max_steps else 0,
            self.seconds / 60 / recipe.max_minutes if recipe.max_minutes else 0,
        )


def fit(model: JointModel, lessons: Sequence[Lesson], state_file: Path) -> Progress:
    recipe = model.recipe
    optimizer = _optimizer(model)
    peak_rates = [group["lr"] for group in optimizer.param_groups]
    state = _State(state_file, model, optimizer, len(lessons))
    progress = state.restore()

    model.train()
    recent: defaultdict[str, list[float]] = defaultdict(list)
    started, saved_at = time.monotonic() - progress.seconds, progress.seconds
    for step in steps(lessons[progress.lessons :], model.backbone.cutter, recipe.step_tokens):
        share = progress.share(recipe, len(lessons))
        if share >= 1:
            break

        rising = max(share, len(step) / len(lessons)) / recipe.warmup
        for group, peak in zip(optimizer.param_groups, peak_rates, strict=True):
            group["lr"] = peak * min(1, rising, (1 - share) / (1 - recipe.warmup))
        for task, loss in _learn(model, optimizer, step).items():
            recent[task].append(loss)

        progress.steps += 1
        progress.lessons += len(step)
        progress.tokens += sum(len(tokens.ids) for _, tokens in step)
        progress.seconds = time.monotonic() - started

        if progress.seconds - saved_at > SECONDS_BETWEEN_SAVES:
            state.save(progress)
            saved_at = progress.seconds
            losses = ", ".join(f"{task} {fmean(values):.3f}" for task, values in sorted(recent.items()))
            log.info(
                f"{share:.0%} done, {progress.tokens / progress.seconds:,.0f} tokens/s. Losses: {losses}"
            )
            recent.clear()

    state.save(progress)
    model.eval()
    return progress


def steps(lessons: Sequence[Lesson], cutter: WindowCutter, budget: int) -> Iterator[Step]:
    """The lessons in order, in groups of about `budget` tokens."""
    step: list[tuple[Lesson, Tokens]] = []
    size = 0
    for lesson in lessons:
        tokens = cutter.cut(lesson.example.text)
        if tokens.windows:
            step.append((lesson, tokens))
            size += len(tokens.ids)
        if size >= budget:
            yield step
            step, size = [], 0
    if step:
        yield step


def _learn(model: JointModel, optimizer: torch.optim.Optimizer, step: Step) -> dict[Task, float]:
    losses = model.losses(model.read(step))
    if losses:
        weights = model.recipe.loss_weights
        torch.stack([loss * weights.get(task, 1) for task, loss in losses.items()]).sum().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
    return {task: loss.item() for task, loss in losses.items()}


def _optimizer(model: JointModel) -> torch.optim.Optimizer:
    recipe = model.recipe
    groups = [
        {"params": [p for p in model.transformer.parameters() if p.requires_grad], "lr": recipe.rate},
        {"params": list(model.head_modules.parameters()), "lr": recipe.head_rate},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=recipe.weight_decay, fused=True)


@dataclass(frozen=True)
class _State:
    file: Path
    model: JointModel
    optimizer: torch.optim.Optimizer
    planned: int

    @property
    def run(self) -> str:
        """What must be the same for a saved state to belong to this run. Its limits may change."""
        settings = self.model.recipe.model_dump_json(exclude={"max_steps", "max_minutes"})
        return f"{list(self.model.heads)} {self.planned} {settings}"

    def save(self, progress: Progress) -> None:
        unfinished = self.file.with_suffix(".part")
        state = {
            "run": self.run,
            "model": self.model.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "random": torch.get_rng_state(),
            "progress": asdict(progress),
        }
        torch.save(state, unfinished)
        unfinished.replace(self.file)

    def restore(self) -> Progress:
        if not self.file.exists():
            return Progress()

        state = torch.load(self.file, map_location="cpu", weights_only=True)
        if state["run"] != self.run:
            raise ReviewmillError(
                f"{self.file.parent} holds an unfinished run with other data or settings. "
                "Repeat that run's command to finish it, or delete the folder to start afresh."
            )
        self.model.load_state_dict(state["model"])
        self.optimizer.load_state_dict(state["optimizer"])
        torch.set_rng_state(state["random"])
        log.info(f"Resuming after step {state['progress']['steps']:,}.")
        return Progress(**state["progress"])
