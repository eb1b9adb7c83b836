"""What a command that queues batches needs of whoever scores them: this machine, or Celery workers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Self

from reviewmill.errors import ReviewmillError
from reviewmill.pipeline import load_pipeline
from reviewmill.settings import Settings
from reviewmill.worker.store import batches
from reviewmill.worker.store.batches import BatchCounts
from reviewmill.worker.store.database import Database

POLL_SECONDS = 0.25


class Dispatcher(ABC):
    def __init__(self, settings: Settings) -> None:
        self.pipeline = load_pipeline(settings)
        self.database = Database(settings.db)
        self.load_ids: frozenset[int] = frozenset()
        if not self.pipeline.versions:
            raise ReviewmillError(
                "Every analyzer is switched off. Take one out of --disable, or add a --plugin."
            )

    def __enter__(self) -> Self:
        self.database.reach()
        return self

    def __exit__(self, *exception: object) -> None:
        self.database.close()

    def begin(self) -> None:
        """Called before each load. Until then nothing is written, so a refused dump leaves no database."""
        self.database.with_retries(self.database.prepare)

    def dispatch(self, load_id: int, batch_ids: Sequence[int]) -> None:
        """Have these batches scored, and the rest of their load."""
        self.load_ids |= {load_id}

    @abstractmethod
    def finish(self, on_progress: Callable[[BatchCounts], object]) -> BatchCounts:
        """Called once everything is queued."""

    def count_reviews(self) -> BatchCounts:
        return self.database.read(batches.count_reviews, self.load_ids)
