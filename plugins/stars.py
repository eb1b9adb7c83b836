"""The `stars` analyzer: the rating that a review's text implies."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from reviewmill.contract import Analyzer, Finding, hookimpl
from reviewmill.inference.analyzer import HeadAnalyzer
from reviewmill.inference.ratings import STARS_OF
from reviewmill.inference.sentences import Span
from reviewmill.settings import Settings

if TYPE_CHECKING:
    from reviewmill.inference.encoder import EncodedText


class Stars(HeadAnalyzer):
    """One finding: the sentiment, with its chance as confidence, the expected stars, and the likeliest."""

    name = "stars"

    def find(self, text: "EncodedText", terms: Sequence[Span]) -> list[Finding]:
        chances = dict(enumerate(self.head.judge_text(text).tolist(), start=1))
        by_sentiment = {name: sum(chances[stars] for stars in STARS_OF[name]) for name in STARS_OF}

        # The sentiment is settled first, so that the stars can never contradict it.
        sentiment = max(by_sentiment, key=by_sentiment.__getitem__)
        likeliest = max(STARS_OF[sentiment], key=chances.__getitem__)
        expected = sum(stars * chance for stars, chance in chances.items())
        return [
            Finding(
                sentiment, round(expected, 4), round(by_sentiment[sentiment], 4), data={"stars": likeliest}
            )
        ]


@hookimpl
def register_analyzers(register: Callable[[Analyzer], None], settings: Settings) -> None:
    register(Stars(settings))
