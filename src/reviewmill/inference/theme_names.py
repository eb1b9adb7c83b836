"""The theme names that a `statements` head learnt from, each as a vector in the space of its statements."""

from dataclasses import dataclass, fields
from hashlib import sha256
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from reviewmill.inference.text.windows import Floats

Bytes = NDArray[np.int8]


@dataclass(frozen=True)
class ThemeNames:
    names: NDArray[np.str_]
    is_praise: NDArray[np.bool_]
    uses: NDArray[np.int64]
    """How many training statements had each name."""
    vectors: Bytes
    centre: Floats
    basis: Floats
    """A sentence embedding less `centre`, times this, is in the space. Further training keeps both."""

    @property
    def space(self) -> str:
        """Vectors from heads of the same space can be compared."""
        return sha256(self.basis.tobytes()).hexdigest()[:16]

    @classmethod
    def read(cls, file: Path) -> Self:
        with np.load(file) as arrays:
            return cls(**arrays)

    def write(self, file: Path) -> None:
        np.savez_compressed(file, **{field.name: getattr(self, field.name) for field in fields(self)})


def as_bytes(vectors: Floats) -> Bytes:
    """Each row scaled to fill a signed byte. Only its direction is kept."""
    peaks = np.abs(vectors).max(axis=1, keepdims=True).clip(min=1e-9)
    return np.asarray(np.rint(vectors * (127 / peaks)), dtype=np.int8)
