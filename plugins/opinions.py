"""The `opinions` analyzer: the words that carry the verdict on each term, as "too high" for "prices"."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from reviewmill.columns import PHRASE_SEPARATOR
from reviewmill.contract import Analyzer, Finding, hookimpl
from reviewmill.inference.analyzer import EncodedReview, HeadAnalyzer
from reviewmill.inference.text.sentences import Span
from reviewmill.settings import Settings

if TYPE_CHECKING:
    from reviewmill.inference.heads import LoadedHead, Phrase


class Opinions(HeadAnalyzer):
    """A finding for each term that has opinion words: the term's span, the words, and their own spans."""

    name = "opinions"
    needs = ("ate",)

    def find(self, head: "LoadedHead", reviews: Sequence[EncodedReview]) -> Iterable[list[Finding]]:
        texts = [each.text for each in reviews]
        for text, terms in zip(
            texts, head.tag_around_terms(texts, [each.terms for each in reviews]), strict=True
        ):
            yield [_opinion(text.text, term, phrases) for term, phrases in terms.items()]


def _opinion(text: str, term: Span, phrases: Sequence["Phrase"]) -> Finding:
    spans = [list(phrase.span) for phrase in phrases]
    words = PHRASE_SEPARATOR.join([text[start:end] for start, end in spans])
    confidence = round(min([phrase.confidence for phrase in phrases]), 4)
    return Finding(words, confidence=confidence, span=term, data={"spans": spans})


@hookimpl
def register_analyzers(register: Callable[[Analyzer], None], settings: Settings) -> None:
    register(Opinions(settings))
