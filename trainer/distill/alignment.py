"""Statements carried over to a translation, by aligning its tokens (Jalili Sabet et al. 2020, SimAlign)."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from reviewmill.contract import Finding
from reviewmill.inference.engines.torch.packing import mixed_precision
from reviewmill.inference.text.sentences import Span
from reviewmill.inference.text.tags import strip_punctuation
from reviewmill.inference.text.windows import Floats, Tokens
from reviewmill.pipeline import Pipeline
from reviewmill.trainer.data.examples import Example, Statement, respace
from reviewmill.trainer.data.readers import read_examples
from reviewmill.trainer.evaluation.predictions import predict
from reviewmill.trainer.model.backbone import load_backbone
from reviewmill.trainer.recipe import Recipe

ENCODER = Recipe(backbone="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", layers=8)
TEMPERATURE = 0.03
TEXTS_PER_CALL = 64

Encoded = tuple[Tokens, Tensor]


class Aligner:
    def __init__(self, teacher: Pipeline) -> None:
        self._teacher = teacher
        self._backbone = load_backbone(ENCODER)
        self._originals: dict[Path, dict[str | None, Example]] = {}
        self._found: dict[str, Sequence[Finding]] = {}
        self._encoded: dict[str, Encoded] = {}

    def carry_over(self, translations: Sequence[Example], originals: Path) -> list[Example]:
        """Those translations in which all of their original's statements, if it has any, find a place."""
        if originals not in self._originals:
            self._originals[originals] = {each.pair: respace(each) for each in read_examples(originals)}
        by_pair = self._originals[originals]
        pairs = {each.text: by_pair[each.pair].text for each in translations if each.pair in by_pair}

        new = sorted(set(pairs.values()) - self._found.keys())
        predictions = predict(self._teacher, [Example(text) for text in new])
        self._found |= {text: each["statements"] for text, each in zip(new, predictions, strict=True)}
        self._encoded |= self._encode([text for text in new if self._found[text]])
        encoded = self._encode([text for text, original in pairs.items() if self._found[original]])

        placed = []
        for text, original in pairs.items():
            found = self._found[original]
            spans = _aligned(found, self._encoded[original], encoded[text], text) if found else []
            if spans is not None:
                statements = (
                    Statement("text", span, each.label or "", vector=each.vector)
                    for span, each in zip(spans, found, strict=True)
                )
                placed.append(Example(text, statements=tuple(statements)))
        return placed

    @torch.no_grad()
    def _encode(self, texts: Sequence[str]) -> dict[str, Encoded]:
        """The first window of each text. Taking its mean away takes most of the language with it."""
        network, tokenizer = self._backbone.network, self._backbone.tokenizer
        encoded, by_length = {}, sorted(texts, key=len)
        for start in range(0, len(texts), TEXTS_PER_CALL):
            tokenized = {text: tokenizer.tokenize(text) for text in by_length[start : start + TEXTS_PER_CALL]}
            with mixed_precision(network.device):
                outputs = network.encode([tokenizer.inputs(tokens)[0] for tokens in tokenized.values()])
            for (text, tokens), output in zip(tokenized.items(), outputs, strict=True):
                encoded[text] = tokens, normalize(output[tokenizer.content].float() - output.mean(0), dim=1)
        return encoded


def _aligned(
    found: Sequence[Finding], original: Encoded, translation: Encoded, text: str
) -> list[Span] | None:
    """Each finding's span in the translation, or None if any is lost or two overlap."""
    tokens = translation[0]
    shares = (translation[1] @ original[1].T / TEMPERATURE).softmax(1).numpy()

    spans = []
    for finding in found:
        start, end = best_range(shares[:, slice(*original[0].covering(finding.span or (0, 0)))].sum(1) - 0.5)
        while not tokens.starts_word[start]:
            start -= 1
        if not (
            span := end and strip_punctuation(text, tokens.in_text((start, tokens.end_of_word(end - 1))))
        ):
            return None
        spans.append(span)
    return spans if all(left[1] <= right[0] for left, right in pairwise(sorted(spans))) else None


def best_range(gains: Floats) -> Span:
    """The range with the largest sum, which is (0, 0) if no gain is above 0."""
    sums = np.concatenate([[0], gains.cumsum()])
    end = int((sums - np.minimum.accumulate(sums)).argmax())
    return int(sums[: end + 1].argmin()), end
