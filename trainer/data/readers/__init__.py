"""Reading labelled data, whatever its format."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal

from reviewmill.dumps import DumpFile
from reviewmill.dumps.unpacking import files_at
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DumpSettings
from reviewmill.trainer.data.examples import Example
from reviewmill.trainer.data.readers import label_files, spans, sst, tables, tokens

Split = Literal["train", "dev", "test"]


def read_examples(
    path: Path, settings: DumpSettings | None = None, label_column: str | None = None
) -> list[Example]:
    """A file's examples or, from a folder that has a test split, those of that split alone."""
    splits = read_splits(path, settings, label_column)
    return splits["test"] or splits["train"] + splits["dev"]


def read_splits(
    path: Path, settings: DumpSettings | None = None, label_column: str | None = None
) -> dict[Split, list[Example]]:
    """Among several files, the names say which are for testing and which are held out. One file is whole."""
    groups = list(_read(path, settings or DumpSettings(), label_column))

    splits: dict[Split, list[Example]] = defaultdict(list)
    for name, examples in groups:
        splits[_split_named(name.removeprefix(str(path))) if len(groups) > 1 else "train"] += examples
    return splits


def read_with_labels(path: Path, label_file: Path) -> list[Example]:
    """The reviews of a file of JSON lines that one of the project's label files has labels for."""
    return [
        each for file in files_at(path, None) for each in label_files.read_labelled_reviews(file, label_file)
    ]


def _read(
    path: Path, settings: DumpSettings, label_column: str | None
) -> Iterator[tuple[str, Iterable[Example]]]:
    is_original_sst = path.name == sst.SENTENCES
    files = list(files_at(path.parent if is_original_sst else path, settings.encoding))
    readers = [_reader(file) for file in files]

    if any(Path(file.name).name == sst.SENTENCES for file in files):
        yield from sst.read_original(files).items()
    elif not any(readers):
        yield from tables.read_tables(path, settings, label_column)
    elif all(readers):
        yield from ((file.name, read(file)) for read, file in zip(readers, files, strict=True) if read)
    else:
        raise ReviewmillError(f"{path} holds files of different kinds. Give each with its own --data.")


def _reader(file: DumpFile) -> Callable[[DumpFile], Iterator[Example]] | None:
    """None for a file that is read as a dump."""
    if file.suffix == ".xml":
        return spans.read_xml
    if spans.has_spans(file):
        return spans.read_spans
    if tokens.has_tokens(file):
        return tokens.read_tokens
    return sst.read_trees if sst.has_trees(file) else None


def _split_named(name: str) -> Split:
    words = set(re.findall(r"[a-z]+", name.lower()))
    return "test" if "test" in words else "dev" if words & {"dev", "val", "valid", "validation"} else "train"
