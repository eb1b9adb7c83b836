"""A run's data: what is held out, what is drawn for training, and in which order."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DumpSettings
from reviewmill.trainer.examples import Example
from reviewmill.trainer.labelled import read_examples
from reviewmill.trainer.recipe import DataSet, Recipe, Task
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

    @property
    def name(self) -> str:
        return "/".join(self.source.path.parts[-2:])

    def epochs(self, recipe: Recipe) -> float:
        return recipe.epochs if self.source.epochs is None else self.source.epochs

    def teaching(self, tasks: Collection[Task]) -> list[Example]:
        """The training examples that have labels for any of the tasks."""
        wanted = [task for task in tasks if task in self.source.tasks]
        return [example for example in self.train if any(map(example.has_labels_for, wanted))]


@dataclass(frozen=True, slots=True)
class Lesson:
    """An example, with what the losses must know about the file that it came from."""

    example: Example
    source: DataSet
    star_shift: tuple[float, ...]
    """Added to the star logits in training, so that the file's own shares of ratings are not learnt."""


def read_parts(
    recipe: Recipe, data: Sequence[Path], tests: Sequence[Path] = (), reading: DumpSettings | None = None
) -> list[Part]:
    """Read the files given and, from a folder, the recipe's own sets."""
    sources: list[DataSet] = []
    test_files = list(tests)
    for path in data:
        if recipe.sets and path.is_dir():
            sources += [source.model_copy(update={"path": path / source.path}) for source in recipe.sets]
            test_files += [path / name for name in recipe.test_sets]
        else:
            sources.append(DataSet(path=path))

    in_tests = {example.fingerprint for path in test_files for example in read_examples(path, reading)}
    return [_split(source, read_examples(source.path, reading), recipe, in_tests) for source in sources]


def _split(source: DataSet, examples: Sequence[Example], recipe: Recipe, in_tests: set[int]) -> Part:
    train, dev, leaked = [], [], 0
    for example in examples:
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


def plan_lessons(parts: Sequence[Part], tasks: Collection[Task], recipe: Recipe) -> list[Lesson]:
    """Every lesson of the run, in order. Each file's passes are spread evenly from start to end."""
    random = np.random.default_rng(recipe.seed)
    lessons: list[Lesson] = []
    times: list[float] = []
    for part in parts:
        examples = part.teaching(tasks)
        drawn = draw(examples, round(part.epochs(recipe) * len(examples)), recipe.star_balance, random)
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
