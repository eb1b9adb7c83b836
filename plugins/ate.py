"""The `ate` analyzer: the aspect terms of a review, which are the things that it talks about."""

from collections.abc import Callable, Sequence

from reviewmill.contract import Analyzer, Finding, hookimpl
from reviewmill.inference.analyzer import EncodedReview, HeadAnalyzer
from reviewmill.inference.text.sentences import Span, sentence_of
from reviewmill.plugins.aspect_names import aspect_name
from reviewmill.settings import Settings


class AspectTerms(HeadAnalyzer):
    """A finding for each term: its span, its normalised name as the label, and its sentence's span."""

    name = "ate"

    def find(self, encoded: EncodedReview) -> list[Finding]:
        text = encoded.text
        return [
            term_finding(text.text, term.span, text.tokens.sentences, round(term.confidence, 4))
            for term in self.head.tag_text(text)
            if any(map(str.isalpha, text.text[slice(*term.span)]))
        ]


def term_finding(
    text: str, span: Span, sentences: Sequence[Span], confidence: float | None = None
) -> Finding:
    data = {"sentence": list(sentence_of(span, sentences))}
    return Finding(aspect_name(text[slice(*span)]), confidence=confidence, span=span, data=data)


@hookimpl
def register_analyzers(register: Callable[[Analyzer], None], settings: Settings) -> None:
    register(AspectTerms(settings))
