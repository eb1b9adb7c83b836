"""The base of the analyzers that are a head on an encoder."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, NamedTuple

from reviewmill.contract import Analyzer, Batch, Field, Finding, Review, Skipped, languages_in
from reviewmill.inference.checkpoints import HeadCheckpoint, find_heads
from reviewmill.inference.routes import Routes
from reviewmill.inference.text.sentences import Span
from reviewmill.settings.models import ModelSettings

if TYPE_CHECKING:
    from reviewmill.inference.encoder import EncodedText, Encoder
    from reviewmill.inference.heads import LoadedHead


class EncodedReview(NamedTuple):
    review: Review
    language: str | None
    fields: Mapping[Field, "EncodedText"]
    """Its text and, if it has one and the head reads them, its title."""
    terms: Sequence[Span]
    """The spans from `ate`, for an analyzer that needs them."""

    @property
    def text(self) -> "EncodedText":
        return self.fields["text"]


class HeadAnalyzer(Analyzer):
    """Its version in a language is that head's digest. Nothing heavy is imported until it is set up."""

    uses = ("language",)

    revision = 1
    """Raise it when a change to the code, such as to decoding, alters what the same head finds."""

    def __init__(self, models: ModelSettings) -> None:
        self._models = models
        self._loaded: dict[HeadCheckpoint, LoadedHead] = {}
        self.routes = Routes.over(self.usable(find_heads(self.name, models.checkpoint)))
        self.version = self._version_of(self.routes.usual)
        self.versions = {code: self._version_of(head) for code, head in self.routes.by_language.items()}

    def usable(self, heads: Sequence[HeadCheckpoint]) -> Sequence[HeadCheckpoint]:
        """Those of its heads that can work side by side."""
        return heads

    def setup(self) -> None:
        """A bundled head for other languages waits for a review that needs it."""
        self.head = self.load(self.routes.usual)
        self.slice_characters = self.head.encoder.engine.characters_per_pass
        for checkpoint in self.routes.by_language.values():
            if checkpoint.folder.parent in self._models.checkpoint:
                self.load(checkpoint)

    def load(self, checkpoint: HeadCheckpoint) -> "LoadedHead":
        if checkpoint not in self._loaded:
            from reviewmill.inference.heads import LoadedHead

            self._loaded[checkpoint] = LoadedHead(checkpoint, self._models)
        return self._loaded[checkpoint]

    def read_ahead(self, batch: Batch) -> list[Future[Any]]:
        """Titles are read too if any head wants them, as only the first analyzer is asked to read ahead."""
        return [
            encoder.background.submit(_encode, batch, wanted, encoder, titles="title" in encoder.fields)
            for checkpoint, wanted in self._routed(batch).items()
            if (encoder := self.load(checkpoint).encoder).background
        ]

    def analyze(self, batch: Batch) -> list[Sequence[Finding] | Skipped]:
        languages = languages_in(batch)
        found: dict[int, Sequence[Finding] | Skipped] = {}
        for checkpoint, wanted in self._routed(batch).items():
            head = self.load(checkpoint)
            encoded = _encode(batch, wanted, head.encoder, titles=checkpoint.manifest.titles)
            readable = {
                index: EncodedReview(
                    batch.reviews[index], languages[index], fields, self._terms(batch, index)
                )
                for index, fields in encoded.items()
                if "text" in fields
            }
            found |= dict.fromkeys(wanted, Skipped("The review has no characters that the model can read."))
            if readable:
                found.update(zip(readable, self.find(head, list(readable.values())), strict=True))

        return [
            found[index]
            if index in found
            else Skipped(f"The review is in {language}, which the model does not know.")
            for index, language in enumerate(languages)
        ]

    @abstractmethod
    def find(self, head: "LoadedHead", reviews: Sequence[EncodedReview]) -> Iterable[Sequence[Finding]]:
        """The findings in each of one or more reviews, with the head for their languages."""

    def _routed(self, batch: Batch) -> dict[HeadCheckpoint, list[int]]:
        """The places in the batch that each head reads."""
        routed: dict[HeadCheckpoint, list[int]] = {}
        for index, language in enumerate(languages_in(batch)):
            if checkpoint := self.routes.head_for(language):
                routed.setdefault(checkpoint, []).append(index)
        return routed

    def _version_of(self, checkpoint: HeadCheckpoint) -> str:
        return f"{checkpoint.manifest.digest}.{self.revision}"

    def _terms(self, batch: Batch, index: int) -> list[Span]:
        return [term.span for term in batch.found("ate")[index] if term.span] if "ate" in self.needs else []


def _encode(
    batch: Batch, wanted: Sequence[int], encoder: "Encoder", *, titles: bool
) -> dict[int, dict[Field, "EncodedText"]]:
    """For each of those places in the batch, the fields that have any tokens."""
    places: dict[Field, Sequence[int]] = {"text": wanted}
    if titles:
        places["title"] = [index for index in wanted if batch.reviews[index].title]

    encoded: dict[int, dict[Field, EncodedText]] = {index: {} for index in wanted}
    for field, indexes in places.items():
        for index, text in zip(indexes, encoder.shared_pass(batch, indexes, field), strict=True):
            if text.tokens.windows:
                encoded[index][field] = text
    return encoded
