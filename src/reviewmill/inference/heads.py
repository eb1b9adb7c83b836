"""A checkpoint's head, applied to encoded text. It sees one review a call, so no other can sway it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from reviewmill.inference.checkpoints import EMBEDDER, GRAPH, HeadCheckpoint
from reviewmill.inference.encoder import EncodedText, load_encoder
from reviewmill.inference.engines.onnx import open_session
from reviewmill.inference.text.sentences import Span
from reviewmill.inference.text.statements import TaggedSpan, to_statements
from reviewmill.inference.text.tags import BEGINS, OUTSIDE, REACH, strip_punctuation, to_ranges
from reviewmill.inference.text.windows import Floats
from reviewmill.inference.theme_names import as_bytes
from reviewmill.settings.models import ModelSettings

# The probabilities at which a word is tagged. They gave the best F1 on held-out data.
TERM_THRESHOLD = 0.35
OPINION_THRESHOLD = 0.5


@dataclass(frozen=True, slots=True)
class ClassifiedTerm:
    span: Span
    tokens: Span
    probabilities: Floats


@dataclass(frozen=True, slots=True)
class Phrase:
    span: Span
    confidence: float


class LoadedHead:
    def __init__(self, checkpoint: HeadCheckpoint, settings: ModelSettings) -> None:
        checkpoint.manifest.verify(checkpoint.folder)
        self.encoder = load_encoder(checkpoint.encoder_folder, settings)
        self._session = open_session(checkpoint.folder / GRAPH)
        embedder = checkpoint.folder / EMBEDDER
        self._embedder = open_session(embedder) if embedder.is_file() else None
        self._takes_pooled = self._session.get_inputs()[0].name == "summaries"

    def classify_text(self, *texts: EncodedText) -> Floats:
        """The head's probabilities for these texts, read as one."""
        name = "summaries" if self._takes_pooled else "vectors"
        rows = [text.pooled if self._takes_pooled else text.vectors for text in texts]
        probabilities: Floats = self._session.run(
            None, {name: np.concatenate(rows) if texts[1:] else rows[0]}
        )[0]
        return probabilities

    def classify_terms(self, text: EncodedText, spans: Sequence[Span]) -> Iterator[ClassifiedTerm]:
        """The head's probabilities for each span, within its window. A span with no token in it gets none."""
        terms = [(span, tokens) for span in spans if (tokens := text.tokens.covering(span))[0] < tokens[1]]

        for window, group in groupby(terms, key=lambda term: text.tokens.window_of(term[1][0])):
            in_window = list(group)
            inputs = self._term_inputs(text, [tokens for _, tokens in in_window], window)
            probabilities = self._session.run(None, inputs)[0]
            for (span, tokens), row in zip(in_window, probabilities, strict=True):
                yield ClassifiedTerm(span, tokens, row)

    def _term_inputs(self, text: EncodedText, terms: Sequence[Span], window: Span) -> dict[str, Any]:
        if self.encoder.paired:
            return {"summaries": self.encoder.pool_pairs(text.tokens, terms)}
        places = np.array([(*term, *window) for term in terms], dtype=np.int64) - window[0]
        return {"vectors": text.vectors[slice(*window)], "places": places}

    def tag_text(self, text: EncodedText) -> list[Phrase]:
        return _phrases(self.classify_text(text), text, 0, TERM_THRESHOLD)

    def tag_statements(self, text: EncodedText) -> list[TaggedSpan]:
        return to_statements(self.classify_text(text), text.tokens, text.text)

    def embed(self, spans: Sequence[Floats]) -> list[bytes]:
        """The theme vector of each span, from its token vectors."""
        if not (spans and self._embedder):
            return []
        means = np.stack([vectors.sum(0) / max(len(vectors), 1) for vectors in spans])
        return [row.tobytes() for row in as_bytes(self._embedder.run(None, {"means": means})[0])]

    def tag_around_terms(
        self, text: EncodedText, spans: Sequence[Span]
    ) -> Iterator[tuple[Span, list[Phrase]]]:
        """Each span, with the phrases near it that the head tags."""
        for term in self.classify_terms(text, spans):
            start, end = text.tokens.window_of(term.tokens[0])
            reach = term.tokens[0] - REACH
            first = max(start, reach)
            nearby = term.probabilities[first - reach : end - reach].copy()
            nearby[:, BEGINS] = 0  # Opinion words side by side are one phrase, as in "too high".
            yield term.span, _phrases(nearby, text, first, OPINION_THRESHOLD)


def _phrases(probabilities: Floats, text: EncodedText, first: int, threshold: float) -> list[Phrase]:
    """A phrase is as sure as its least sure token."""
    outside = probabilities[:, OUTSIDE].tolist()
    return [
        Phrase(span, 1 - max(outside[start - first : end - first]))
        for start, end in to_ranges(probabilities, text.tokens, first, threshold)
        if (span := strip_punctuation(text.text, text.tokens.in_text((start, end))))
    ]
