"""Tiny models built on the spot, and small tasks for them to learn."""

import json
from itertools import product
from pathlib import Path
from random import Random

import torch
from transformers import AutoConfig, AutoModel, BertTokenizer
from typer.testing import CliRunner

from reviewmill.cli import app

THINGS = ("food", "service", "screen", "battery life", "wine list", "staff")
VERDICTS = {1: "awful", 2: "poor", 3: "average", 4: "good", 5: "superb"}
POLARITIES = {"awful": "negative", "average": "neutral", "superb": "positive"}
OPENINGS = ("", "Sadly ", "Today ", "Honestly ", "Overall ", "Again ", "Lately ", "Here ")

SIZES = {
    "bert": {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64},
    "distilbert": {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 64},
}


def rated_reviews():
    rows = [
        {"text": f"{opening}the {thing} was {verdict}.", "stars": stars}
        for opening, thing, (stars, verdict) in product(OPENINGS, THINGS, VERDICTS.items())
    ]
    return Random(0).sample(rows, len(rows))


def marked_reviews():
    """Reviews of two sentences, whose terms mostly differ in polarity."""
    random, rows = Random(0), {}
    while len(rows) < 160:
        text, aspects = "", []
        for thing in random.sample(THINGS, 2):
            verdict = random.choice(list(POLARITIES))
            text += f"{random.choice(OPENINGS[1:])}the {thing} was {verdict}. "
            start, opinion = text.rindex(thing), text.rindex(verdict)
            place = {
                "start": start,
                "end": start + len(thing),
                "opinions": [[opinion, opinion + len(verdict)]],
            }
            aspects.append(place | {"polarity": POLARITIES[verdict]})
        rows[text] = {"text": text.strip(), "aspects": aspects}
    return list(rows.values())


def write_lines(path: Path, rows) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def sheet(*lines) -> Path:
    path = Path("sheet.csv")
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def terms(example):
    return [(example.text[slice(*each.span)], each.sentiment) for each in example.aspects]


def build_model(folder: Path, family="bert", kind=AutoModel, **options) -> Path:
    words = " ".join([*THINGS, *VERDICTS.values(), *OPENINGS, "the was ."]).lower().split()
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    BertTokenizer({word: number for number, word in enumerate(vocabulary)}).save_pretrained(folder)

    torch.manual_seed(0)
    settings = {"vocab_size": len(vocabulary), "initializer_range": 0.1, **SIZES[family], **options}
    kind.from_config(AutoConfig.for_model(family, **settings)).save_pretrained(folder)
    return folder


def command(*arguments, **changes):
    """Runs a command in this process. `changes` are settings of the recipe."""
    options = [f"--set={name.replace('__', '.')}={json.dumps(value)}" for name, value in changes.items()]
    outcome = CliRunner().invoke(app, [*map(str, arguments), *options], catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return outcome


def evaluated(data, *options):
    return json.loads(command("evaluate", "--data", data, "--json", "--threads", 1, *options).stdout)[
        str(data)
    ]
