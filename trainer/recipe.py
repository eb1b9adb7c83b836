"""A recipe: the settings of one training run, kept in a TOML file."""

import tomllib
from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from reviewmill.errors import ReviewmillError

Task = Literal["stars", "ate", "polarity", "opinions"]
TASKS: tuple[Task, ...] = get_args(Task)

RECIPES = Path(__file__).parent / "recipes"


class DataSet(BaseModel):
    """One file of a recipe's data, and how it is used."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    path: Path
    epochs: float | None = Field(default=None, ge=0)
    """Passes over the file, which may be a fraction. By default, the recipe's."""
    tasks: tuple[Task, ...] = TASKS
    opinionated_only: bool = False
    """The file marks only the terms that carry an opinion, so an unmarked word may be a neutral term."""
    pretokenised: bool = False
    teacher_labels: int | None = Field(default=None, ge=0)
    """How many of the file's texts a teacher labels. By default, all those with no aspects marked."""
    teacher_epochs: float | None = Field(default=None, ge=0)
    credit: str = ""
    """The file's origin and terms, for the model card."""


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    backbone: str = "bundled"
    """A Hugging Face encoder, a checkpoint folder, or `bundled`."""
    window: int = Field(default=128, ge=16)
    frozen_layers: int | Literal["all"] = 0
    """How many of the encoder's lowest layers stay as they are. Above 0, so do the embeddings."""
    languages: tuple[str, ...] = ("en",)

    epochs: float = Field(default=3, gt=0)
    step_tokens: int = Field(default=1000, gt=0)
    rate: float = Field(default=5e-5, gt=0)
    head_rate: float = Field(default=1e-3, gt=0)
    warmup: float = Field(default=0.06, gt=0, lt=1)
    weight_decay: float = Field(default=0.01, ge=0)
    dropout: float = Field(default=0, ge=0, lt=1)
    token_dropout: float = Field(default=0.04, ge=0, lt=1)
    loss_weights: dict[Task, float] = {"stars": 0.5, "ate": 3, "polarity": 0.7, "opinions": 1.5}
    seed: int = 0
    max_steps: int | None = Field(default=None, gt=0)
    max_minutes: float | None = Field(default=None, gt=0)

    star_shares: tuple[float, float, float, float, float] | None = None
    """The shares of 1 to 5 stars in the dumps to be scored. By default, those of the training data."""
    star_balance: float = Field(default=0, ge=0, le=1)
    """From 0, which draws ratings as they come, to 1, which draws each equally often."""
    longest_text: int | None = Field(default=None, gt=0)
    """Texts of more characters are left out, which gives more labels for the same time."""

    dev_share: float = Field(default=0.05, ge=0, lt=1)
    sets: tuple[DataSet, ...] = ()
    """Files to take from the folder that is given as data."""
    test_sets: tuple[Path, ...] = ()
    """Files in that folder whose texts are kept out of training."""


def load_recipe(name: str, **overrides: object) -> Recipe:
    """A built-in recipe, or the one in a `.toml` file."""
    path = Path(name) if name.endswith(".toml") else RECIPES / f"{name}.toml"
    if not path.is_file():
        built_in = ", ".join(sorted(recipe.stem for recipe in RECIPES.glob("*.toml")))
        raise ReviewmillError(f"There is no recipe {name}. Give a .toml file, or one of: {built_in}.")

    given = {setting: value for setting, value in overrides.items() if value is not None}
    try:
        return Recipe.model_validate(tomllib.loads(path.read_text("utf-8-sig")) | given)
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, p['loc']))}: {p['msg']}" for p in error.errors())
        raise ReviewmillError(f"The recipe {name} needs correcting. {problems}.") from None
    except ValueError as error:
        raise ReviewmillError(f"The recipe {name} is not valid TOML: {error}. Correct it.") from error
