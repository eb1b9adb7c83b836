"""The `statements` analyzer: the problems, requests and praise in a review's title and text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from reviewmill.contract import STATEMENT_KINDS, Analyzer, Field, Finding, hookimpl
from reviewmill.inference.analyzer import EncodedReview, HeadAnalyzer
from reviewmill.inference.checkpoints import THEME_NAMES, HeadCheckpoint
from reviewmill.inference.text.sentences import overlaps
from reviewmill.plugins.language import identify
from reviewmill.plugins.pros_and_cons import (
    COLUMN_ODDS,
    is_denial,
    listed_sentences,
    sentiment_of_column,
    terse_items,
)
from reviewmill.settings import Settings

if TYPE_CHECKING:
    from reviewmill.inference.heads import LoadedHead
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

    def find(self, head: "LoadedHead", reviews: Sequence[EncodedReview]) -> Iterable[list[Finding]]:
        tagged = iter(head.tag([text for each in reviews for text in each.fields.values()]).statements())
        found = [_in_reading_order(each, tagged) for each in reviews]

        spans = [
            encoded.fields[field].vectors[slice(*each.tokens)]
            for encoded, own in zip(reviews, found, strict=True)
            for field, each in own
        ]
        vectors = iter(head.embed(spans))
        for own in found:
            yield [
                Finding(
                    each.kind, None, round(each.confidence, 4), each.span, field=field, vector=next(vectors)
                )
                for field, each in own
            ]

    def usable(self, heads: Sequence[HeadCheckpoint]) -> Sequence[HeadCheckpoint]:
        """Themes are shared, so a head whose vectors lie in another space than the foremost's is left out."""
        if heads[0].folder.parent not in self._models.checkpoint:
            return heads  # The bundled ones share a space.
        spaces = [_theme_names(head).space for head in heads]
        return [head for head, space in zip(heads, spaces, strict=True) if space == spaces[0]]

    def embed(self, sentences: Sequence[str]) -> list[bytes]:
        """The vector of each sentence, taken whole as one statement, from the head for its language."""
        vectors = []
        for sentence in sentences:
            found = identify(sentence)
            head = self.load(self.routes.head_for(found.label if found else None) or self.routes.usual)
            vectors += head.embed([text.vectors for text in head.encoder.encode([sentence])])
        return vectors

    def theme_names(self) -> "ThemeNames":
        """Names to choose from for new themes. No model is loaded."""
        return _theme_names(self.routes.usual)


def _theme_names(head: HeadCheckpoint) -> "ThemeNames":
    from reviewmill.inference.theme_names import ThemeNames

    return ThemeNames.read(head.folder / THEME_NAMES)


def _in_reading_order(
    encoded: EncodedReview, tagged: Iterator[list["TaggedSpan"]]
) -> list[tuple[Field, "TaggedSpan"]]:
    """A review's statements. `tagged` gives those of each of its fields in turn."""
    by_field = {field: next(tagged) for field in encoded.fields}
    if encoded.review.pros or encoded.review.cons:
        by_field["text"] = _with_columns(by_field["text"], encoded)
    return [(field, statement) for field in FIELDS for statement in by_field.get(field, ())]


def _with_columns(tagged: Sequence["TaggedSpan"], encoded: EncodedReview) -> list["TaggedSpan"]:
    """The text's statements, once its columns of likes and dislikes have had their say."""
    from reviewmill.inference.text.statements import TaggedSpan, worded_span

    review, tokens = encoded.review, encoded.text.tokens
    items = terse_items(review, tokens.sentences, encoded.language)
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
        statements.append(each._replace(kinds=odds))
    return statements


@hookimpl
def register_analyzers(register: Callable[[Analyzer], None], settings: Settings) -> None:
    register(Statements(settings))
