"""The base of the analyzers that are a head on an encoder."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from reviewmill.contract import Analyzer, Batch, Finding, Skipped
from reviewmill.inference.checkpoints import find_head
from reviewmill.inference.text.sentences import Span
from reviewmill.settings.models import ModelSettings

if TYPE_CHECKING:
    from reviewmill.inference.encoder import EncodedText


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
        encoder = self.head.encoder
        if not encoder.background:
            return []
        return [encoder.background.submit(encoder.shared_pass, batch, self._readable(batch))]

    def analyze(self, batch: Batch) -> Iterator[Sequence[Finding] | Skipped]:
        readable = self._readable(batch)
        encoded = dict(zip(readable, self.head.encoder.shared_pass(batch, readable), strict=True))

        for index, language in enumerate(batch.found("language")):
            if index not in encoded:
                known = ", ".join(self._checkpoint.manifest.languages)
                yield Skipped(f"The review is in {language[0].label}, and the model knows {known}.")
            elif not encoded[index].tokens.windows:
                yield Skipped("The review has no characters that the model can read.")
            else:
                yield self.find(encoded[index], self._terms(batch, index))

    @abstractmethod
    def find(self, text: "EncodedText", terms: Sequence[Span]) -> Sequence[Finding]:
        """The findings in one review. `terms` holds the spans from `ate`, for an analyzer that needs them."""

    def _readable(self, batch: Batch) -> list[int]:
        known = self._checkpoint.manifest.languages
        languages = [found[0].label if found else None for found in batch.found("language")]
        return [n for n, language in enumerate(languages) if not known or language in (None, *known)]

    def _terms(self, batch: Batch, index: int) -> list[Span]:
        return [term.span for term in batch.found("ate")[index] if term.span] if "ate" in self.needs else []
