"""What the analyzers make of labelled texts, through the pipeline that scores dumps."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from reviewmill.contract import Finding, Review
from reviewmill.errors import ReviewmillError
from reviewmill.inference.text.sentences import Span
from reviewmill.pipeline import Analysis, Pipeline
from reviewmill.trainer.data.examples import Aspect, Example

Found = dict[str, Sequence[Finding]]
"""One text's findings, by analyzer."""


Place = tuple[int, Span | None]
"""A text's number, and a span of it."""

_NOTHING = Finding(confidence=0)
_TOKEN = re.compile(r"\w+|\S")


@dataclass(frozen=True)
class Prediction:
    """An example, and what the analyzers that are being measured made of it."""

    example: Example
    found: Found
    on_gold_terms: dict[Span | None, Finding] | None
    """The polarity of the example's own terms, if that is being measured."""

    @property
    def rating(self) -> Finding | None:
        """None unless stars are being measured, and the example has a label for them."""
        is_measured = "stars" in self.found and self.example.sentiment
        return next(iter(self.found["stars"]), _NOTHING) if is_measured else None

    @property
    def stars(self) -> int | None:
        data = self.rating and self.rating.data
        return data.get("stars") if isinstance(data, dict) else None

    @property
    def polarities(self) -> list[tuple[Aspect, Finding]]:
        """Terms labelled as a conflict are left out."""
        if self.on_gold_terms is None:
            return []
        aspects = {aspect.span: aspect for aspect in self.example.aspects or () if aspect.sentiment}
        return [(aspect, self.on_gold_terms.get(span, _NOTHING)) for span, aspect in aspects.items()]

    @property
    def tags(self) -> list[tuple[str, str]]:
        """The gold and the predicted tag of each word and punctuation mark."""
        if self.example.aspects is None or "ate" not in self.found:
            return []
        text, terms = self.example.text, [finding.span for finding in self.found["ate"] if finding.span]
        gold = _tags(text, [aspect.span for aspect in self.example.aspects])
        return list(zip(gold, _tags(text, terms), strict=True))


def predict(pipeline: Pipeline, examples: Sequence[Example], *, on_gold_terms: bool = False) -> list[Found]:
    """`on_gold_terms` puts the examples' own terms in place of those that `ate` would find."""
    known = [{"ate": _as_analysis(example)} if on_gold_terms else {} for example in examples]
    results = pipeline.run([Review(example.text, title=example.title) for example in examples], known)

    for analysis in (analysis for analyses in results for analysis in analyses.values()):
        if analysis.status == "failed":
            raise ReviewmillError(f"{analysis.error} Correct that analyzer, or switch it off with --disable.")
    return [{name: analysis.findings for name, analysis in analyses.items()} for analyses in results]


def gold_terms(predictions: Sequence[Prediction]) -> dict[Place, Aspect]:
    return {(n, term.span): term for n, each in enumerate(predictions) for term in each.example.aspects or ()}


def found_terms(predictions: Sequence[Prediction], analyzer: str) -> dict[Place, Finding]:
    """The analyzer's findings in the texts whose terms are labelled."""
    labelled = [(n, each) for n, each in enumerate(predictions) if each.example.aspects is not None]
    return {(n, finding.span): finding for n, each in labelled for finding in each.found[analyzer]}


def _tags(text: str, terms: Iterable[Span]) -> list[str]:
    tokens = [match.span() for match in _TOKEN.finditer(text)]
    tags = ["none"] * len(tokens)
    for start, end in terms:
        covered = [n for n, token in enumerate(tokens) if token[0] < end and start < token[1]]
        for n in covered:
            tags[n] = "start" if n == covered[0] else "inside"
    return tags


def _as_analysis(example: Example) -> Analysis:
    return Analysis(
        "scored", [Finding(span=span) for span in sorted({a.span for a in example.aspects or ()})]
    )
