"""What an analyzer is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, Literal, Protocol, TypeVar

import pluggy

hookimpl = pluggy.HookimplMarker("reviewmill")

T = TypeVar("T")

SENTIMENTS = ("negative", "neutral", "positive")
STATEMENT_KINDS = ("problem", "request", "praise")

Field = Literal["text", "title"]


@dataclass(frozen=True, slots=True)
class Review:
    """A review as analyzers see it. Its rating is left out, so that no prediction can lean on it."""

    text: str
    review_id: str = ""
    source: str = "default"
    title: str | None = None
    product_id: str | None = None
    reviewed_at: datetime | None = None
    pros: tuple[int, int] | None = None
    cons: tuple[int, int] | None = None
    """The spans of `text` that came from a dump's columns of likes and of dislikes, if it has such."""

    def field(self, name: Field) -> str:
        return self.text if name == "text" else self.title or ""


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that an analyzer found. `span` is half-open, in code points of the review's `field`."""

    label: str | None = None
    value: float | None = None
    confidence: float | None = None
    span: tuple[int, int] | None = None
    data: Any = None
    field: Field = "text"
    vector: bytes | None = None
    """What a statement is about, as signed bytes. Those that point the same way share a theme."""


@dataclass(frozen=True, slots=True)
class Skipped:
    """Stands in place of the findings for a review that an analyzer will not judge."""

    reason: str


class Batch(Protocol):
    """The reviews that an analyzer is asked about, with what other analyzers made of them."""

    @property
    def reviews(self) -> Sequence[Review]: ...

    def found(self, analyzer: str) -> Sequence[Sequence[Finding]]:
        """The findings of an analyzer named in `needs` or `uses`, as one list per review."""

    def shared(self, key: Hashable, compute: Callable[[Sequence[Review]], Sequence[T]]) -> Sequence[T]:
        """One value per review, computed once for all the analyzers that ask with the same key."""


def languages_in(batch: Batch) -> list[str | None]:
    """Each review's language, or None where that is not clear, for an analyzer that uses `language`."""
    return [found[0].label if found else None for found in batch.found("language")]


class Analyzer(ABC):
    """Finds something in reviews. Stored results are redone when `version` changes."""

    name: str
    version: str

    versions: Mapping[str, str] = {}
    """Its version for the reviews in each of these languages, where that is another than `version`."""

    needs: Sequence[str] = ()
    """Analyzers that run first. A review that one of them skips or fails is skipped or failed here too."""

    uses: Sequence[str] = ()
    """Like `needs`, but these may be switched off; `batch.found` then gives empty lists."""

    Settings: ClassVar[type[Any] | None] = None
    """A pydantic model of the `[analyzers.NAME]` table. Stored results are redone when a value changes."""

    settings: Any
    """An instance of `Settings`, put here before `setup` is called."""

    def setup(self) -> None:  # noqa: B027
        """Load whatever is slow to load. Called once per process, before the first batch."""

    @abstractmethod
    def analyze(self, batch: Batch) -> Iterable[Iterable[Finding] | Skipped]:
        """Give one list of findings for each of `batch.reviews`, in order."""
