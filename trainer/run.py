"""A training run from end to end: labelled data in, a measured checkpoint out."""

import ctypes
import logging
import platform
import shutil
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
import transformers

from reviewmill.errors import ReviewmillError
from reviewmill.inference.checkpoints import heads_in
from reviewmill.inference.engines.devices import gpu_count, trying_gpu
from reviewmill.settings.models import Device
from reviewmill.trainer.data.checks import labelled_tasks, languages_of, report_misaligned
from reviewmill.trainer.data.corpus import OWN_LABELS, Part, Sources, read_parts
from reviewmill.trainer.data.leakage import write_fingerprints
from reviewmill.trainer.data.sampling import Sample, held_out_samples, plan_samples, with_enough_steps
from reviewmill.trainer.distill.completion import completed
from reviewmill.trainer.distill.rehearsal import rehearsal, usual_blend
from reviewmill.trainer.distill.teacher import Teacher
from reviewmill.trainer.evaluation.measuring import predict_labelled
from reviewmill.trainer.evaluation.pipelines import pipeline_of, unquantised_pipeline
from reviewmill.trainer.loop.fit import fit
from reviewmill.trainer.loop.optimizer import DivergedError
from reviewmill.trainer.loop.progress import Progress
from reviewmill.trainer.loop.search import DIVERGED, Trial, best_of, search
from reviewmill.trainer.loop.state import claimed
from reviewmill.trainer.model.backbone import checkpoint_of, load_backbone
from reviewmill.trainer.model.calibration import calibrate
from reviewmill.trainer.model.export import write_checkpoint
from reviewmill.trainer.model.joint import JointModel
from reviewmill.trainer.model.pruning import narrow_backbone
from reviewmill.trainer.recipe import Recipe
from reviewmill.trainer.report.card import model_card
from reviewmill.trainer.report.outcome import Outcome
from reviewmill.trainer.report.page import render_page
from reviewmill.trainer.tasks import TASKS

log = logging.getLogger(__name__)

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
    tasks: Sequence[str]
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
    samples: Sequence[Sample]
    progress: Progress


def train(run: Run) -> Outcome:
    """Write the checkpoint, with its card and its page."""
    with claimed(run.out) as unfinished:
        parts = read_parts(run.recipe, run.sources)
        if any(part.is_partial for part in parts) and (start := checkpoint_of(run.recipe)):
            parts = completed([*parts, rehearsal(parts, start)], start, run.device)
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


def _search(run: Run, parts: Sequence[Part], folder: Path) -> list[Trial]:
    def attempt(recipe: Recipe, folder: Path) -> float:
        try:
            progress = _fit(run, recipe, parts, folder).progress
        except DivergedError:
            return DIVERGED
        return (progress.best(recipe) or progress.checks[-1]).objective(run.recipe.keep_best or "F1")

    return search(run.recipe, run.trials, attempt, folder) if run.trials else []


def _fit(run: Run, recipe: Recipe, parts: Sequence[Part], folder: Path) -> _Fitted:
    start = checkpoint_of(recipe) if recipe.imitate else None
    tasks = [name for name in TASKS if name in heads_in(start)] if start else labelled_tasks(run.tasks, parts)
    device = _device(run.device)

    torch.manual_seed(recipe.seed)
    backbone = load_backbone(recipe, (example.text for part in parts for example in part.labelled_for(tasks)))
    model = JointModel(backbone, tasks, recipe)

    if recipe.blend is None:
        recipe = model.recipe = recipe.model_copy(update={"blend": usual_blend(model, parts)})
    if recipe.least_steps and (own := [part for part in parts if part.source.epochs is None]):
        texts = (sample.example.text for sample in plan_samples(own, model.heads, recipe))
        lengths = (len(backbone.tokenizer.tokenize(text).ids) + 1 for text in texts)
        recipe = model.recipe = with_enough_steps(recipe, lengths)
    samples = plan_samples(parts, model.heads, recipe)
    held_out = held_out_samples(parts, model.heads, recipe, MOST_CHECKED)
    if run.trials and not held_out:
        raise ReviewmillError("A search needs held-out texts to compare by. Give more data, or --dev.")

    for part in parts:
        if part.labels == OWN_LABELS and model.heads.keys() != {"stars"}:
            report_misaligned(part, backbone.tokenizer)
    for name, head in model.heads.items():
        earlier = backbone.checkpoint if head.is_inherited else run.teacher
        TASKS[name].prepare(
            head, parts, recipe, earlier / name if earlier and name in heads_in(earlier) else None
        )
    if recipe.class_weights:
        model.balance([sample.example for sample in samples])
    if recipe.narrows:
        narrow_backbone(backbone, recipe, [each.example.text for each in samples[:NARROWING_SAMPLE]])

    log.info(f"Training {', '.join(model.heads)} on {len(samples):,} texts, repeats included.")
    return _Fitted(model, samples, fit(model.to(device), samples, held_out, folder))


def _device(wanted: Device) -> str:
    if gpu_count(wanted):
        with trying_gpu(wanted):
            torch.ones(1, device="cuda").sum().item()  # A card that torch has no kernels for fails here.
            return "cuda"
    return "cpu"


def _finish(run: Run, parts: Sequence[Part], fitted: _Fitted, trials: Sequence[Trial]) -> Outcome:
    model, recipe, tasks = fitted.model, fitted.model.recipe, list(fitted.model.heads)
    texts = [sample.example.text for sample in fitted.samples[:LANGUAGE_SAMPLE]]
    languages = languages_of(texts, model.backbone) if recipe.languages is None else recipe.languages

    if recipe.blend:
        model.blend(recipe.blend)

    log.info("Writing the int8 checkpoint, and measuring it.")
    by_part = [held_out_samples([part], tasks, recipe, MOST_SCORED) for part in parts]
    calibrate(model, [sample for samples in by_part for sample in samples])
    write_checkpoint(model, texts[:INT8_SAMPLE], languages, run.out)
    write_fingerprints(
        (example for part in parts for example in part.labelled_for(tasks)),
        model.backbone.checkpoint,
        run.out,
    )

    served, predictions = pipeline_of(run.out, "cpu"), {}
    for part, samples in zip(parts, by_part, strict=True):
        if held_out := [sample.example for sample in samples]:
            name = str(part.source.path) if part.name in predictions else part.name
            predictions[name] = predict_labelled(served, held_out, tasks)

    unquantised = []
    if predictions and model.backbone.encoder_folder is None:
        examples = [prediction.example for each in predictions.values() for prediction in each]
        unquantised = predict_labelled(unquantised_pipeline(run.out, model.network), examples, tasks)
    return Outcome(recipe, tasks, languages, parts, fitted.progress, trials, predictions, unquantised)


_TRIM_THRESHOLD, _MMAP_MAX = -1, -4


def prepare_process() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    warnings.filterwarnings("ignore", category=FutureWarning)

    # Each step makes the same large tensors. Left alone, glibc hands their pages back every time.
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_TRIM_THRESHOLD, -1)
        libc.mallopt(_MMAP_MAX, 0)
