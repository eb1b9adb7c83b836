"""What an unfinished run keeps on disk, so that the same command can take it up again."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch

from reviewmill.errors import ReviewmillError
from reviewmill.trainer.data.sampling import Sample
from reviewmill.trainer.loop.progress import Progress
from reviewmill.trainer.model.joint import JointModel

log = logging.getLogger(__name__)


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
