"""A catalogue: what is true of each file of data, whichever recipe takes it."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from pydantic import BaseModel

_BRACES = re.compile(r"\{([^{}]+)\}")


class Catalogue(BaseModel, extra="forbid", frozen=True):
    files: dict[str, dict[str, Any]] = {}
    """For a pattern of paths, the settings of every set whose file or label file matches it."""
    test_sets: dict[str, list[str]] = {}
    """Lists of test files, each under a name that a recipe's `test_sets` may give in their place."""

    def described(self, entry: Mapping[str, Any]) -> dict[str, Any]:
        """A recipe's set with what is known of its files. Later patterns win, and the recipe over all."""
        paths = [str(entry.get(setting)) for setting in ("path", "labels")]
        known: dict[str, Any] = {}
        for patterns, settings in self.files.items():
            if any(fnmatchcase(path, pattern) for pattern in expanded(patterns) for path in paths):
                known |= settings
        return known | dict(entry)


def expanded(entry: Any) -> list[Any]:
    """A path or a set with `{de,fr}` stands for one with each name. The first braces also fill any `{}`."""
    paths = [entry.get("path"), entry.get("labels")] if isinstance(entry, dict) else [entry]
    if not (braces := _BRACES.search(" ".join(map(str, paths)))):
        return [entry]

    def filled(value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return {key: filled(each, name) for key, each in value.items()}
        return value.replace(braces[0], name).replace("{}", name) if isinstance(value, str) else value

    return [each for name in braces[1].split(",") for each in expanded(filled(entry, name.strip()))]
