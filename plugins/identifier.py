"""py3langid's model, unpacked once into the user's cache and mapped from there.

Unpacking it takes a third of a second and 100 MB, in every process that meets one review in doubt.
"""

from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from reviewmill.cache import cached

_TABLES = ("nb_ptc", "nb_pc", "nb_classes", "tk_nextmove", "tk_output", "tk_row")

Tables = dict[str, NDArray[Any]]


@cache
def load_identifier() -> Any:
    """It gives probabilities, and knows the languages that have a code of two letters."""
    tables = cached(f"py3langid-{version('py3langid')}", _unpacked, _save, _mapped)

    # These are read an item at a time, which is slow in an array.
    plain = {name: tables[name].data for name in _TABLES if name.startswith("tk_")}
    return LanguageIdentifier(
        **tables | plain | {"nb_classes": tables["nb_classes"].tolist()}, norm_probs=True
    )


def _unpacked() -> Tables:
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages([code for code in identifier.labels if len(code) == 2])
    return {name: np.ascontiguousarray(getattr(identifier, name)) for name in _TABLES}


def _save(tables: Tables, folder: Path) -> None:
    for name, table in tables.items():
        np.save(folder / f"{name}.npy", table)


def _mapped(folder: Path) -> Tables:
    return {name: np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in _TABLES}
