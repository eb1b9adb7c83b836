"""A checkpoint's head, applied to encoded text. It sees one review a call, so no other can sway it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from reviewmill.inference.checkpoints import EMBEDDER, GRAPH, HeadCheckpoint
from reviewmill.inference.encoder import EncodedText, load_encoder
from reviewmill.inference.engines.onnx import open_session
from reviewmill.inference.text.sentences import Span
from reviewmill.inference.text.statements import TaggedSpan, to_statements
from reviewmill.inference.text.tags import BEGINS, INSIDE, OUTSIDE, REACH, strip_punctuation, to_ranges
from reviewmill.inference.text.windows import Floats
from reviewmill.inference.theme_names import as_bytes
from reviewmill.settings.models import ModelSettings

# The probabilities at which a word is tagged. They gave the best F1 on held-out data.
TERM_THRESHOLD = 0.35
OPINION_THRESHOLD = 0.5

Tagged = dict[int, tuple[float, bool]]
"""For each tagged token, its probability, and whether it goes on with the phrase before it."""


class Phrase(NamedTuple):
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
        rows = [text.pooled if self._takes_pooled else text.vectors for text in texts]
        joined = np.concatenate(rows) if len(rows) > 1 else rows[0]
        return self._run({"summaries" if self._takes_pooled else "vectors": joined})

    def classify_terms(self, text: EncodedText, spans: Sequence[Span]) -> Iterator[tuple[Span, list[float]]]:
        """Each span, with the head's probabilities for it. A span with no token in it is left out."""
        if terms := _with_tokens(text, spans):
            probabilities = self._run(self._term_inputs(text, list(terms.values())))
            yield from zip(terms, probabilities.tolist(), strict=True)

    def tag_text(self, text: EncodedText, threshold: float = TERM_THRESHOLD) -> list[Phrase]:
        probabilities = self.classify_text(text)
        [rows] = (probabilities[:, OUTSIDE] < 1 - threshold).nonzero()
        tagged = {
            row: (1 - tags[OUTSIDE], tags[INSIDE] > tags[BEGINS])
            for row, tags in zip(rows.tolist(), probabilities[rows].tolist(), strict=True)
        }
        return _phrases(tagged, text)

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
        """Each span, with the phrases near it that the head tags. Words side by side are one phrase."""
        if not (terms := _with_tokens(text, spans)):
            return

        ranges = list(terms.values())
        outside = self._run(self._term_inputs(text, ranges))[:, :, OUTSIDE]
        rows, columns = found = (outside < 1 - OPINION_THRESHOLD).nonzero()

        tagged: list[Tagged] = [{} for _ in terms]
        for row, column, probability in zip(
            rows.tolist(), columns.tolist(), outside[found].tolist(), strict=True
        ):
            start, end = text.tokens.window_of(ranges[row][0])
            if start <= (token := ranges[row][0] - REACH + column) < end:
                tagged[row][token] = 1 - probability, True
        yield from ((span, _phrases(own, text)) for span, own in zip(terms, tagged, strict=True) if own)

    def _term_inputs(self, text: EncodedText, terms: Sequence[Span]) -> dict[str, Any]:
        if self.encoder.paired:
            return {"summaries": self.encoder.pool_pairs(text.tokens, terms)}
        places = np.array([(*term, *text.tokens.window_of(term[0])) for term in terms], dtype=np.int64)
        return {"vectors": text.vectors, "places": places}

    def _run(self, inputs: dict[str, Any]) -> Floats:
        probabilities: Floats = self._session.run(None, inputs)[0]
        return probabilities


def _with_tokens(text: EncodedText, spans: Sequence[Span]) -> dict[Span, Span]:
    """The range of tokens of each span that has any."""
    return {span: tokens for span in spans if (tokens := text.tokens.covering(span))[0] < tokens[1]}


def _phrases(tagged: Tagged, text: EncodedText) -> list[Phrase]:
    """A phrase is as sure as its least sure tagged token."""
    return [
        Phrase(span, min([tagged[token][0] for token in range(*tokens) if token in tagged]))
        for tokens in to_ranges([(token, is_inside) for token, (_, is_inside) in tagged.items()], text.tokens)
        if (span := strip_punctuation(text.text, text.tokens.in_text(tokens)))
    ]
