"""The `polarity` analyzer: what a review thinks of each of its aspect terms."""

from collections.abc import Callable

from reviewmill.contract import SENTIMENTS, Analyzer, Finding, hookimpl
from reviewmill.inference.analyzer import EncodedReview, HeadAnalyzer
from reviewmill.inference.text.sentences import overlaps
from reviewmill.plugins.pros_and_cons import COLUMN_ODDS, sentiment_of_column, terse_items
from reviewmill.settings import Settings


class Polarity(HeadAnalyzer):
    """A finding for each term. Its value is the probability of positive less that of negative."""

    name = "polarity"
    needs = ("ate",)

    def find(self, encoded: EncodedReview) -> list[Finding]:
        review, findings = encoded.review, []
        terse = terse_items(review, encoded.text.tokens.sentences) if review.pros or review.cons else []
        for term, probabilities in encoded.head.classify_terms(encoded.text, encoded.terms):
            if column := sentiment_of_column(review, term):
                probabilities = _in_column(probabilities, column, is_terse=overlaps(term, terse))

            negative, _, positive = probabilities
            polarity = SENTIMENTS[probabilities.index(max(probabilities))]
            findings.append(
                Finding(polarity, round(positive - negative, 4), round(max(probabilities), 4), term)
            )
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
