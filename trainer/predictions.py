"""What the analyzers make of labelled texts, through the pipeline that scores dumps."""

from collections.abc import Sequence

from reviewmill.contract import Finding, Review
from reviewmill.errors import ReviewmillError
from reviewmill.pipeline import Analysis, Pipeline
from reviewmill.trainer.examples import Example

Found = dict[str, Sequence[Finding]]
"""One text's findings, by analyzer."""


def predict(pipeline: Pipeline, examples: Sequence[Example], *, on_marked_terms: bool = False) -> list[Found]:
    """`on_marked_terms` puts the examples' own terms in place of those that `ate` would find."""
    known = [{"ate": _marked_terms(example)} if on_marked_terms else {} for example in examples]
    results = pipeline.run([Review(example.text) for example in examples], known)

    for analysis in (analysis for analyses in results for analysis in analyses.values()):
        if analysis.status == "failed":
            raise ReviewmillError(f"{analysis.error} Correct that analyzer, or switch it off with --disable.")
    return [{name: analysis.findings for name, analysis in analyses.items()} for analyses in results]


def _marked_terms(example: Example) -> Analysis:
    return Analysis(
        "scored", [Finding(span=span) for span in sorted({a.span for a in example.aspects or ()})]
    )
