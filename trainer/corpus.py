"""A run's data: what is held out, what is drawn for training, and in which order."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from reviewmill.errors import ReviewmillError
from reviewmill.trainer.examples import Example
from reviewmill.trainer.labelled import read_examples
from reviewmill.trainer.recipe import DataSet, Recipe
from reviewmill.trainer.spacing import respace


@dataclass(frozen=True)
class Part:
    """The examples of one file."""

    source: DataSet
    train: list[Example]
    dev: list[Example]
    leaked: int = 0
    """How many texts were left out because a test file has them too."""
    model_labelled: bool = False


@dataclass(frozen=True, slots=True)
class Lesson:
    """An example, with what the losses must know about the file that it came from."""

    example: Example
    source: DataSet
    star_shift: tuple[float, ...]
    """Added to the star logits in training, so that the file's own shares of ratings are not learnt."""


def read_parts(recipe: Recipe, data: Sequence[Path], tests: Sequence[Path] = ()) -> list[Part]:
    """Read the files given and, from a folder, the recipe's own sets."""
    sources: list[DataSet] = []
    test_files = list(tests)
    for path in data:
        if recipe.sets and path.is_dir():
            sources += [source.model_copy(update={"path": path / source.path}) for source in recipe.sets]
            test_files += [path / name for name in recipe.test_sets]
        else:
            sources.append(DataSet(path=path))

    in_tests = {example.fingerprint for path in test_files for example in read_examples(path)}
    return [_read_part(source, recipe, in_tests) for source in sources]


def _read_part(source: DataSet, recipe: Recipe, in_tests: set[int]) -> Part:
    train, dev, leaked = [], [], 0
    for example in read_examples(source.path):
        if source.pretokenised:
            example = respace(example)

        # Splitting by the text holds a sentence out of every file that has it.
        fingerprint = example.fingerprint
        if fingerprint in in_tests:
            leaked += 1
        elif fingerprint % 1000 < recipe.dev_share * 1000:
            dev.append(example)
        elif len(example.text) <= (recipe.longest_text or len(example.text)):
            train.append(example)
    return Part(source, train, dev, leaked)


def plan_lessons(parts: Sequence[Part], recipe: Recipe) -> list[Lesson]:
    """Every lesson of the run, in order. Each file's passes are spread evenly from start to end."""
    random = np.random.default_rng(recipe.seed)
    lessons: list[Lesson] = []
    times: list[float] = []
    for part in parts:
        epochs = recipe.epochs if part.source.epochs is None else part.source.epochs
        drawn = draw(part.train, round(epochs * len(part.train)), recipe.star_balance, random)
        lessons += as_lessons(drawn, part.source, recipe)
        times += ((np.arange(len(drawn)) + random.random(len(drawn))) / max(len(drawn), 1)).tolist()

    if not lessons:
        raise ReviewmillError("No labelled text is left to train on. Give more data, or more epochs.")
    return [lessons[index] for index in np.argsort(times)]


def draw(
    examples: Sequence[Example], count: int, balance: float, random: np.random.Generator
) -> list[Example]:
    """`count` examples, leaning towards rare ratings. None comes again until all of its rating have come."""
    stars = np.array([example.stars or 0 for example in examples], dtype=np.int64)
    sizes = np.bincount(stars)
    weights = np.where(sizes > 0, sizes ** (1 - balance), 0)

    drawn: list[tuple[float, Example]] = []
    for rating in np.flatnonzero(sizes):
        wanted = round(count * weights[rating] / weights.sum())
        members = np.flatnonzero(stars == rating)
        passes = [random.permutation(members) for _ in range(wanted // len(members) + 1)]
        for place, index in enumerate(np.concatenate(passes)[:wanted]):
            drawn.append(((place + random.random()) / wanted, examples[index]))
    return [example for _, example in sorted(drawn, key=lambda pair: pair[0])]


def as_lessons(examples: Sequence[Example], source: DataSet, recipe: Recipe) -> list[Lesson]:
    counts = np.bincount([example.stars or 0 for example in examples], minlength=6)[1:] + 1
    shift = np.log(counts / counts.sum() / recipe.star_shares) if recipe.star_shares else np.zeros(5)
    star_shift = tuple(shift.tolist())
    return [Lesson(example, source, star_shift) for example in examples]
