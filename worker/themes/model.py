"""What themes ask of the `statements` analyzer. A plugin that replaces it need offer none of it."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING
from zlib import crc32

from reviewmill.pipeline import Pipeline

if TYPE_CHECKING:
    from reviewmill.inference.theme_names import ThemeNames

ANALYZER = "statements"


class ThemeModel:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._analyzer = pipeline.analyzers.get(ANALYZER)

    @cached_property
    def catalogue(self) -> "ThemeNames | None":
        read = getattr(self._analyzer, "theme_names", None)
        return read() if read else None

    @cached_property
    def space(self) -> int | None:
        """Models with the same space give vectors that can be compared. None if there is no analyzer."""
        if self._analyzer is None:
            return None
        return crc32((self.catalogue.space if self.catalogue else self._analyzer.version).encode())

    def embed(self, sentences: Sequence[str]) -> list[bytes]:
        """A vector for each sentence, or none at all if the analyzer cannot. This loads its model."""
        embed = getattr(self._analyzer, "embed", None)
        if not (embed and sentences):
            return []
        self._pipeline.setup([ANALYZER])
        return list(embed(sentences))
