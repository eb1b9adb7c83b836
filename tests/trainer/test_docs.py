import re
import shlex
import tomllib
from pathlib import Path

from reviewmill.trainer.data.readers import read_examples
from reviewmill.trainer.recipe import RECIPES, Recipe
from tests.trainer.toys import command

ROOT = Path(__file__).parents[2]
PAGE = "".join((ROOT / "docs" / name).read_text() for name in ("training.md", "recipes.md"))


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_commands_run():
    Path("examples").mkdir()
    lines = (ROOT / "examples" / "reviews.csv").read_text().splitlines(keepends=True)
    Path("examples/reviews.csv").write_text("".join(lines[:20]))

    for line in "".join(blocks("sh")).splitlines():
        command(*shlex.split(line)[1:])
    assert len(list(Path().glob("*/stars/model.onnx"))) == 2


def test_the_examples_are_valid():
    Path("spans.jsonl").write_text(blocks("json")[0])
    [example] = read_examples(Path("spans.jsonl"))
    assert example.text[slice(*example.aspects[0].opinions[0])] == "leaks"
    assert Recipe(**tomllib.loads(blocks("toml")[0])).search["rate"].log


def test_every_recipe_and_setting_is_described():
    for name in [*Recipe.model_fields, *(file.stem for file in RECIPES.glob("*.toml"))]:
        assert f"`{name}`" in PAGE
