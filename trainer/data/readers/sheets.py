"""A spreadsheet with a row for each term or statement, which is quoted and not given by offsets."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from reviewmill.contract import SENTIMENTS, STATEMENT_KINDS, Field, Review
from reviewmill.dumps import Row
from reviewmill.dumps.cleaning import clean_text
from reviewmill.errors import ReviewmillError
from reviewmill.inference.ratings import sentiment_named
from reviewmill.inference.text.scripts import SPACED_LETTER
from reviewmill.inference.text.sentences import Span
from reviewmill.inference.text.windows import straightened
from reviewmill.trainer.data.examples import Aspect, Denial, Example, Statement, certain

TERM_COLUMNS = ("term", "aspect", "aspect_term")
QUOTE_COLUMNS = ("quote", "statement")
POLARITY_COLUMNS = ("polarity", "sentiment", "label")
DENIED = "none"

_WORD_EDGE = rf"(?:(?<!{SPACED_LETTER})|(?!{SPACED_LETTER}))"

Cells = Mapping[str, str]
"""A row's other columns, by their names in lower case."""


@dataclass
class _Labels:
    """One review's, gathered from its rows."""

    review: Review
    aspects: list[Aspect] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    denied: list[Denial] = field(default_factory=list)

    def add_term(self, term: str, cells: Cells) -> None:
        taken = [("text", each.span) for each in self.aspects]
        _, span = self._locate(term, ["text"], cells, taken)

        label = _first(cells, POLARITY_COLUMNS).lower()
        if label == DENIED:
            self.denied.append(Denial("ate", "text", span))
        elif (sentiment := sentiment_named(label)) or label in ("", "conflict"):
            self.aspects.append(Aspect(span, certain(sentiment) if sentiment else None))
        else:
            raise ValueError(f"the polarity {label!r} is not one of {', '.join(SENTIMENTS)} or {DENIED}")

    def add_statement(self, quote: str, cells: Cells) -> None:
        taken = [(each.field, each.span) for each in self.statements]
        name, span = self._locate(quote, ["text", "title"], cells, taken)

        kind = cells.get("kind", "").lower()
        if kind == DENIED:
            self.denied.append(Denial("statements", name, span))
        elif kind in STATEMENT_KINDS:
            self.statements.append(Statement(name, span, kind, cells.get("theme") or None))
        else:
            raise ValueError(f"the kind {kind!r} is not one of {', '.join(STATEMENT_KINDS)} or {DENIED}")

    def _locate(
        self, words: str, fields: Sequence[Field], cells: Cells, taken: Iterable[tuple[str, Span]]
    ) -> tuple[Field, Span]:
        """Of the places that no earlier row took: the nearest to `start_char`, or else the first."""
        spaced = r"\s+".join(map(re.escape, straightened(clean_text(words)).split()))
        pattern = re.compile(rf"{_WORD_EDGE}{spaced}{_WORD_EDGE}", re.IGNORECASE)
        places = [
            (name, each.span())
            for name in fields
            for each in pattern.finditer(straightened(self.review.field(name)))
        ]
        if not places:
            raise ValueError(f"{words!r} is not in the review, as whole words")

        used = set(taken)
        if not (free := [place for place in places if place not in used]):
            raise ValueError(f"{words!r} has more rows than it has places in the review")

        near, named = cells.get("start_char", "").partition(".")[0], cells.get("field")
        return min(
            free, key=lambda place: (place[0] != named, abs(place[1][0] - int(near)) if near.isdigit() else 0)
        )


def is_sheet(cells: Sequence[Cells]) -> bool:
    """A column of terms makes it one. Quotes need a `kind` too, since a dump may have a column so named."""
    return any(
        _first(each, TERM_COLUMNS) or (_first(each, QUOTE_COLUMNS) and "kind" in each) for each in cells
    )


def read_sheet(rows: Sequence[Row], cells: Sequence[Cells], file: str) -> list[Example]:
    """A review's rows are joined into one example."""
    reviews: dict[Review, _Labels] = {}
    for row, own in zip(rows, cells, strict=True):
        review = Review(row.text, title=row.title)
        labels = reviews.setdefault(review, _Labels(review))
        try:
            if term := _first(own, TERM_COLUMNS):
                labels.add_term(term, own)
            if quote := _first(own, QUOTE_COLUMNS):
                labels.add_statement(quote, own)
        except ValueError as error:
            raise ReviewmillError(
                f"{file}, line {row.line} cannot be used: {error}. Correct or remove it."
            ) from None
    return [_example(labels) for labels in reviews.values()]


def _example(labels: _Labels) -> Example:
    denying = {each.task for each in labels.denied}
    return Example(
        labels.review.text,
        title=labels.review.title,
        aspects=tuple(labels.aspects) if labels.aspects or "ate" in denying else None,
        statements=tuple(labels.statements) if labels.statements or "statements" in denying else None,
        denied=tuple(labels.denied),
    )


def _first(cells: Cells, names: Sequence[str]) -> str:
    return next((cells[name] for name in names if cells.get(name)), "")
