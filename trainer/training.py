"""A training run from end to end: labelled data in, a measured checkpoint out."""

import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from reviewmill.errors import ReviewmillError
from reviewmill.inference.devices import gpu_count
from reviewmill.settings.models import Device
from reviewmill.trainer.backbone import load_backbone
from reviewmill.trainer.calibration import calibrate
from reviewmill.trainer.card import model_card
from reviewmill.trainer.corpus import Part, Sources, read_parts
from reviewmill.trainer.evaluation import examine
from reviewmill.trainer.export import write_checkpoint
from reviewmill.trainer.fitness import labelled_tasks, languages_of, report_misaligned
from reviewmill.trainer.joint import JointModel
from reviewmill.trainer.learning import DivergedError
from reviewmill.trainer.lessons import Lesson, held_out_lessons, plan_lessons
from reviewmill.trainer.loop import fit
from reviewmill.trainer.outcome import Outcome
from reviewmill.trainer.page import render_page
from reviewmill.trainer.progress import Progress
from reviewmill.trainer.pruning import narrow_backbone
from reviewmill.trainer.recipe import Recipe, Task
from reviewmill.trainer.search import DIVERGED, Trial, best_of, search
from reviewmill.trainer.seen import write_seen
from reviewmill.trainer.serving import pipeline_of, unquantised_pipeline
from reviewmill.trainer.teacher import MODEL_LABELLED, Teacher

log = logging.getLogger(__name__)

UNFINISHED = "unfinished"
"""The folder in which a run keeps what it needs to resume. It goes when the checkpoint is complete."""

CARD = "README.md"
PAGE = "training.html"

MOST_CHECKED = 600
MOST_SCORED = 500
"""Of each file's held-out texts."""
INT8_SAMPLE = 64
NARROWING_SAMPLE = 500
LANGUAGE_SAMPLE = 300


@dataclass(frozen=True)
class Run:
    tasks: Sequence[Task]
    """Of these, the ones that the data has labels for are trained."""
    recipe: Recipe
    sources: Sources
    out: Path
    teacher: Path | None = None
    trials: int = 0
    device: Device = "auto"


@dataclass(frozen=True)
class _Fitted:
    model: JointModel
    lessons: Sequence[Lesson]
    progress: Progress


def train(run: Run) -> Outcome:
    """Write the checkpoint, with its card and its page."""
    with _claimed(run.out) as unfinished:
        parts = read_parts(run.recipe, run.sources)
        if run.teacher:
            parts = list(Teacher(run.teacher, run.recipe, unfinished, run.device).add_labels(parts))

        recipe, folder, trials = run.recipe, unfinished, _search(run, parts, unfinished / "search")
        if trials:  # The best trial's state is that of a finished run, so nothing is learnt twice.
            best = best_of(trials)
            recipe, folder = recipe.changed(trials[best].settings), unfinished / "search" / str(best)

        outcome = _finish(run, parts, _fit(run, recipe, parts, folder), trials)
        (run.out / CARD).write_text(model_card(outcome), encoding="utf-8")
        (run.out / PAGE).write_text(render_page(outcome), encoding="utf-8")
    shutil.rmtree(unfinished)
    return outcome


@contextmanager
def _claimed(out: Path) -> Iterator[Path]:
    """The folder for the run's state, which no other run may use meanwhile."""
    unfinished, is_new = out / UNFINISHED, not out.exists()
    if out.exists() and not unfinished.exists() and (out.is_file() or any(out.iterdir())):
        raise ReviewmillError(f"{out} is not empty. Give --out a new folder, or delete that one.")

    try:
        unfinished.mkdir(parents=True, exist_ok=True)
        lock = FileLock(unfinished / "lock", blocking=False).acquire()
    except Timeout:
        raise ReviewmillError(f"Another run is writing {out}. Wait for it, or give another --out.") from None
    except OSError as error:
        raise ReviewmillError(f"{out} cannot be written: {error.strerror}. Give another --out.") from error

    try:
        with lock:
            yield unfinished
    finally:
        # A run that saved nothing must not leave a mark that lets a later one write over the folder.
        if all(path.name == "lock" for path in unfinished.rglob("*") if path.is_file()):
            shutil.rmtree(unfinished)
            if is_new and not any(out.iterdir()):
                out.rmdir()


def _search(run: Run, parts: Sequence[Part], folder: Path) -> list[Trial]:
    def attempt(recipe: Recipe, folder: Path) -> float:
        try:
            progress = _fit(run, recipe, parts, folder).progress
        except DivergedError:
            return DIVERGED
        return (progress.best(recipe) or progress.checks[-1]).merit(run.recipe.keep_best or "F1")

    return search(run.recipe, run.trials, attempt, folder) if run.trials else []


def _fit(run: Run, recipe: Recipe, parts: Sequence[Part], folder: Path) -> _Fitted:
    tasks = labelled_tasks(run.tasks, parts)
    device = "cuda" if gpu_count(run.device) else "cpu"

    torch.manual_seed(recipe.seed)
    backbone = load_backbone(recipe, (example.text for part in parts for example in part.teaching(tasks)))
    model = JointModel(backbone, tasks, recipe)

    lessons = plan_lessons(parts, model.heads, recipe)
    held_out = held_out_lessons(parts, model.heads, recipe, MOST_CHECKED)
    if run.trials and not held_out:
        raise ReviewmillError("A search needs held-out texts to compare by. Give more data, or --dev.")

    for part in parts:
        if part.labels != MODEL_LABELLED and model.heads.keys() != {"stars"}:
            report_misaligned(part, backbone.cutter)
    if recipe.class_weights:
        for head in model.heads.values():
            head.balance(lesson.example for lesson in lessons)
    if recipe.feed_forward:
        texts = [lesson.example.text for lesson in lessons[:NARROWING_SAMPLE]]
        narrow_backbone(backbone, recipe.feed_forward, texts)

    log.info(f"Training {', '.join(model.heads)} on {len(lessons):,} texts, repeats included.")
    return _Fitted(model, lessons, fit(model.to(device), lessons, held_out, folder))


def _finish(run: Run, parts: Sequence[Part], fitted: _Fitted, trials: Sequence[Trial]) -> Outcome:
    model, recipe, tasks = fitted.model, fitted.model.recipe, list(fitted.model.heads)
    sample = [lesson.example.text for lesson in fitted.lessons[:LANGUAGE_SAMPLE]]
    languages = languages_of(sample, model.backbone) if recipe.languages is None else recipe.languages

    if recipe.blend:
        model.blend(recipe.blend)

    log.info("Writing the int8 checkpoint, and measuring it.")
    by_part = [held_out_lessons([part], tasks, recipe, MOST_SCORED) for part in parts]
    calibrate(model, [lesson for lessons in by_part for lesson in lessons])
    write_checkpoint(model, sample[:INT8_SAMPLE], languages, run.out)
    write_seen(
        (example for part in parts for example in part.teaching(tasks)), model.backbone.checkpoint, run.out
    )

    served, answers = pipeline_of(run.out, "cpu"), {}
    for part, lessons in zip(parts, by_part, strict=True):
        if held_out := [lesson.example for lesson in lessons]:
            name = str(part.source.path) if part.name in answers else part.name
            answers[name] = examine(served, held_out, tasks)

    unquantised = []
    if answers and model.backbone.encoder_folder is None:
        examples = [answer.example for each in answers.values() for answer in each]
        unquantised = examine(unquantised_pipeline(run.out, model.network), examples, tasks)
    return Outcome(recipe, tasks, languages, parts, fitted.progress, trials, answers, unquantised)
