"""The `stars` analyzer: the rating that a review's text implies."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from reviewmill.contract import Analyzer, Finding, hookimpl
from reviewmill.inference.analyzer import EncodedReview, HeadAnalyzer
from reviewmill.inference.ratings import SENTIMENT_OF, STARS_OF, class_ratings
from reviewmill.settings import Settings

if TYPE_CHECKING:
    from reviewmill.inference.heads import LoadedHead


class Stars(HeadAnalyzer):
    """One finding: the sentiment, its probability as confidence, and the expected and likeliest stars."""

    name = "stars"

    def find(self, head: "LoadedHead", reviews: Sequence[EncodedReview]) -> Iterable[list[Finding]]:
        return ([_verdict(row)] for row in head.classify(each.fields.values() for each in reviews))


def _verdict(by_class: Sequence[float]) -> Finding:
    probabilities, expected = dict.fromkeys(SENTIMENT_OF, 0.0), 0.0
    for rating, probability in zip(class_ratings(len(by_class)), by_class, strict=True):
        probabilities[round(rating)] += probability
        expected += min(max(rating, 1), 5) * probability
    by_sentiment = {name: sum(probabilities[stars] for stars in STARS_OF[name]) for name in STARS_OF}

    # The sentiment is settled first, so that the stars can never contradict it.
    sentiment = max(by_sentiment, key=by_sentiment.__getitem__)
    if len(by_class) == len(STARS_OF):  # A model of three classes has only its uncertainty to grade by.
        likeliest = min(STARS_OF[sentiment], key=lambda stars: abs(stars - expected))
    else:
        likeliest = max(STARS_OF[sentiment], key=probabilities.__getitem__)
    return Finding(
        sentiment, round(expected, 4), round(by_sentiment[sentiment], 4), data={"stars": likeliest}
    )


@hookimpl
def register_analyzers(register: Callable[[Analyzer], None], settings: Settings) -> None:
    if settings.stars_model and "stars" not in settings.disable:
        from reviewmill.inference.hub import hub_checkpoint

        # It goes first, so that a --checkpoint with a stars head still replaces it.
        checkpoints = [hub_checkpoint(settings.stars_model), *settings.checkpoint]
        settings = settings.model_copy(update={"checkpoint": checkpoints})
    register(Stars(settings))
