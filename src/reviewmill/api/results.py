"""Typed results, whose fields are named as the columns of the SQL views, and how they are shown."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from html import escape
from typing import TYPE_CHECKING, Any, Literal, overload

from reviewmill.columns import headline_columns, mention_columns, review_status, statement_columns
from reviewmill.contract import Field, Finding, Review
from reviewmill.dumps.cleaning import says_nothing
from reviewmill.errors import ReviewmillError
from reviewmill.marking import pieces
from reviewmill.pipeline import Analysis
from reviewmill.versions import version_in
from reviewmill.wording import counted

if TYPE_CHECKING:
    import pandas as pd

View = Literal["review_sentiment", "aspect_sentiment", "review_statements", "review_findings"]

SHOWN_RESULTS = 20

# A sign goes with each colour, for readers and terminals without colour.
SIGNS: dict[str | None, str] = {"positive": "+", "negative": "-", "neutral": "="}

# Translucent, to suit light and dark notebooks alike.
_COLOURS: dict[str | None, str] = {"positive": "#22a85a55", "negative": "#e5484d55"}
_GREY = "#88888844"


@dataclass(frozen=True, slots=True)
class Mention:
    """A row of `aspect_sentiment`: one place where a review speaks of an aspect."""

    term: str
    aspect: str
    topic: str | None
    start_char: int
    end_char: int
    polarity: str | None
    score: float | None
    confidence: float | None
    opinion: str | None
    sentence: str | None


@dataclass(frozen=True, slots=True)
class Statement:
    """A row of `review_statements`: one problem, request or praise. Themes need a database."""

    field: Field
    start_char: int
    end_char: int
    quote: str
    kind: str
    confidence: float | None


@dataclass(frozen=True, slots=True)
class FindingRow:
    """A row of `review_findings`: one finding of any analyzer."""

    analyzer: str
    version: str
    label: str | None
    value: float | None
    confidence: float | None
    start_char: int | None
    end_char: int | None
    data: Any
    field: Field


@dataclass(frozen=True, slots=True)
class Result:
    """A row of `review_sentiment`, with what was found in the review."""

    text: str
    predicted_stars: int | None
    expected_stars: float | None
    sentiment: str | None
    confidence: float | None
    language: str | None
    status: Literal["scored", "empty", "skipped", "failed"]
    error: str | None
    """Why the review was skipped or failed."""

    aspects: tuple[Mention, ...]
    findings: tuple[FindingRow, ...] = field(repr=False)
    statements: tuple[Statement, ...] = ()
    title: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_frame(self, view: View = "review_sentiment") -> "pd.DataFrame":
        return Results([self]).to_frame(view)

    def _repr_html_(self) -> str:
        return Results([self])._repr_html_()


class Results(Sequence[Result]):
    """One result for each text, in order."""

    def __init__(self, results: Sequence[Result], index: "pd.Index[Any] | None" = None) -> None:
        self._results = tuple(results)
        self._index = index

    def __len__(self) -> int:
        return len(self._results)

    def __iter__(self) -> Iterator[Result]:
        return iter(self._results)

    @overload
    def __getitem__(self, place: int) -> Result: ...
    @overload
    def __getitem__(self, place: slice) -> "Results": ...
    def __getitem__(self, place: int | slice) -> "Result | Results":
        if isinstance(place, slice):
            return Results(self._results[place], self._labels()[place])
        return self._results[place]

    def __repr__(self) -> str:
        mentions = sum(len(result.aspects) for result in self)
        return f"<Results of {counted(len(self), 'review')}, with {counted(mentions, 'mention')}>"

    def to_frame(self, view: View = "review_sentiment") -> "pd.DataFrame":
        """The rows of a view. Each is indexed by its text's pandas label, or its place in the list."""
        import pandas as pd

        if view not in _VIEWS:
            raise ReviewmillError(f"There is no view called {view}. Choose from: {', '.join(_VIEWS)}.")

        kind, attribute = _VIEWS[view]
        groups = [getattr(result, attribute) if attribute else [result] for result in self]
        rows = [row for group in groups for row in group]
        columns = {
            column.name: pd.Series(
                [getattr(row, column.name) for row in rows], dtype=_DTYPES.get(column.type, "string")
            )
            for column in fields(kind)
            if column.name not in ("aspects", "findings", "statements", "title")
        }
        return pd.DataFrame(columns).set_axis(self._labels().repeat([len(group) for group in groups]))

    def _labels(self) -> "pd.Index[Any]":
        import pandas as pd

        return pd.RangeIndex(len(self)) if self._index is None else self._index

    def _repr_html_(self) -> str:
        return _to_html(self._results[:SHOWN_RESULTS], hidden=max(len(self) - SHOWN_RESULTS, 0))


_VIEWS: dict[str, tuple[Any, str | None]] = {
    "review_sentiment": (Result, None),
    "aspect_sentiment": (Mention, "aspects"),
    "review_statements": (Statement, "statements"),
    "review_findings": (FindingRow, "findings"),
}

# Stated, so that a column has the same type whether it is full, has gaps or is empty.
_DTYPES: dict[object, str] = {int: "int64", int | None: "Int64", float | None: "float64", Any: "object"}


def make_result(review: Review, analyses: Mapping[str, Analysis], versions: Mapping[str, str]) -> Result:
    text = review.text
    found = {name: analysis.findings for name, analysis in analyses.items()}
    status = review_status({name: analysis.status for name, analysis in analyses.items()})
    reasons = dict.fromkeys(each.error for each in analyses.values() if each.error and each.status == status)

    headline = headline_columns(found)
    own = {name: version_in(versions[name], headline["language"]) for name in found}

    return Result(
        text=text,
        status="empty" if says_nothing(text) else status,
        error="\n".join(reasons) or None,
        aspects=tuple(_mention(text, **columns) for columns in mention_columns(text, found)),
        findings=tuple(_row(each, name, own[name]) for name in found for each in found[name]),
        statements=tuple(_statement(**columns) for columns in statement_columns(text, review.title, found)),
        title=review.title,
        **headline,
    )


def _row(finding: Finding, analyzer: str, version: str) -> FindingRow:
    start, end = finding.span or (None, None)
    return FindingRow(
        analyzer,
        version,
        finding.label,
        finding.value,
        finding.confidence,
        start,
        end,
        finding.data,
        finding.field,
    )


def _mention(text: str, sentence_start: int | None, sentence_end: int | None, **columns: Any) -> Mention:
    return Mention(sentence=None if sentence_start is None else text[sentence_start:sentence_end], **columns)


def _statement(vector: bytes | None, **columns: Any) -> Statement:
    return Statement(**columns)


def verdict(result: Result) -> str:
    """The review's stars and sentiment in a line, or why it has none."""
    parts = []
    if result.predicted_stars:
        parts.append(f"{'★' * result.predicted_stars:☆<5} {result.predicted_stars} of 5")
    if result.sentiment:
        parts.append(result.sentiment)
    if result.expected_stars is not None:
        parts.append(f"expected {result.expected_stars:.1f}")
    if result.confidence is not None:
        parts.append(f"confidence {result.confidence:.2f}")
    if result.status != "scored":
        parts.append(f"{result.status}: {result.error or 'there is no text to score'}")
    return ", ".join(parts)


def _to_html(results: Sequence[Result], hidden: int) -> str:
    reviews = "".join(
        '<div style="margin:0.8em 0">'
        f'<div style="opacity:0.7">{escape(verdict(result))}</div>'
        f'<div dir="auto" style="white-space:pre-wrap;line-height:1.7">{_highlighted(result)}</div>'
        f"{''.join(map(_listed, result.statements))}</div>"
        for result in results
    )
    more = f'<div style="opacity:0.7">and {hidden:,} more</div>' if hidden else ""
    # The classes stop notebooks from typesetting the text between two prices as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{reviews}{more}</div>'


def _listed(statement: Statement) -> str:
    return f'<div dir="auto" style="opacity:0.7">{escape(statement.kind)}: {escape(statement.quote)}</div>'


def _highlighted(result: Result) -> str:
    stretches = pieces(result.text, result.aspects)
    return "".join(_mark(mention) if mention else escape(text) for text, mention in stretches)


def _mark(mention: Mention) -> str:
    colour = _COLOURS.get(mention.polarity, _GREY)
    style = f"background:{colour};color:inherit;padding:0 0.2em;border-radius:0.2em"
    tooltip = ", ".join(filter(None, (mention.aspect, mention.polarity, mention.opinion)))
    sign = SIGNS.get(mention.polarity, "")
    return f'<mark style="{style}" title="{escape(tooltip)}">{escape(mention.term)}<sup>{sign}</sup></mark>'
