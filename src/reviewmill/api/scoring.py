"""Scores texts that are in memory."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, overload

from reviewmill.api.inputs import index_of, to_reviews
from reviewmill.api.named_terms import NamedTerms
from reviewmill.api.results import Result, Results, make_result
from reviewmill.contract import Analyzer, Review
from reviewmill.dumps.cleaning import says_nothing
from reviewmill.errors import ReviewmillError
from reviewmill.pipeline import Plugin, assemble, discover, require_loaded
from reviewmill.settings import Settings, load_settings

KEPT_CONFIGURATIONS = 4

_loaded: dict[tuple[object, ...], list[Plugin]] = {}


@overload
def analyze(
    texts: str | Review, *, aspects: str | Sequence[str] = (), extra: Sequence[Analyzer] = (), **settings: Any
) -> Result: ...
@overload
def analyze(
    texts: Iterable[Any],
    *,
    aspects: str | Sequence[str] = (),
    extra: Sequence[Analyzer] = (),
    **settings: Any,
) -> Results: ...
def analyze(
    texts: str | Review | Iterable[Any],
    *,
    aspects: str | Sequence[str] = (),
    extra: Sequence[Analyzer] = (),
    **settings: Any,
) -> Result | Results:
    """Score a text, a list of texts, or a pandas Series or DataFrame. Models stay loaded between calls.

    A text with a title is given as a `Review`.
    `aspects` are terms to classify in place of those that the model would pick. `extra` are analyzers to run
    as well; each replaces any of its name. Other keywords are settings, as in `disable=["topics"]`.
    """
    results = score(
        texts,
        load_settings(**settings),
        aspects=[aspects] if isinstance(aspects, str) else list(aspects),
        extra=extra,
    )
    if failed := [result for result in results if result.status == "failed"]:
        warnings.warn(f"{len(failed)} of {len(results)} reviews failed: {failed[0].error}", stacklevel=2)

    if isinstance(texts, str | Review):
        return results[0]
    return Results(results, index_of(texts))


def score(
    texts: object, settings: Settings, *, aspects: Sequence[str] = (), extra: Sequence[Analyzer] = ()
) -> list[Result]:
    """One result for each text, in order."""
    reviews = to_reviews(texts, settings)
    pipeline = assemble(_plugins(settings), settings, [*extra, NamedTerms(aspects)] if aspects else extra)
    if aspects and not {"ate", "polarity"} <= pipeline.analyzers.keys():
        raise ReviewmillError("Judging named aspects needs the analyzers ate and polarity. Switch them on.")

    to_score = {place: review for place, review in enumerate(reviews) if not says_nothing(review.text)}
    analyses = dict(zip(to_score, pipeline.run(list(to_score.values())), strict=True))
    return [
        make_result(each, analyses.get(place, {}), pipeline.versions) for place, each in enumerate(reviews)
    ]


def _plugins(settings: Settings) -> list[Plugin]:
    """The plugins, with the models that they hold, kept until the settings or a plugin's file change."""
    files = [Path(name).expanduser() for name in settings.plugin]
    edits = [path.stat().st_mtime_ns for path in files if path.is_file()]
    key = (repr(settings), Path.cwd(), *edits)

    plugins = _loaded.pop(key, None) or discover(settings)
    require_loaded(plugins, settings)
    _loaded[key] = plugins
    for oldest in list(_loaded)[:-KEPT_CONFIGURATIONS]:
        _loaded.pop(oldest, None)
    return plugins
