"""A training run from end to end: files in, a measured checkpoint out."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from reviewmill.errors import ReviewmillError
from reviewmill.inference.devices import gpu_count
from reviewmill.settings import Settings
from reviewmill.trainer.backbone import load_backbone
from reviewmill.trainer.calibration import calibrate
from reviewmill.trainer.card import model_card
from reviewmill.trainer.corpus import Part, as_lessons, plan_lessons, read_parts
from reviewmill.trainer.evaluation import evaluate
from reviewmill.trainer.export import write_checkpoint
from reviewmill.trainer.joint import JointModel
from reviewmill.trainer.loop import fit
from reviewmill.trainer.metrics import Scores
from reviewmill.trainer.recipe import Recipe, Task
from reviewmill.trainer.serving import pipeline_of
from reviewmill.trainer.teacher import with_teacher_labels

log = logging.getLogger(__name__)

UNFINISHED = "unfinished"
"""The folder in which a run keeps what it needs to resume. It goes when the checkpoint is complete."""

MOST_HELD_OUT = 500
INT8_SAMPLE = 64


@dataclass(frozen=True)
class Run:
    tasks: Sequence[Task]
    """Of these, the ones that the data has labels for are trained."""
    recipe: Recipe
    data: Sequence[Path]
    out: Path
    tests: Sequence[Path] = ()
    teacher: Path | None = None


def train(run: Run, settings: Settings) -> dict[str, dict[str, Scores]]:
    """Write the checkpoint, and give its scores on the texts held out of each file."""
    recipe, unfinished = run.recipe, run.out / UNFINISHED
    if run.out.exists() and not unfinished.exists() and (run.out.is_file() or any(run.out.iterdir())):
        raise ReviewmillError(f"{run.out} is not empty. Give --out a new folder, or delete that one.")

    torch.manual_seed(recipe.seed)
    parts = read_parts(recipe, run.data, run.tests, settings)
    backbone = load_backbone(recipe)
    if run.teacher:
        teacher = pipeline_of(run.teacher, settings.device)
        parts = list(with_teacher_labels(parts, teacher, recipe, unfinished))

    model = JointModel(backbone, _labelled_tasks(run.tasks, parts), recipe)
    model.to("cuda" if gpu_count(settings.device) else "cpu")
    lessons = plan_lessons(parts, list(model.heads), recipe)
    log.info(f"Training {', '.join(model.heads)} on {len(lessons):,} texts, repeats included.")

    unfinished.mkdir(parents=True, exist_ok=True)
    progress = fit(model, lessons, unfinished / "state.pt")
    calibrate(
        model, [lesson for p in parts for lesson in as_lessons(p.dev[:MOST_HELD_OUT], p.source, recipe)]
    )
    write_checkpoint(model, [lesson.example.text for lesson in lessons[:INT8_SAMPLE]], run.out)

    served = pipeline_of(run.out, settings.device)
    scores = {p.name: measures for p in parts if (measures := evaluate(served, p.dev[:MOST_HELD_OUT]))}
    (run.out / "README.md").write_text(model_card(model, parts, progress, scores), encoding="utf-8")
    shutil.rmtree(unfinished)
    return scores


def _labelled_tasks(tasks: Sequence[Task], parts: Sequence[Part]) -> list[Task]:
    labelled = [task for task in tasks if any(part.teaching([task]) for part in parts)]
    if not labelled:
        raise ReviewmillError(
            f"The data has no labels for {' or '.join(tasks)}. Stars are learnt from a dump with ratings, "
            "and the rest from SemEval XML, span JSON lines, or any dump with --teacher."
        )
    return labelled
