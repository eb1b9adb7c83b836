"""Which texts a checkpoint learnt from, kept as fingerprints, so that testing it on them is caught."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from reviewmill.trainer.data.examples import Example

SEEN = "seen.npy"


def write_fingerprints(examples: Iterable[Example], earlier: Path | None, checkpoint: Path) -> None:
    """`earlier` is the checkpoint that this one was trained further from."""
    fingerprints = {example.fingerprint for example in examples} | read_fingerprints(
        [earlier] if earlier else []
    )
    np.save(checkpoint / SEEN, np.array(sorted(fingerprints), dtype=np.uint32))


def read_fingerprints(checkpoints: Iterable[Path]) -> set[int]:
    files = [checkpoint / SEEN for checkpoint in checkpoints]
    return {fingerprint for file in files if file.is_file() for fingerprint in np.load(file).tolist()}
