"""The `polarity` analyzer: what a review thinks of each of its aspect terms."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from reviewmill.contract import SENTIMENTS, Analyzer, Finding, hookimpl
from reviewmill.inference.analyzer import EncodedReview, HeadAnalyzer
from reviewmill.inference.text.sentences import Span, overlaps
from reviewmill.plugins.pros_and_cons import COLUMN_ODDS, sentiment_of_column, terse_items
from reviewmill.settings import Settings

if TYPE_CHECKING:
    from reviewmill.inference.heads import LoadedHead


class Polarity(HeadAnalyzer):
    """A finding for each term. Its value is the probability of positive less that of negative."""

    name = "polarity"
    needs = ("ate",)

    def find(self, head: "LoadedHead", reviews: Sequence[EncodedReview]) -> Iterable[list[Finding]]:
        terms = head.classify_terms([each.text for each in reviews], [each.terms for each in reviews])
        return map(_findings, reviews, terms)


def _findings(encoded: EncodedReview, terms: Mapping[Span, list[float]]) -> list[Finding]:
    review, findings = encoded.review, []
    has_columns = review.pros or review.cons
    terse = terse_items(review, encoded.text.tokens.sentences, encoded.language) if has_columns else []
    for term, probabilities in terms.items():
        if has_columns and (column := sentiment_of_column(review, term)):
            probabilities = _in_column(probabilities, column, is_terse=overlaps(term, terse))

        negative, _, positive = probabilities
        highest = max(probabilities)
        polarity = SENTIMENTS[probabilities.index(highest)]
        findings.append(Finding(polarity, round(positive - negative, 4), round(highest, 4), term))
    return findings


def _in_column(probabilities: list[float], column: str, *, is_terse: bool) -> list[float]:
    if is_terse:
        return [float(name == column) for name in SENTIMENTS]

    odds = [
        each * (COLUMN_ODDS if name == column else 1)
        for name, each in zip(SENTIMENTS, probabilities, strict=True)
    ]
    return [each / sum(odds) for each in odds]


@hookimpl
def register_analyzers(register: Callable[[Analyzer], None], settings: Settings) -> None:
    register(Polarity(settings))
