"""What a run learns from, in order: every pass over every file, with any varied copies."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, islice, zip_longest

import numpy as np

from reviewmill.errors import ReviewmillError
from reviewmill.trainer.data.corpus import Part
from reviewmill.trainer.data.examples import Example
from reviewmill.trainer.recipe import USUAL_EPOCHS, Augmentation, DataSet, Recipe

SMALL_STEP, SMALLEST_STEP = 200, 50
"""In tokens. Passes are added before a step shrinks below the first."""
MOST_EPOCHS = 40


@dataclass(frozen=True, slots=True)
class Sample:
    """An example, with what the losses must know about the file that it came from."""

    example: Example
    source: DataSet
    star_shift: tuple[float, ...]
    """Added to the star logits in training, so that the file's own shares of ratings are not learnt."""
    varied: bool = False
    """Whether its words are to be changed before it is read."""


def plan_samples(parts: Sequence[Part], tasks: Collection[str], recipe: Recipe) -> list[Sample]:
    """Every sample of the run, in order. Each file's passes are spread evenly from start to end."""
    random = np.random.default_rng(recipe.seed)
    samples: list[Sample] = []
    times: list[float] = []
    for part in parts:
        examples = part.labelled_for(tasks)
        drawn = draw(examples, round(part.epochs(recipe) * len(examples)), recipe.star_balance, random)
        samples += as_samples(drawn, part.source, recipe)
        times += ((np.arange(len(drawn)) + random.random(len(drawn))) / max(len(drawn), 1)).tolist()

    if not samples:
        raise ReviewmillError("No labelled text is left to train on. Give more data, or more epochs.")

    copies = _copies(samples, recipe.augmentation, random)
    samples += copies
    times += random.random(len(copies)).tolist()
    return [samples[index] for index in np.argsort(times)]


def with_enough_steps(recipe: Recipe, lengths: Iterable[int]) -> Recipe:
    """`lengths` holds the tokens of each planned sample. A few texts would otherwise be a step or two."""
    tokens = 0
    for tokens in accumulate(lengths):
        if recipe.batch or tokens >= recipe.least_steps * recipe.step_tokens:
            return recipe

    passes = recipe.epochs or USUAL_EPOCHS
    wanted = passes * recipe.least_steps * SMALL_STEP / tokens
    epochs = recipe.epochs or min(max(wanted, passes), MOST_EPOCHS)
    step_tokens = max(round(tokens * epochs / passes / recipe.least_steps), SMALLEST_STEP)
    return recipe.model_copy(update={"step_tokens": min(step_tokens, recipe.step_tokens), "epochs": epochs})


def held_out_samples(
    parts: Sequence[Part], tasks: Collection[str], recipe: Recipe, most: int
) -> list[Sample]:
    """Up to `most` held-out examples that have labels for the tasks, from each file in turn."""
    by_part = [
        as_samples(replace(part, train=part.dev).labelled_for(tasks), part.source, recipe) for part in parts
    ]
    for samples in by_part:
        samples.sort(key=lambda sample: sample.example.fingerprint)  # A file may be sorted by its labels.
    return list(islice(filter(None, chain.from_iterable(zip_longest(*by_part))), most))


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


def as_samples(examples: Sequence[Example], source: DataSet, recipe: Recipe) -> list[Sample]:
    counts = np.bincount([example.stars or 0 for example in examples], minlength=6)[1:] + 1
    shares = source.star_shares or recipe.star_shares
    shift = np.log(counts / counts.sum() / shares) if shares else np.zeros(5)
    star_shift = tuple(shift.tolist())
    return [Sample(example, source, star_shift) for example in examples]


def _copies(samples: Sequence[Sample], wanted: Augmentation, random: np.random.Generator) -> list[Sample]:
    if not wanted.copies:
        return []

    aimed = list(samples)
    if wanted.classes == "rare":
        sizes = Counter(chain.from_iterable(_classes(sample.example) for sample in samples))
        rare = {name for name, size in sizes.items() if size < sizes.total() / len(sizes)}
        aimed = [sample for sample in samples if rare & _classes(sample.example)]
    elif wanted.classes != "all":
        named = set[int | str | None](wanted.classes)
        aimed = [each for each in samples if named & {each.example.sentiment, *_classes(each.example)}]

    chosen = np.resize(random.permutation(len(aimed)), round(wanted.copies * len(aimed)))
    return [replace(aimed[index], varied=True) for index in chosen]


def _classes(example: Example) -> set[int | str]:
    """Its stars or its label, or else the polarities of its terms."""
    whole = example.stars or example.label
    return {whole} if whole else {aspect.sentiment for aspect in example.aspects or () if aspect.sentiment}
