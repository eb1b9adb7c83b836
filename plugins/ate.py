"""The `ate` analyzer: the aspect terms of a review, which are the things that it talks about."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from reviewmill.contract import Analyzer, Finding, hookimpl
from reviewmill.inference.analyzer import EncodedReview, HeadAnalyzer
from reviewmill.inference.text.sentences import Span, overlaps, sentence_of
from reviewmill.plugins.aspect_names import DETERMINERS, aspect_name
from reviewmill.plugins.pros_and_cons import terse_items
from reviewmill.settings import Settings

if TYPE_CHECKING:
    from reviewmill.inference.heads import Phrase

LISTED_THRESHOLD = 0.005


class AspectTerms(HeadAnalyzer):
    """A finding for each term: its span, its normalised name as the label, and its sentence's span."""

    name = "ate"

    def find(self, encoded: EncodedReview) -> list[Finding]:
        text = encoded.text
        terms = encoded.head.tag_text(text)
        if encoded.review.pros or encoded.review.cons:
            terms = self._with_listed_terms(terms, encoded)

        return [
            term_finding(text.text, term.span, text.tokens.sentences, round(term.confidence, 4))
            for term in terms
            if any(map(str.isalpha, text.text[slice(*term.span)]))
        ]

    def _with_listed_terms(self, terms: list["Phrase"], encoded: EncodedReview) -> list["Phrase"]:
        """A noun alone under "disliked" has no verdict to give it away, so a faint sign is enough."""
        items = terse_items(encoded.review, encoded.text.tokens.sentences)
        found = [term.span for term in terms]
        faint = [
            each
            for each in encoded.head.tag_text(encoded.text, LISTED_THRESHOLD)
            if encoded.text.text[slice(*each.span)].lower() not in DETERMINERS
        ]
        return sorted(
            terms + [each for each in faint if overlaps(each.span, items) and not overlaps(each.span, found)]
        )


def term_finding(
    text: str, span: Span, sentences: Sequence[Span], confidence: float | None = None
) -> Finding:
    data = {"sentence": list(sentence_of(span, sentences))}
    return Finding(aspect_name(text[slice(*span)]), confidence=confidence, span=span, data=data)


@hookimpl
def register_analyzers(register: Callable[[Analyzer], None], settings: Settings) -> None:
    register(AspectTerms(settings))
