"""A checkpoint's head, applied to encoded text. It sees one review a call, so no other can sway it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from reviewmill.inference.checkpoints import GRAPH, HeadCheckpoint
from reviewmill.inference.encoder import EncodedText, load_encoder
from reviewmill.inference.sentences import Span, trimmed
from reviewmill.inference.sessions import open_session
from reviewmill.inference.tags import OUTSIDE, REACH, to_ranges
from reviewmill.inference.windows import Floats
from reviewmill.settings.models import ModelSettings


@dataclass(frozen=True, slots=True)
class JudgedTerm:
    span: Span
    tokens: Span
    chances: Floats


@dataclass(frozen=True, slots=True)
class Phrase:
    span: Span
    confidence: float


class LoadedHead:
    def __init__(self, checkpoint: HeadCheckpoint, settings: ModelSettings) -> None:
        checkpoint.manifest.verify(checkpoint.folder)
        self.encoder = load_encoder(checkpoint.encoder_folder, settings)
        self._session = open_session(checkpoint.folder / GRAPH)

    def judge_text(self, text: EncodedText) -> Floats:
        chances: Floats = self._session.run(None, {"vectors": text.vectors})[0]
        return chances

    def judge_terms(self, text: EncodedText, spans: Sequence[Span]) -> Iterator[JudgedTerm]:
        """The head's verdict on each span, within its window. A span with no token in it gets none."""
        terms = [(span, tokens) for span in spans if (tokens := text.tokens.covering(span))[0] < tokens[1]]

        for (start, end), group in groupby(terms, key=lambda term: text.tokens.window_of(term[1][0])):
            in_window = list(group)
            places = np.array([(*tokens, start, end) for _, tokens in in_window], dtype=np.int64) - start
            chances = self._session.run(None, {"vectors": text.vectors[start:end], "places": places})[0]
            for (span, tokens), verdict in zip(in_window, chances, strict=True):
                yield JudgedTerm(span, tokens, verdict)

    def tag_text(self, text: EncodedText) -> list[Phrase]:
        return _phrases(self.judge_text(text), text, first=0)

    def tag_around_terms(
        self, text: EncodedText, spans: Sequence[Span]
    ) -> Iterator[tuple[Span, list[Phrase]]]:
        """Each span, with the phrases near it that the head tags."""
        for term in self.judge_terms(text, spans):
            start, end = text.tokens.window_of(term.tokens[0])
            reach = term.tokens[0] - REACH
            first = max(start, reach)
            yield term.span, _phrases(term.chances[first - reach : end - reach], text, first)


def _phrases(chances: Floats, text: EncodedText, first: int) -> list[Phrase]:
    """A phrase is as sure as its least sure token. A token of spaces, as RoBERTa makes, is no phrase."""
    outside = chances[:, OUTSIDE].tolist()
    return [
        Phrase(span, 1 - max(outside[start - first : end - first]))
        for start, end in to_ranges(chances, text.tokens, first)
        if (span := trimmed(text.text, text.tokens.in_text((start, end))))
    ]
