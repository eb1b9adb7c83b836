"""A Hugging Face text-classification model as a checkpoint, made once and then kept in the user's cache."""

import hashlib
import shutil
from pathlib import Path

from reviewmill.cache import cache_folder
from reviewmill.errors import needing_extra


def hub_checkpoint(name: str) -> Path:
    """Only the first call for a model needs the network, and torch."""
    cache = cache_folder()
    checkpoint = cache / f"{Path(name).name}-{_identity(name)}"
    if checkpoint.is_dir():
        return checkpoint

    from filelock import FileLock

    with needing_extra("gpu", f"Converting {name}"):
        from reviewmill.inference.engines.torch.classifiers import convert

    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "converting.lock"):
        if not checkpoint.is_dir():
            unfinished = cache / "unfinished"
            shutil.rmtree(unfinished, ignore_errors=True)
            convert(name, unfinished)
            unfinished.rename(checkpoint)
    return checkpoint


def _identity(name: str) -> str:
    """A model in a folder is converted again when any of its files changes."""
    files = sorted(Path(name).resolve().glob("*"))
    described = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr(described or name).encode()).hexdigest()[:12]
