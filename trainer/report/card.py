"""A checkpoint's card: what it was trained on, how, and how well it does."""

import re

from reviewmill.trainer.evaluation.metrics import score_rows
from reviewmill.trainer.report.outcome import Outcome, Rows

_MARKUP = re.compile(r"[\\`*<>|]|(?<=\])\(")


def model_card(outcome: Outcome) -> str:
    sections = [
        "# reviewmill checkpoint",
        f"Heads for {', '.join(f'`{task}`' for task in outcome.tasks)}, on an int8 encoder trained from "
        f"{_plain(outcome.origin)}. It scores reviews in: {', '.join(outcome.languages) or 'any language'}. "
        "Use it by giving this folder to `--checkpoint`.",
        "## Data",
        _table(outcome.data_rows()),
        f"{sum(part.leaked for part in outcome.parts):,} texts were left out, as test or dev data has them.",
        "## Training",
        outcome.effort,
        _table(outcome.setting_rows()),
    ]
    if trials := outcome.trial_rows():
        sections += ["## Search", _table(trials)]

    sections.append("## Scores on texts held out of training")
    sections += [f"{_plain(file)}\n\n{_table(score_rows(each))}" for file, each in outcome.scores.items()]
    if not outcome.scores:
        sections.append("No text was held out, so nothing was measured. Give more data, or `--dev`.")
    if int8 := outcome.int8_rows():
        sections += ["## What int8 costs", f"On the same {len(outcome.unquantised):,} texts.", _table(int8)]
    return "\n\n".join(sections) + "\n"


def _table(rows: Rows) -> str:
    header, *body = rows
    return "\n".join(f"| {' | '.join(map(_plain, row))} |" for row in [header, ["---"] * len(header), *body])


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
