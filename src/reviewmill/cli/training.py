"""The `train`, `evaluate` and `sheet` commands."""

import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.table import Table

from reviewmill.cli.options import ANALYZER_OPTIONS, AsJson, with_settings
from reviewmill.cli.query import file_writer
from reviewmill.cli.terminal import LogToTerminal, results, say, warn
from reviewmill.errors import ReviewmillError, needing_extra
from reviewmill.settings import Settings
from reviewmill.wording import counted

if TYPE_CHECKING:
    from reviewmill.trainer.data.examples import Example

commands = typer.Typer()

READING_OPTIONS = ("db", "text_column", "rating_column", "rating_scale", "encoding", "dump_format", "records")

RATED_REVIEWS = """
    SELECT text, given_stars FROM review_sentiment
    WHERE given_stars IS NOT NULL AND status <> 'empty' ORDER BY review_key
"""

# A review is as uncertain as its least confident finding. All its rows go on the sheet, in reading order.
SHEET = """
    SELECT r.review_id, r.title, r.text, {columns}, f.start_char, f.confidence
    FROM (
        SELECT review_key, min(confidence) AS least FROM {view}
        GROUP BY review_key HAVING min(confidence) IS NOT NULL ORDER BY least, review_key LIMIT {reviews}
    ) AS chosen
    JOIN review_sentiment AS r ON r.review_key = chosen.review_key
    JOIN {view} AS f ON f.review_key = chosen.review_key
    ORDER BY chosen.least, chosen.review_key, f.start_char
"""
SHEETS = {
    "terms": {"view": "aspect_sentiment", "columns": "f.term, f.polarity"},
    "statements": {"view": "review_statements", "columns": "f.quote, f.kind, f.theme, f.field"},
}

Files = list[Path] | None
Data = Annotated[
    Files,
    typer.Option(
        exists=True,
        help="A dump with ratings or labels, SemEval XML, a CSV of tokens, span JSON lines or SST. "
        "May be repeated.",
    ),
]
FromDatabase = Annotated[bool, typer.Option("--from-db", help="Use the rated reviews in the database.")]
LabelColumn = Annotated[str | None, typer.Option(help="The column of negative, neutral and positive.")]


@commands.command()
@with_settings("device", *READING_OPTIONS)
def train(
    settings: Settings,
    task: Annotated[
        str, typer.Argument(help="The analyzer to train, or joint for all that the data has labels for.")
    ],
    out: Annotated[Path, typer.Option(help="The checkpoint folder to write.")],
    data: Data = None,
    from_db: FromDatabase = False,
    dev: Annotated[
        Files, typer.Option(exists=True, help="Held-out data. Default: a share of --data.")
    ] = None,
    test: Annotated[Files, typer.Option(exists=True, help="A file whose texts must not be learnt.")] = None,
    recipe: Annotated[str, typer.Option(help="A built-in recipe's name, or a .toml file.")] = "further",
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change a setting of the recipe.")
    ] = None,
    backbone: Annotated[str | None, typer.Option(help="A Hugging Face encoder, or a checkpoint.")] = None,
    labels: Annotated[
        Literal["5", "3", "25", "score"] | None, typer.Option(help="The classes that stars predicts.")
    ] = None,
    teacher: Annotated[Path | None, typer.Option(help="A checkpoint that labels unmarked reviews.")] = None,
    trials: Annotated[int, typer.Option(min=0, help="Try this many settings, and keep the best.")] = 0,
    max_steps: Annotated[int | None, typer.Option(min=1, help="Fit the run into this many steps.")] = None,
    max_minutes: Annotated[float | None, typer.Option(help="Fit the run into this many minutes.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="The seed of all random choices.")] = None,
    label_column: LabelColumn = None,
) -> None:
    """Train analyzers, and write a checkpoint folder. After an interruption, the same command resumes."""
    from reviewmill.trainer.data.corpus import Sources
    from reviewmill.trainer.recipe import load_recipe, read_change
    from reviewmill.trainer.tasks import TASKS

    if task not in (*TASKS, "joint"):
        raise typer.BadParameter(f"{task} is not one of {', '.join(TASKS)} or joint.", param_hint="TASK")

    options = {"backbone": backbone, "labels": labels, "max_steps": max_steps, "max_minutes": max_minutes}
    chosen = load_recipe(recipe, **options, seed=seed).changed(dict(map(read_change, changes or ())))
    stored = _stored_reviews(settings, from_db, data)
    sources = Sources(data or (), dev or (), test or (), stored, settings, label_column)

    with needing_extra("train", "Training"):
        from reviewmill.trainer import run

    run.prepare_process()
    _show_progress()
    tasks = list(TASKS) if task == "joint" else [task]
    outcome = run.train(run.Run(tasks, chosen, sources, out, teacher, trials, settings.device))

    _show_scores(outcome.scores)
    warn(f"Done. See {out / run.PAGE}, and score with it by adding: --checkpoint {out}")


@commands.command()
@with_settings(*ANALYZER_OPTIONS, *READING_OPTIONS)
def evaluate(
    settings: Settings,
    data: Data = None,
    from_db: FromDatabase = False,
    label_column: LabelColumn = None,
    as_json: AsJson = False,
) -> None:
    """Measure the analyzers on labelled data. It runs the code that scores dumps."""
    from reviewmill.pipeline import load_pipeline
    from reviewmill.trainer.data.corpus import DATABASE
    from reviewmill.trainer.data.leakage import read_fingerprints
    from reviewmill.trainer.data.readers import read_examples
    from reviewmill.trainer.evaluation.measuring import measure, predict_labelled

    _show_progress()
    sets = {str(path): read_examples(path, settings, label_column) for path in data or ()}
    if stored := _stored_reviews(settings, from_db, data):
        sets[str(DATABASE)] = stored

    pipeline, learnt, scores = load_pipeline(settings), read_fingerprints(settings.checkpoint), {}
    for name, examples in sets.items():
        predictions = predict_labelled(pipeline, examples)
        warn(f"Measured {counted(len(predictions), 'labelled text')} of {name}.")
        scores[name] = measure(predictions)
        if not scores[name]:
            raise ReviewmillError(
                f"{name} has no labels that these analyzers can be measured on. Name its column of ratings "
                "with --rating-column, or its column of sentiments with --label-column."
            )

        unseen = [prediction for prediction in predictions if prediction.example.fingerprint not in learnt]
        if shared := len(predictions) - len(unseen):
            warn(f"The checkpoint learnt from {shared:,} of the texts in {name}.")
            if fair := measure(unseen):
                scores[f"{name}, without the texts that were learnt from"] = fair

    if as_json:
        print(json.dumps(scores, indent=2))
    else:
        _show_scores(scores)


@commands.command()
@with_settings("db")
def sheet(
    settings: Settings,
    of: Annotated[Literal["statements", "terms"], typer.Argument(help="What to correct.")],
    out: Annotated[Path, typer.Option(help="The .xlsx or .csv file to write.")],
    reviews: Annotated[int, typer.Option(min=1, max=100_000, help="How many reviews to list.")] = 100,
) -> None:
    """Write the model's least certain answers to a spreadsheet, to correct and then give to train."""
    from reviewmill.insights.query import run_query
    from reviewmill.worker.store.database import read_only

    if out.exists():
        raise ReviewmillError(f"{out} exists, and may hold your corrections. Give --out a new name.")

    write = file_writer(out)
    with (
        read_only(settings.db) as connection,
        run_query(connection, SHEET.format(**SHEETS[of], reviews=reviews)) as rows,
    ):
        write(rows)


def _stored_reviews(settings: Settings, from_db: bool, data: Files) -> list["Example"]:
    if not (from_db or data):
        raise typer.BadParameter("Give --data FILE, or --from-db for the rated reviews in the database.")
    if not from_db:
        return []

    from reviewmill.trainer.data.examples import rated
    from reviewmill.worker.store.database import read_only

    with read_only(settings.db) as connection:
        stored = [rated(text, stars) for text, stars in connection.exec_driver_sql(RATED_REVIEWS) if text]
    if not stored:
        raise ReviewmillError(
            "The database holds no rated reviews. Load a dump that has ratings, or give --data."
        )
    return stored


def _show_progress() -> None:
    log = logging.getLogger("reviewmill.trainer")
    log.setLevel(logging.INFO)
    log.handlers = [LogToTerminal()]


def _show_scores(scores: Mapping[str, Mapping[str, dict[str, float]]]) -> None:
    from reviewmill.trainer.evaluation.metrics import score_rows

    for file, measures in scores.items():
        header, *rows = score_rows(measures)
        table = Table(box=None, pad_edge=False, collapse_padding=True)
        table.add_column(header[0], overflow="fold")
        for name in header[1:]:
            table.add_column(name.replace(" ", "\n"), justify="right", no_wrap=True)
        for row in rows:
            table.add_row(*row)
        say(file, "bold")
        results.print(table, "")
