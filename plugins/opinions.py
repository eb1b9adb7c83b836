"""The `opinions` analyzer: the words that carry the verdict on each term, as "too high" for "prices"."""

from collections.abc import Callable

from reviewmill.columns import PHRASE_SEPARATOR
from reviewmill.contract import Analyzer, Finding, hookimpl
from reviewmill.inference.analyzer import EncodedReview, HeadAnalyzer
from reviewmill.settings import Settings


class Opinions(HeadAnalyzer):
    """A finding for each term that has opinion words: the term's span, the words, and their own spans."""

    name = "opinions"
    needs = ("ate",)

    def find(self, encoded: EncodedReview) -> list[Finding]:
        text = encoded.text
        findings = []
        for term, phrases in encoded.head.tag_around_terms(text, encoded.terms):
            if phrases:
                words = PHRASE_SEPARATOR.join(text.text[slice(*phrase.span)] for phrase in phrases)
                confidence = round(min(phrase.confidence for phrase in phrases), 4)
                spans = [list(phrase.span) for phrase in phrases]
                findings.append(Finding(words, confidence=confidence, span=term, data={"spans": spans}))
        return findings


@hookimpl
def register_analyzers(register: Callable[[Analyzer], None], settings: Settings) -> None:
    register(Opinions(settings))
