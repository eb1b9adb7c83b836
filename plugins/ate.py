"""The `ate` analyzer: the aspect terms of a review, which are the things that it talks about."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from reviewmill.contract import Analyzer, Finding, hookimpl
from reviewmill.inference.analyzer import EncodedReview, HeadAnalyzer
from reviewmill.inference.text.sentences import Span, overlaps, sentence_of
from reviewmill.plugins.aspect_names import aspect_name
from reviewmill.plugins.grammar import grammar_of
from reviewmill.plugins.pros_and_cons import terse_items
from reviewmill.settings import Settings

if TYPE_CHECKING:
    from reviewmill.inference.heads import LoadedHead, Phrase

LISTED_THRESHOLD = 0.005


class AspectTerms(HeadAnalyzer):
    """A finding for each term: its span, its normalised name as the label, and its sentence's span."""

    name = "ate"

    def find(self, head: "LoadedHead", reviews: Sequence[EncodedReview]) -> Iterable[list[Finding]]:
        tags = head.tag([each.text for each in reviews])
        terms = tags.phrases(head.term_threshold)
        if any(each.review.pros or each.review.cons for each in reviews):
            terms = list(map(_with_listed_terms, reviews, terms, tags.phrases(LISTED_THRESHOLD)))

        for encoded, own in zip(reviews, terms, strict=True):
            text, sentences = encoded.text.text, encoded.text.tokens.sentences
            yield [
                term_finding(text, span, sentences, encoded.language, round(confidence, 4))
                for span, confidence in own
                if any(map(str.isalpha, text[span[0] : span[1]]))
            ]


def _with_listed_terms(
    encoded: EncodedReview, terms: list["Phrase"], faint: list["Phrase"]
) -> list["Phrase"]:
    """A noun alone under "disliked" has no verdict to give it away, so a faint sign is enough."""
    items = terse_items(encoded.review, encoded.text.tokens.sentences, encoded.language)
    determiners = grammar_of(encoded.language).determiners
    found = [term.span for term in terms]
    listed = [each for each in faint if overlaps(each.span, items) and not overlaps(each.span, found)]
    return sorted(
        terms + [each for each in listed if encoded.text.text[slice(*each.span)].lower() not in determiners]
    )


def term_finding(
    text: str, span: Span, sentences: Sequence[Span], language: str | None, confidence: float | None = None
) -> Finding:
    data = {"sentence": list(sentence_of(span, sentences))}
    return Finding(aspect_name(text[slice(*span)], language), confidence=confidence, span=span, data=data)


@hookimpl
def register_analyzers(register: Callable[[Analyzer], None], settings: Settings) -> None:
    register(AspectTerms(settings))
