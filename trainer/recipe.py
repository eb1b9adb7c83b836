"""A recipe: the settings of one training run, kept in a TOML file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from reviewmill.errors import ReviewmillError
from reviewmill.inference.checkpoints import WordModel
from reviewmill.inference.design import HeadDesign, Labels
from reviewmill.trainer.catalogue import Catalogue, expanded
from reviewmill.trainer.tasks import TASKS
from reviewmill.wording import explain_invalid

StarShares = tuple[float, float, float, float, float]
Measure = Literal["loss", "accuracy", "F1"]

USUAL_EPOCHS = 3
RECIPES = Path(__file__).parent / "recipes"
CATALOGUES = Path(__file__).parent / "catalogues"


def _known_task(name: str) -> str:
    if name not in TASKS:
        raise ValueError(f"there is no task {name}; choose from {', '.join(TASKS)}")
    return name


TaskName = Annotated[str, AfterValidator(_known_task)]


class DataSet(BaseModel):
    """One file of a recipe's data, and how it is used."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    path: Path
    local: bool = False
    """The path starts from the current folder, and not from the folder of data."""
    labels: Path | None = None
    """A label file, from the current folder. Only the reviews that it labels are taken."""
    model_labelled: bool = False
    epochs: float | None = Field(default=None, ge=0)
    """Passes over the file, which may be a fraction. By default, the recipe's."""
    tasks: tuple[TaskName, ...] = tuple(TASKS)
    opinionated_only: bool = False
    """The file marks only the terms that carry an opinion, so an unmarked word may be a neutral term."""
    neutral_odds: float = Field(default=1, gt=0)
    """Its odds of a neutral term, as a multiple of those in ordinary reviews. The excess is not learnt."""
    star_shares: StarShares | None = None
    """Those to expect in dumps of this file's kind, in place of the recipe's."""
    pretokenised: bool = False
    themes_only: bool = False
    """Themes are learnt from it, and spans are not: it marks only some, or has nothing between them."""
    foreign: bool = False
    """The sentence encoder cannot read its language, so a statement learns its theme's name alone."""
    translation_of: Path | None = None
    """The file of its texts' originals, by `pair`. The statements that a teacher finds there carry over."""
    teacher_labels: int | None = Field(default=None, ge=0)
    """How many of the file's texts a teacher labels. By default, the recipe's number."""
    teacher_passages: int = Field(default=0, ge=0)
    """How many short passages it labels besides: those that the backbone's own heads are least sure of."""
    teacher_epochs: float | None = Field(default=None, ge=0)
    credit: str = ""
    """The file's origin and terms, for the model card."""


class Augmentation(BaseModel, extra="forbid", frozen=True):
    copies: float = Field(default=0, ge=0)
    """How many varied copies are added for each text, which may be a fraction."""
    strength: float = Field(default=0.1, gt=0, le=1)
    """The share of a copy's words that are changed."""
    changes: tuple[Literal["swap", "delete", "substitute"], ...] = Field(
        default=("swap", "delete", "substitute"), min_length=1
    )
    classes: (
        Literal["all", "rare"] | tuple[Literal[1, 2, 3, 4, 5, "negative", "neutral", "positive"], ...]
    ) = "all"


class Range(BaseModel, extra="forbid", frozen=True):
    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must not exceed high, and with log it must be above 0")
        return self


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    backbone: str = "bundled"
    """A Hugging Face encoder, a checkpoint folder, or `bundled`."""
    words: WordModel | None = None
    """A word-level encoder to learn from scratch, in place of a backbone."""
    paired: bool = False
    """The encoder reads each sentence paired with a term, for `polarity` alone."""
    head: HeadDesign | None = None
    labels: Labels | None = None
    """What `stars` predicts. Like `head`, it is by default that of the backbone's own head, if it has one."""
    window: int = Field(default=128, ge=16)
    frozen_layers: int | Literal["all"] = 0
    """How many of the encoder's lowest layers stay as they are. Above 0, so do the embeddings."""
    adapters: int = Field(default=0, ge=0)
    """The width of Houlsby adapters, which learn in the encoder's place."""
    lora: int = Field(default=0, ge=0)
    """The rank of LoRA updates, which learn in the encoder's place."""
    layers: PositiveInt | None = None
    """How many of its lowest layers the encoder keeps. Fewer score faster."""
    vocabulary: PositiveInt | None = None
    """How many tokens a SentencePiece encoder keeps. Fewer make a smaller checkpoint."""
    feed_forward: PositiveInt | None = None
    """How many units of each feed-forward layer a BERT or RoBERTa keeps. Fewer score faster."""
    attention_heads: PositiveInt | None = None
    """How many heads each of its attention layers keeps."""
    relu: bool = False
    """Its feed-forward layers change from GELU to ReLU, which scores faster."""
    imitate: bool = False
    """The pruned encoder learns to give the token vectors that it gave before. The heads do not learn."""
    blend: float | None = Field(default=None, ge=0, lt=1)
    """The share of the backbone checkpoint's weights that is mixed back in at the end, against forgetting.

    By default there is none, unless all the data is sheets of corrections.
    """
    sentence_encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The Hugging Face model whose embeddings of theme names `statements` learns to give."""
    term_threshold: float | None = Field(default=None, gt=0, lt=1)
    """The probability at which a word is tagged as a term. By default, that of the backbone's head."""
    languages: tuple[str, ...] | None = None
    """Those that the checkpoint will score. By default, English and any that the data has much of."""

    epochs: PositiveFloat | None = None
    """By default 3, or more where `least_steps` calls for it."""
    phrase_epochs: float = Field(default=0, ge=0)
    """Passes over the labelled phrases inside the training sentences, as SST's trees have."""
    step_tokens: int = Field(default=1000, gt=0)
    batch: PositiveInt | None = None
    """Texts in a step, in place of `step_tokens`."""
    least_steps: int = Field(default=0, ge=0)
    """Where the data would give fewer, steps are made smaller."""
    optimizer: Literal["adamw", "adam", "sgd"] = "adamw"
    schedule: Literal["linear", "constant", "polynomial"] = "linear"
    rate: float = Field(default=5e-5, gt=0)
    head_rate: PositiveFloat | Literal["same"] = 1e-3
    warmup: float = Field(default=0.06, ge=0, lt=1)
    weight_decay: float = Field(default=0.01, ge=0)
    dropout: float = Field(default=0, ge=0, lt=1)
    token_dropout: float = Field(default=0.04, ge=0, lt=1)
    loss_weights: dict[TaskName, float] = {name: task.loss_weight for name, task in TASKS.items()}
    theme_weight: float = Field(default=1, ge=0)
    """That of a statement's vector in the loss of `statements`, beside its tags."""
    class_weights: bool = False
    """Whether the losses of `stars` and `polarity` count each class equally, however rare it is."""
    augmentation: Augmentation = Augmentation()
    seed: int = Field(default=0, ge=0)
    max_steps: int | None = Field(default=None, gt=0)
    max_minutes: float | None = Field(default=None, gt=0)

    checks: PositiveInt = 10
    """How many times in the run the held-out texts are scored."""
    keep_best: Measure | None = None
    """Keep the weights from the check that was best by this, in place of the last."""
    patience: PositiveInt | None = None
    """Stop after this many checks with no new best."""
    search: dict[str, Range | Annotated[list[Any], Field(min_length=1)]] = {}
    """The settings that `--trials` varies, each with its range or its choices."""

    star_shares: StarShares | None = None
    """The shares of 1 to 5 stars in the dumps to be scored. By default, those of the training data."""
    star_balance: float = Field(default=0, ge=0, le=1)
    """From 0, which draws ratings as they come, to 1, which draws each equally often."""
    longest_text: int | None = Field(default=None, gt=0)
    """Texts of more characters are left out, which gives more labels for the same time."""

    teacher_labels: int | None = Field(default=None, ge=0)
    """How many texts of each file a teacher labels. By default, all those with no aspects marked."""
    dev_share: float = Field(default=0.05, ge=0, lt=1)
    catalogue: str | None = None
    """A built-in catalogue or a `.toml` file, which gives the settings that `sets` leave out."""
    sets: tuple[DataSet, ...] = ()
    """Files to take from the folder that is given as data."""
    test_sets: tuple[Path, ...] = ()
    """Files in that folder whose texts are kept out of training."""

    @model_validator(mode="before")
    @classmethod
    def _labels_may_be_a_number(cls, values: dict[str, Any]) -> dict[str, Any]:
        return values | {"labels": str(values["labels"])} if values.get("labels") else values

    @model_validator(mode="before")
    @classmethod
    def _files_are_written_out(cls, values: dict[str, Any]) -> dict[str, Any]:
        catalogue = _load_catalogue(str(values["catalogue"])) if values.get("catalogue") else Catalogue()
        values = dict(values)
        if isinstance(sets := values.get("sets"), list):
            entries = [each for entry in sets for each in expanded(entry)]
            values["sets"] = [
                catalogue.described(each) if isinstance(each, dict) else each for each in entries
            ]
        if isinstance(tests := values.get("test_sets"), list):
            paths = [path for name in tests for path in catalogue.test_sets.get(str(name), [name])]
            values["test_sets"] = [each for path in paths for each in expanded(path)]
        return values

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        pretrained = self.backbone != "bundled" or self.frozen_layers or self.adapters or self.lora
        if self.words and (pretrained or self.paired):
            raise ValueError("a word-level model takes no backbone, frozen_layers, adapters, lora or paired")
        if sum(map(bool, (self.adapters, self.lora, self.narrows))) > 1:
            raise ValueError("choose one of adapters, lora, and feed_forward, attention_heads or relu")
        if self.blend and not self.keeps_shape:
            raise ValueError("blend goes with none of words, adapters, lora, paired and a pruned encoder")
        if self.imitate and (self.vocabulary or not (self.layers or self.narrows)):
            raise ValueError("imitate needs layers, feed_forward, attention_heads or relu, and no vocabulary")
        if self.patience and not self.keep_best:
            raise ValueError("patience needs keep_best, which says what counts as better")
        return self

    @property
    def narrows(self) -> bool:
        return bool(self.feed_forward or self.attention_heads or self.relu)

    @property
    def keeps_shape(self) -> bool:
        """Whether the encoder that learns is the backbone's, weight for weight."""
        is_pruned = self.layers or self.vocabulary or self.narrows
        return not (self.words or self.adapters or self.lora or self.paired or is_pruned)

    def changed(self, changes: Mapping[str, object]) -> "Recipe":
        return _validated(self.model_dump(), changes, "The recipe")


def load_recipe(name: str, **changes: object) -> Recipe:
    """A built-in recipe, or the one in a `.toml` file. A change that is None changes nothing."""
    given = {setting: value for setting, value in changes.items() if value is not None}
    return _validated(_read_toml("recipe", name, RECIPES), given, f"The recipe {name}")


def _load_catalogue(name: str) -> Catalogue:
    try:
        return Catalogue.model_validate(_read_toml("catalogue", name, CATALOGUES))
    except ValidationError as error:
        explanation = explain_invalid(error, Catalogue)
        raise ReviewmillError(f"The catalogue {name} needs correcting. {explanation}") from None


def _read_toml(kind: str, name: str, built_in: Path) -> dict[str, Any]:
    """The files in a folder of `built_in` are found by name too, but are not offered."""
    named = {file.stem: file for file in built_in.rglob("*.toml")}
    path = Path(name) if name.endswith(".toml") else named.get(name)
    if not (path and path.is_file()):
        offered = ", ".join(sorted(file.stem for file in built_in.glob("*.toml")))
        raise ReviewmillError(f"There is no {kind} {name}. Give a .toml file, or one of: {offered}.")

    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise ReviewmillError(f"The {kind} {name} is not valid TOML: {error}. Correct it.") from error


def read_change(change: str) -> tuple[str, object]:
    """The name and value in `NAME=VALUE`. The value is as in TOML, but a word needs no quotes."""
    name, equals, value = (part.strip() for part in change.partition("="))
    if not (name and equals):
        raise ReviewmillError(f"--set takes NAME=VALUE, such as epochs=5, and not {change}.")
    try:
        return name, tomllib.loads(f"value = {value}")["value"]
    except ValueError:
        return name, value


def _validated(settings: dict[str, Any], changes: Mapping[str, object], subject: str) -> Recipe:
    """A change may name a setting inside a table, as `words.size` does."""
    for name, value in changes.items():
        table, dot, inner = name.partition(".")
        before = settings.get(table)
        settings[table] = (before if isinstance(before, dict) else {}) | {inner: value} if dot else value

    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        raise ReviewmillError(f"{subject} needs correcting. {explain_invalid(error, Recipe)}") from None
