"""The user's cache, which holds what is slow to unpack or convert. Anything in it is safe to delete."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

T = TypeVar("T")


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "reviewmill"


def cached(name: str, make: Callable[[], T], save: Callable[[T, Path], None], load: Callable[[Path], T]) -> T:
    """What `make` gives, kept in a folder of that name. With no home to write to, it is made each time."""
    with suppress(Exception):  # Whatever is wrong with the files, the remedy is the same.
        return load(cache_folder() / name)

    value = make()
    with suppress(OSError, RuntimeError):
        (folder := cache_folder() / name).mkdir(parents=True, exist_ok=True)
        # Each file appears whole, so processes may do this at the same time.
        with TemporaryDirectory(dir=folder) as unfinished:
            save(value, Path(unfinished))
            for file in list(Path(unfinished).iterdir()):
                file.replace(folder / file.name)
    return value
