"""A run's data: what is learnt from, what is held out, and what a test file rules out."""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from reviewmill.settings.dumps import DumpSettings
from reviewmill.trainer.data.examples import Example, respace
from reviewmill.trainer.data.readers import Split, read_examples, read_splits, read_with_labels
from reviewmill.trainer.recipe import USUAL_EPOCHS, DataSet, Recipe
from reviewmill.trainer.tasks import TASKS

log = logging.getLogger(__name__)

DATABASE = Path("the database")
OWN_LABELS = "the file's own"


@dataclass(frozen=True)
class Sources:
    """Where a run's examples come from."""

    data: Sequence[Path] = ()
    dev: Sequence[Path] = ()
    tests: Sequence[Path] = ()
    stored: Sequence[Example] = ()
    """The database's rated reviews."""
    dump_settings: DumpSettings = field(default_factory=DumpSettings)
    label_column: str | None = None


@dataclass(frozen=True)
class Part:
    """The examples of one file."""

    source: DataSet
    train: list[Example]
    dev: list[Example]
    leaked: int = 0
    """How many texts were left out because a test or dev file has them too."""
    labels: str = OWN_LABELS

    @property
    def name(self) -> str:
        return "/".join((self.source.labels or self.source.path).parts[-2:])

    @property
    def is_partial(self) -> bool:
        """Whether its labelled spans may not be all, as in a sheet of corrections."""
        return any(example.denied is not None for example in self.train)

    def epochs(self, recipe: Recipe) -> float:
        return (recipe.epochs or USUAL_EPOCHS) if self.source.epochs is None else self.source.epochs

    def labelled_for(self, tasks: Collection[str]) -> list[Example]:
        """The training examples that have labels for any of the tasks."""
        wanted = [TASKS[name] for name in tasks if name in self.source.tasks]
        return [example for example in self.train if any(task.is_labelled(example) for task in wanted)]


def read_parts(recipe: Recipe, sources: Sources) -> list[Part]:
    """Read the files given and, from a folder, the recipe's own sets."""
    options = sources.dump_settings, sources.label_column
    sets, test_files = _expand(recipe, sources)

    @cache
    def splits_of(path: Path, labels: Path | None) -> dict[Split, list[Example]]:
        return {"train": read_with_labels(path, labels)} if labels else read_splits(path, *options)

    files = [(each, splits_of(each.path, each.labels)) for each in sets]
    files += [(DataSet(path=path), {"dev": read_examples(path, *options)}) for path in sources.dev]
    for source, splits in files:
        if for_testing := len(splits.get("test", ())):
            log.info(f"{for_testing:,} texts of {source.path} are named as test data, and are not learnt.")
    if sources.stored:
        files.append((DataSet(path=DATABASE), {"train": list(sources.stored)}))

    def texts_of(split: Split) -> set[int]:
        return {example.fingerprint for _, splits in files for example in splits.get(split, ())}

    in_tests = {example.fingerprint for path in test_files for example in read_examples(path, *options)}
    in_dev = texts_of("dev")
    rules = _Rules(recipe, in_tests | texts_of("test") | in_dev, dev_share=0 if in_dev else recipe.dev_share)

    parts = [part for source, splits in files for part in rules.split(source, splits)]
    if leaked := sum(part.leaked for part in parts):
        log.warning(f"Left out {leaked:,} training texts that the test or dev data has too.")
    return parts


def _expand(recipe: Recipe, sources: Sources) -> tuple[list[DataSet], list[Path]]:
    sets: list[DataSet] = []
    test_files = list(sources.tests)
    for path in sources.data:
        if recipe.sets and path.is_dir():
            sets += [_placed(each, Path() if each.local else path) for each in recipe.sets]
            test_files += [path / name for name in recipe.test_sets]
        else:
            sets.append(DataSet(path=path))
    return sets, test_files


def _placed(source: DataSet, folder: Path) -> DataSet:
    originals = source.translation_of and folder / source.translation_of
    return source.model_copy(update={"path": folder / source.path, "translation_of": originals})


@dataclass(frozen=True)
class _Rules:
    recipe: Recipe
    ruled_out: set[int]
    dev_share: float

    def split(self, source: DataSet, splits: dict[Split, list[Example]]) -> Iterator[Part]:
        train, dev, leaked = [], list(splits.get("dev", ())), 0
        for example in splits.get("train", ()):
            if source.pretokenised:
                example = respace(example)

            # Splitting by the text holds a sentence out of every file that has it.
            fingerprint = example.fingerprint
            if fingerprint in self.ruled_out:
                leaked += 1
            elif fingerprint % 1000 < self.dev_share * 1000:
                dev.append(example)
            elif len(example.text) <= (self.recipe.longest_text or len(example.text)):
                train.append(example)
        yield Part(source, train, dev, leaked, "model-labelled" if source.model_labelled else OWN_LABELS)

        if self.recipe.phrase_epochs and (phrases := self._phrases(train, dev)):
            passes = source.model_copy(update={"epochs": self.recipe.phrase_epochs})
            yield Part(passes, phrases, dev=[], labels="its training sentences' phrases")

    def _phrases(self, train: Iterable[Example], dev: Iterable[Example]) -> list[Example]:
        ruled_out = self.ruled_out | {example.fingerprint for example in dev}
        distinct = {phrase.text: phrase for example in train for phrase in example.phrases}
        return [respace(phrase) for phrase in distinct.values() if phrase.fingerprint not in ruled_out]
