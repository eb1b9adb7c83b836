"""Runs an analyzer on a few texts, with no database, and checks that it keeps the contract."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import isclose
from typing import Any

from reviewmill.contract import Analyzer, Batch, Finding, Review, Skipped
from reviewmill.dumps.cleaning import clean_text
from reviewmill.errors import ReviewmillError
from reviewmill.pipeline import Analysis, Pipeline, assemble, check_analyzer, discover
from reviewmill.settings import Settings

TOLERANCE = 1e-3  # Padding moves a neural model's numbers a little.

AWKWARD_TEXTS = (
    "!",
    "👍👍👍",
    "😀 İstanbul cafe\u0301, Straße 5: the coffee was great, but I want a refund.",
    "First line.\r\n\r\n\tSecond   line,\u00a0oddly spaced.",
    "=1+1 <b>bold</b> {0} %s [SEP] '; --",
    "这个电池不耐用。",
    "a" * 5000,
    "We went there on a Tuesday and then we walked home again. " * 200,
)


class ContractError(AssertionError):
    """An analyzer raised, gave bad output, or gave a result that depends on the other reviews."""


def run_analyzer(
    analyzer: Analyzer,
    texts: Sequence[str | Review],
    *,
    settings: Mapping[str, Any] | None = None,
    found: Mapping[str, Sequence[Sequence[Finding]]] | None = None,
) -> list[list[Finding] | Skipped]:
    """The analyzer's findings for each text, as they would be stored.

    `settings` stands for its `[analyzers.NAME]` table. The installed analyzers that it needs are run first,
    unless `found` gives their findings, as one list per text.
    """
    if isinstance(texts, str):
        raise ReviewmillError("run_analyzer takes a list of texts. Put the text in brackets.")

    reviews = [_review(text, place) for place, text in enumerate(texts)]
    given = [_Given(name, findings, reviews) for name, findings in (found or {}).items()]
    pipeline = _pipeline(analyzer, given, settings or {})

    calls: list[str] = []
    together = [analyses[analyzer.name] for analyses in pipeline.run(reviews, starting=calls.append)]
    for review, analysis in reversed(list(zip(reviews, together, strict=True))):
        alone = pipeline.run([review])[0][analyzer.name]
        _compare(analyzer.name, review, together=analysis, alone=alone)

    # The pipeline hides this fault, by trying each review alone after an exception.
    if calls.count(analyzer.name) > len(reviews):
        raise ContractError(f"{analyzer.name} raises when it is given several reviews at once.")
    return [
        Skipped(each.error or "") if each.status == "skipped" else list(each.findings) for each in together
    ]


def check_contract(
    analyzer: Analyzer, texts: Sequence[str | Review] = (), *, settings: Mapping[str, Any] | None = None
) -> None:
    """Run the analyzer on these texts, and on the kinds of text that real dumps spring on it."""
    run_analyzer(analyzer, [*texts, *AWKWARD_TEXTS], settings=settings)


class _Given(Analyzer):
    """Gives the findings that a test wrote down."""

    version = "given"

    def __init__(self, name: str, findings: Sequence[Sequence[Finding]], reviews: Sequence[Review]) -> None:
        if len(findings) != len(reviews):
            raise ReviewmillError(f"found[{name!r}] needs one list for each of the {len(reviews)} texts.")
        self.name = name
        self._findings = dict(zip(map(id, reviews), findings, strict=True))

    def analyze(self, batch: Batch) -> Iterator[Sequence[Finding]]:
        return (self._findings[id(review)] for review in batch.reviews)


def _review(text: str | Review, place: int) -> Review:
    review = text if isinstance(text, Review) else Review(text, review_id=str(place))
    if cleaned := clean_text(review.text):
        return replace(review, text=cleaned)
    raise ReviewmillError(f"Text {place} is blank. Leave it out: analyzers are never given blank texts.")


def _pipeline(analyzer: Analyzer, given: Sequence[Analyzer], values: Mapping[str, Any]) -> Pipeline:
    """The analyzer and what it needs, under default settings whatever the environment says."""
    check_analyzer(analyzer)
    settings = Settings.model_construct(analyzers={analyzer.name: dict(values)})
    chosen = {each.name: each for each in (*given, analyzer)}

    wanted = {*analyzer.needs, *analyzer.uses} - chosen.keys()
    plugins = discover(settings) if wanted else []
    registrations = [each for plugin in plugins for each in plugin.analyzers]
    installed = {
        each.analyzer.name: each.analyzer for each in sorted(registrations, key=lambda each: each.replace)
    }

    while wanted := (wanted & installed.keys()) - chosen.keys():
        chosen |= {name: installed[name] for name in wanted}
        wanted = {other for name in wanted for other in (*installed[name].needs, *installed[name].uses)}
    return assemble([], settings, list(chosen.values()))


def _compare(name: str, review: Review, *, together: Analysis, alone: Analysis) -> None:
    text = f"The text: {review.text[:200]!r}"
    for analysis in (together, alone):
        if analysis.status == "failed":
            raise ContractError(f"{analysis.error} {text}")

    same = together.status == alone.status and len(together.findings) == len(alone.findings)
    if not (same and all(map(_is_same, together.findings, alone.findings))):
        raise ContractError(
            f"{name} gives another result for a review alone than among others, so its results would change "
            f"from run to run. {text}\nAmong others: {together.findings}\nAlone: {alone.findings}"
        )


def _is_same(one: Any, other: Any) -> bool:
    match one, other:
        case Finding(), Finding():
            return all(_is_same(getattr(one, name), getattr(other, name)) for name in Finding.__match_args__)
        case float(), float():
            return isclose(one, other, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
        case list(), list():
            return len(one) == len(other) and all(map(_is_same, one, other))
        case dict(), dict():
            return one.keys() == other.keys() and all(_is_same(one[key], other[key]) for key in one)
        case _:
            return bool(one == other)
