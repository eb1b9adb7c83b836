"""The `statements` analyzer: the problems, requests and praise in a review's title and text."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from reviewmill.contract import STATEMENT_KINDS, Analyzer, Field, Finding, hookimpl
from reviewmill.inference.analyzer import EncodedReview, HeadAnalyzer
from reviewmill.inference.checkpoints import THEME_NAMES
from reviewmill.inference.text.sentences import overlaps
from reviewmill.plugins.pros_and_cons import (
    COLUMN_ODDS,
    is_denial,
    listed_sentences,
    sentiment_of_column,
    terse_items,
)
from reviewmill.settings import Settings

if TYPE_CHECKING:
    from reviewmill.inference.text.statements import TaggedSpan
    from reviewmill.inference.theme_names import ThemeNames

FIELDS: tuple[Field, ...] = ("title", "text")
KINDS_OF_COLUMN: dict[str | None, tuple[str, ...]] = {
    "negative": ("problem", "request"),
    "positive": ("praise",),
}


class Statements(HeadAnalyzer):
    """A finding for each statement, in reading order: its kind, its span, and the vector of its theme."""

    name = "statements"

    def find(self, encoded: EncodedReview) -> list[Finding]:
        tagged = {field: self.head.tag_statements(text) for field, text in encoded.fields.items()}
        if encoded.review.pros or encoded.review.cons:
            tagged["text"] = _with_columns(tagged["text"], encoded)

        found = [(field, statement) for field in FIELDS for statement in tagged.get(field, ())]
        vectors = self.head.embed(
            [encoded.fields[field].vectors[slice(*each.tokens)] for field, each in found]
        )
        return [
            Finding(
                each.kind, confidence=round(each.confidence, 4), span=each.span, field=field, vector=vector
            )
            for (field, each), vector in zip(found, vectors, strict=True)
        ]

    def embed(self, sentences: Sequence[str]) -> list[bytes]:
        """The vector of each sentence, taken whole as one statement. The analyzer must be set up."""
        return self.head.embed([text.vectors for text in self.head.encoder.encode(sentences)])

    def theme_names(self) -> "ThemeNames":
        """Names to choose from for new themes. No model is loaded."""
        from reviewmill.inference.theme_names import ThemeNames

        return ThemeNames.read(self._checkpoint.folder / THEME_NAMES)


def _with_columns(tagged: Sequence["TaggedSpan"], encoded: EncodedReview) -> list["TaggedSpan"]:
    """The text's statements, once its columns of likes and dislikes have had their say."""
    from reviewmill.inference.text.statements import TaggedSpan, worded_span

    review, tokens = encoded.review, encoded.text.tokens
    items = terse_items(review, tokens.sentences)
    tagged = [
        each for each in tagged if not (overlaps(each.span, items) or is_denial(review.text, each.span))
    ]

    # A column that states nothing as it stands is taken whole.
    stated = {sentiment_of_column(review, span) for span in (*items, *(each.span for each in tagged))}
    items += [
        each
        for each in listed_sentences(review, tokens.sentences)
        if sentiment_of_column(review, each) not in stated
    ]
    listed = [
        TaggedSpan(span, within, dict.fromkeys(STATEMENT_KINDS, 1.0), confidence=1.0)
        for item in items
        if (span := worded_span(review.text, item)) and (within := tokens.covering(span))[0] < within[1]
    ]

    statements = []
    for each in sorted([*tagged, *listed], key=lambda each: each.span):
        favoured = KINDS_OF_COLUMN.get(sentiment_of_column(review, each.span), ())
        odds = {kind: share * (COLUMN_ODDS if kind in favoured else 1) for kind, share in each.kinds.items()}
        statements.append(replace(each, kinds=odds))
    return statements


@hookimpl
def register_analyzers(register: Callable[[Analyzer], None], settings: Settings) -> None:
    register(Statements(settings))
