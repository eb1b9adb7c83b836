"""The base of the analyzers that are a head on an encoder."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from reviewmill.contract import Analyzer, Batch, Field, Finding, Review, Skipped
from reviewmill.inference.checkpoints import find_head
from reviewmill.inference.text.sentences import Span
from reviewmill.settings.models import ModelSettings

if TYPE_CHECKING:
    from reviewmill.inference.encoder import EncodedText


@dataclass(frozen=True, slots=True)
class EncodedReview:
    review: Review
    fields: Mapping[Field, "EncodedText"]
    """Its text and, if it has one and the head reads them, its title."""
    terms: Sequence[Span]
    """The spans from `ate`, for an analyzer that needs them."""

    @property
    def text(self) -> "EncodedText":
        return self.fields["text"]


class HeadAnalyzer(Analyzer):
    """Its version is its checkpoint's digest. Nothing heavy is imported until it is set up."""

    uses = ("language",)

    def __init__(self, models: ModelSettings) -> None:
        self._models = models
        self._checkpoint = find_head(self.name, models.checkpoint)
        self.version = self._checkpoint.manifest.digest

    def setup(self) -> None:
        from reviewmill.inference.heads import LoadedHead

        self.head = LoadedHead(self._checkpoint, self._models)

    def read_ahead(self, batch: Batch) -> list[Future[Any]]:
        background = self.head.encoder.background
        if not background:
            return []
        return [background.submit(self._encode, batch, self._readable(batch))]

    def analyze(self, batch: Batch) -> Iterator[Sequence[Finding] | Skipped]:
        encoded = self._encode(batch, self._readable(batch))

        for index, language in enumerate(batch.found("language")):
            if index not in encoded:
                known = ", ".join(self._checkpoint.manifest.languages)
                yield Skipped(f"The review is in {language[0].label}, and the model knows {known}.")
            elif "text" not in encoded[index]:
                yield Skipped("The review has no characters that the model can read.")
            else:
                yield self.find(
                    EncodedReview(batch.reviews[index], encoded[index], self._terms(batch, index))
                )

    @abstractmethod
    def find(self, encoded: EncodedReview) -> Sequence[Finding]:
        """The findings in one review."""

    def _encode(self, batch: Batch, wanted: Sequence[int]) -> dict[int, dict[Field, "EncodedText"]]:
        """For each of those places in the batch, the fields that have any tokens."""
        places: dict[Field, Sequence[int]] = {"text": wanted}
        if self._checkpoint.manifest.titles:
            places["title"] = [index for index in wanted if batch.reviews[index].title]

        encoded: dict[int, dict[Field, EncodedText]] = {index: {} for index in wanted}
        for field, indexes in places.items():
            for index, text in zip(
                indexes, self.head.encoder.shared_pass(batch, indexes, field), strict=True
            ):
                if text.tokens.windows:
                    encoded[index][field] = text
        return encoded

    def _readable(self, batch: Batch) -> list[int]:
        known = self._checkpoint.manifest.languages
        languages = [found[0].label if found else None for found in batch.found("language")]
        return [n for n, language in enumerate(languages) if not known or language in (None, *known)]

    def _terms(self, batch: Batch, index: int) -> list[Span]:
        return [term.span for term in batch.found("ate")[index] if term.span] if "ate" in self.needs else []
