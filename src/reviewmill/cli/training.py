"""The `train` and `evaluate` commands."""

import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import typer
from rich.table import Table

from reviewmill.cli.options import ANALYZER_OPTIONS, with_settings
from reviewmill.cli.terminal import printable, progress, results
from reviewmill.errors import ReviewmillError, needing_extra
from reviewmill.settings import Settings

commands = typer.Typer()

READING_OPTIONS = ("text_column", "rating_column", "rating_scale", "encoding")

Data = Annotated[
    list[Path],
    typer.Option(exists=True, help="A dump with ratings, SemEval XML or span JSON lines. May be repeated."),
]


@commands.command()
@with_settings("device", *READING_OPTIONS)
def train(
    settings: Settings,
    task: Annotated[
        Literal["stars", "ate", "polarity", "opinions", "joint"],
        typer.Argument(help="The analyzer to train. joint is all that the data has labels for."),
    ],
    data: Data,
    out: Annotated[Path, typer.Option(help="The checkpoint folder to write.")],
    recipe: Annotated[str, typer.Option(help="A built-in recipe's name, or a .toml file.")] = "further",
    backbone: Annotated[str | None, typer.Option(help="A Hugging Face encoder, or a checkpoint.")] = None,
    teacher: Annotated[Path | None, typer.Option(help="A checkpoint that labels unmarked reviews.")] = None,
    test: Annotated[list[Path] | None, typer.Option(help="A file whose texts must not be learnt.")] = None,
    max_steps: Annotated[int | None, typer.Option(min=1, help="Fit the run into this many steps.")] = None,
    max_minutes: Annotated[float | None, typer.Option(help="Fit the run into this many minutes.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="The seed of all random choices.")] = None,
) -> None:
    """Train analyzers, and write a checkpoint folder. After an interruption, the same command resumes."""
    with needing_extra("train", "Training"):
        from reviewmill.trainer.process import prepare_process
        from reviewmill.trainer.recipe import TASKS, load_recipe
        from reviewmill.trainer.training import Run, train

    prepare_process()
    _show_progress()
    run = Run(
        tasks=TASKS if task == "joint" else [task],
        recipe=load_recipe(
            recipe, backbone=backbone, max_steps=max_steps, max_minutes=max_minutes, seed=seed
        ),
        data=data,
        out=out,
        tests=test or (),
        teacher=teacher,
    )
    if scores := train(run, settings):
        _show_scores(scores)
    progress.print(printable(f"Done. Score with it by adding: --checkpoint {out}"))


@commands.command()
@with_settings(*ANALYZER_OPTIONS, *READING_OPTIONS)
def evaluate(
    settings: Settings,
    data: Data,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
) -> None:
    """Measure the configured analyzers on labelled data, through the code that scores dumps."""
    from reviewmill.pipeline import load_pipeline
    from reviewmill.trainer import evaluation, labelled

    pipeline = load_pipeline(settings)
    scores = {}
    for path in data:
        scores[str(path)] = evaluation.evaluate(pipeline, labelled.read_examples(path, settings))
        if not scores[str(path)]:
            raise ReviewmillError(
                f"{path} has no labels that these analyzers can be measured on. Give a dump with ratings "
                "(name their column with --rating-column), SemEval XML or span JSON lines."
            )

    if as_json:
        print(json.dumps(scores, indent=2))
    else:
        _show_scores(scores)


def _show_progress() -> None:
    log = logging.getLogger("reviewmill.trainer")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())


def _show_scores(scores: Mapping[str, Mapping[str, dict[str, float]]]) -> None:
    from reviewmill.trainer.tables import score_rows

    for file, measures in scores.items():
        header, *rows = score_rows(measures)
        table = Table(*header, title=printable(file), title_justify="left", box=None, pad_edge=False)
        for row in rows:
            table.add_row(*row)
        results.print(table, "")
