"""The `polarity` analyzer: what a review thinks of each of its aspect terms."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from reviewmill.contract import SENTIMENTS, Analyzer, Finding, hookimpl
from reviewmill.inference.analyzer import HeadAnalyzer
from reviewmill.inference.text.sentences import Span
from reviewmill.settings import Settings

if TYPE_CHECKING:
    from reviewmill.inference.encoder import EncodedText


class Polarity(HeadAnalyzer):
    """A finding for each term. Its value is the probability of positive less that of negative."""

    name = "polarity"
    needs = ("ate",)

    def find(self, text: "EncodedText", terms: Sequence[Span]) -> list[Finding]:
        findings = []
        for term in self.head.classify_terms(text, terms):
            negative, _, positive = probabilities = term.probabilities.tolist()
            polarity = SENTIMENTS[probabilities.index(max(probabilities))]
            findings.append(
                Finding(polarity, round(positive - negative, 4), round(max(probabilities), 4), term.span)
            )
        return findings


@hookimpl
def register_analyzers(register: Callable[[Analyzer], None], settings: Settings) -> None:
    register(Polarity(settings))
