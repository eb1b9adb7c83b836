"""A checkpoint's head, applied to many encoded texts at once. The engine computes, and this decodes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from reviewmill.inference.checkpoints import HeadCheckpoint
from reviewmill.inference.encoder import EncodedText, Encoder, load_encoder
from reviewmill.inference.engines.interface import Vectors
from reviewmill.inference.text.sentences import Span
from reviewmill.inference.text.statements import TaggedSpan, to_statements
from reviewmill.inference.text.tags import (
    BEGINS,
    INSIDE,
    OUTSIDE,
    REACH,
    JoinedTexts,
    strip_punctuation,
    to_ranges,
)
from reviewmill.inference.text.windows import Booleans, Floats, Integers, paired_window
from reviewmill.inference.theme_names import as_bytes
from reviewmill.settings.models import ModelSettings

OPINION_THRESHOLD = 0.5
"""The probability at which a word is tagged. It gave the best F1 on held-out data."""


class Phrase(NamedTuple):
    span: Span
    confidence: float


@dataclass(frozen=True)
class Tags:
    """A tagger's probabilities, with a row for each token of some texts."""

    probabilities: Floats
    joined: JoinedTexts

    def phrases(self, threshold: float) -> list[list[Phrase]]:
        """Those of each text."""
        [tagged] = (self.probabilities[:, OUTSIDE] < 1 - threshold).nonzero()
        tags = self.probabilities[tagged]
        goes_on = tags[:, INSIDE] > tags[:, BEGINS]

        found: list[list[Phrase]] = [[] for _ in self.joined.texts]
        for _, text, phrase in _phrases(tagged, goes_on, tags[:, OUTSIDE], self.joined):
            found[text].append(phrase)
        return found

    def statements(self) -> list[list[TaggedSpan]]:
        return to_statements(self.probabilities, self.joined)


class _Terms(NamedTuple):
    """The terms of some texts that have a token in them, text after text."""

    owners: list[int]
    spans: list[Span]
    places: Integers
    """A row for each: its range of tokens, then its window's, as the joined texts number them."""

    @classmethod
    def of(cls, joined: JoinedTexts, spans_by_text: Sequence[Sequence[Span]]) -> "_Terms":
        owners, spans = [], []
        edges: list[int] = []
        for owner, (tokens, own) in enumerate(zip(joined.tokens, spans_by_text, strict=True)):
            for span in dict.fromkeys(own):
                start, end = tokens.covering(span)
                if start < end:
                    owners.append(owner)
                    spans.append(span)
                    edges += (start, end, *tokens.window_of(start))
        return cls(owners, spans, np.array(edges, np.int64).reshape(-1, 4) + joined.firsts[owners, None])


class LoadedHead:
    """Each method takes one or more texts that have tokens. On a CPU, none can sway another's result."""

    def __init__(self, checkpoint: HeadCheckpoint, settings: ModelSettings) -> None:
        checkpoint.manifest.verify(checkpoint.folder)
        self._checkpoint = checkpoint
        self.term_threshold = checkpoint.manifest.term_threshold
        self.use(load_encoder(checkpoint.encoder_folder, settings))

    def use(self, encoder: Encoder) -> None:
        """Read this encoder's vectors from now on, and compute where it does."""
        self.encoder = encoder
        encoder.fields.update(("text", "title") if self._checkpoint.manifest.titles else ("text",))
        self._network = encoder.engine.load_head(self._checkpoint)

    def classify(self, groups: Iterable[Iterable[EncodedText]]) -> list[list[float]]:
        """The probabilities for each group of texts, read as one."""
        takes_pooled = self._network.takes_pooled
        rows = [[text.pooled if takes_pooled else text.vectors for text in group] for group in groups]
        probabilities: list[list[float]] = self._network.classify_groups(rows).tolist()
        return probabilities

    def tag(self, texts: Sequence[EncodedText]) -> Tags:
        return Tags(self._network.classify_rows([text.vectors for text in texts]), _joined(texts))

    def embed(self, spans: Sequence[Vectors]) -> list[bytes]:
        """The theme vector of each span, from its token vectors."""
        return [row.tobytes() for row in as_bytes(self._network.embed(spans))] if spans else []

    def classify_terms(
        self, texts: Sequence[EncodedText], spans: Sequence[Sequence[Span]]
    ) -> list[dict[Span, list[float]]]:
        """For each text, the probabilities of each of its spans. A span with no token in it is left out."""
        joined = _joined(texts)
        terms = _Terms.of(joined, spans)

        found: list[dict[Span, list[float]]] = [{} for _ in texts]
        if terms.spans:
            rows = self._classify_terms(texts, terms, joined).tolist()
            for owner, span, probabilities in zip(terms.owners, terms.spans, rows, strict=True):
                found[owner][span] = probabilities
        return found

    def tag_around_terms(
        self, texts: Sequence[EncodedText], spans: Sequence[Sequence[Span]]
    ) -> list[dict[Span, list[Phrase]]]:
        """For each text, its spans that have phrases near them. Words side by side are one phrase."""
        joined = _joined(texts)
        terms = _Terms.of(joined, spans)

        found: list[dict[Span, list[Phrase]]] = [{} for _ in texts]
        if terms.spans:
            outside = self._classify_terms(texts, terms, joined)[:, :, OUTSIDE]
            rows, columns = (outside < 1 - OPINION_THRESHOLD).nonzero()
            start, _, window_start, window_end = terms.places[rows].T
            tokens = start - REACH + columns
            kept = (window_start <= tokens) & (tokens < window_end)

            tagged = (rows * joined.count + tokens)[kept]
            goes_on = np.ones(len(tagged), np.bool_)
            for term, text, phrase in _phrases(tagged, goes_on, outside[rows, columns][kept], joined):
                found[text].setdefault(terms.spans[term], []).append(phrase)
        return found

    def _classify_terms(self, texts: Sequence[EncodedText], terms: _Terms, joined: JoinedTexts) -> Floats:
        if self.encoder.paired:
            ranges = (terms.places[:, :2] - joined.firsts[terms.owners, None]).tolist()
            pairs = [
                paired_window(self.encoder.tokenizer, texts[owner].tokens, (start, end))
                for owner, (start, end) in zip(terms.owners, ranges, strict=True)
            ]
            return self._network.classify_rows([self.encoder.pool(pairs)])

        outputs, done, firsts = [], 0, joined.firsts.tolist()
        for _, group in groupby(
            terms.owners, key=lambda owner: firsts[owner] // self._network.tokens_per_call
        ):
            owners = list(group)
            vectors = [text.vectors for text in texts[owners[0] : owners[-1] + 1]]
            places = terms.places[done : done + len(owners)] - firsts[owners[0]]
            outputs.append(self._network.classify_terms(vectors, places))
            done += len(owners)
        return np.concatenate(outputs)


def _joined(texts: Sequence[EncodedText]) -> JoinedTexts:
    return JoinedTexts([text.text for text in texts], [text.tokens for text in texts])


def _phrases(
    tagged: Integers, goes_on: Booleans, outside: Floats, joined: JoinedTexts
) -> list[tuple[int, int, Phrase]]:
    """Each phrase, after the numbers of its tagging and its text."""
    ranges = to_ranges(tagged, goes_on, joined)
    # A phrase is as sure as its least sure tagged token.
    doubts = np.maximum.reduceat(np.append(outside, 0), tagged.searchsorted(ranges.ravel()))[::2]
    taggings = ranges[:, 0] // joined.count

    texts, tokens = joined.texts, joined.tokens
    located = joined.locate(ranges - taggings[:, None] * joined.count)
    return [
        (tagging, text, Phrase(span, 1 - doubt))
        for tagging, (text, within), doubt in zip(taggings.tolist(), located, doubts.tolist(), strict=True)
        if (span := strip_punctuation(texts[text], tokens[text].in_text(within)))
    ]
