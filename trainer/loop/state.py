"""What an unfinished run keeps on disk, so that the same command can take it up again."""

import hashlib
import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from reviewmill.errors import ReviewmillError
from reviewmill.trainer.data.sampling import Sample
from reviewmill.trainer.loop.progress import Progress
from reviewmill.trainer.model.joint import JointModel

log = logging.getLogger(__name__)

UNFINISHED = "unfinished"
"""The folder in which a run keeps what it needs to resume. It goes when the checkpoint is complete."""


@contextmanager
def claimed(out: Path) -> Iterator[Path]:
    """The folder for the run's state, which no other run may use meanwhile."""
    unfinished, is_new = out / UNFINISHED, not out.exists()
    if out.exists() and not unfinished.exists() and (out.is_file() or any(out.iterdir())):
        raise ReviewmillError(f"{out} is not empty. Give --out a new folder, or delete that one.")

    try:
        unfinished.mkdir(parents=True, exist_ok=True)
        lock = FileLock(unfinished / "lock", blocking=False).acquire()
    except Timeout:
        raise ReviewmillError(f"Another run is writing {out}. Wait for it, or give another --out.") from None
    except OSError as error:
        raise ReviewmillError(f"{out} cannot be written: {error.strerror}. Give another --out.") from error

    try:
        with lock:
            yield unfinished
    finally:
        # A run that saved nothing must not leave a sign that lets a later one write over the folder.
        if all(path.name == "lock" for path in unfinished.rglob("*") if path.is_file()):
            shutil.rmtree(unfinished)
            if is_new and not any(out.iterdir()):
                out.rmdir()


class State:
    def __init__(
        self, folder: Path, model: JointModel, optimizer: torch.optim.Optimizer, samples: Sequence[Sample]
    ) -> None:
        self._latest, self._best = folder / "state.pt", folder / "best.pt"
        self._model, self._optimizer = model, optimizer

        # All this must be the same for a saved state to belong to the run. Its limits may change.
        settings = model.recipe.model_dump_json(exclude={"max_steps", "max_minutes"})
        run = hashlib.sha256(f"{list(model.heads)} {len(samples)} {settings}".encode())
        for example in {id(sample.example): sample.example for sample in samples}.values():
            run.update(repr((example, example.label, example.exact_stars)).encode())
        self._run = run.hexdigest()

    def save(self, progress: Progress) -> None:
        state = {
            "run": self._run,
            "model": self._model.state_dict(),
            "optimizer": self._optimizer.state_dict(),
            "random": torch.get_rng_state(),
            "progress": progress.model_dump(),
        }
        _write(state, self._latest)

    def restore(self) -> Progress:
        if not self._latest.exists():
            return Progress()

        state = torch.load(self._latest, map_location="cpu", weights_only=True)
        if state["run"] != self._run:
            raise ReviewmillError(
                f"{self._latest.parent} holds an unfinished run with other data or settings. "
                "Repeat that run's command to finish it, or delete the folder to start afresh."
            )
        self._model.load_state_dict(state["model"])
        self._optimizer.load_state_dict(state["optimizer"])
        torch.set_rng_state(state["random"])
        log.info(f"Resuming after step {state['progress']['steps']:,}.")
        return Progress(**state["progress"])

    def save_best(self, progress: Progress) -> None:
        _write(self._model.state_dict(), self._best)
        self.save(progress)  # Or a resumed run would take these weights for those of an earlier check.

    def restore_best(self) -> None:
        self._model.load_state_dict(torch.load(self._best, map_location="cpu", weights_only=True))


def _write(state: object, file: Path) -> None:
    with replacing(file) as unfinished:
        torch.save(state, unfinished)


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """The path to write to. It takes the file's place when the block ends."""
    file.parent.mkdir(parents=True, exist_ok=True)
    unfinished = file.with_suffix(".part")
    yield unfinished
    unfinished.replace(file)
