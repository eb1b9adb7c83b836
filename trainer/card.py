"""A checkpoint's card: what it was trained on, how, and how well it does."""

from collections.abc import Mapping, Sequence

from reviewmill.trainer.corpus import Part
from reviewmill.trainer.joint import JointModel
from reviewmill.trainer.loop import Progress
from reviewmill.trainer.metrics import Scores
from reviewmill.trainer.tables import score_rows


def model_card(
    model: JointModel, parts: Sequence[Part], progress: Progress, scores: Mapping[str, Mapping[str, Scores]]
) -> str:
    recipe = model.recipe
    data = [
        [
            part.name,
            f"{len(part.train):,}",
            f"{part.epochs(recipe):g}",
            "aspects model-labelled by the teacher" if part.model_labelled else "the file's own",
            part.source.credit,
        ]
        for part in parts
    ]
    settings = recipe.model_dump(exclude={"sets", "test_sets"}, exclude_none=True)

    sections = [
        "# reviewmill checkpoint",
        f"Heads for {', '.join(f'`{task}`' for task in model.heads)}, on an int8 encoder trained from "
        f"`{recipe.backbone}`. Use it by giving this folder to `--checkpoint`.",
        "## Data",
        _table([["file", "texts", "epochs", "labels", "origin and terms"], *data]),
        f"{sum(part.leaked for part in parts):,} texts were left out because a test file has them too.",
        "## Training",
        f"{progress.steps:,} steps, over {progress.lessons:,} texts and {progress.tokens:,} tokens.",
        _table([["setting", "value"], *([name, f"`{value}`"] for name, value in settings.items())]),
        "## Scores on texts held out of the training files",
        *(f"`{file}`\n\n{_table(score_rows(measures))}" for file, measures in scores.items()),
    ]
    return "\n\n".join(sections) + "\n"


def _table(rows: Sequence[Sequence[str]]) -> str:
    header, *body = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body])
