"""Scores texts that are in memory."""

import os
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, TypeVar, overload

from reviewmill.api.inputs import index_of, to_reviews
from reviewmill.api.named_terms import NamedTerms
from reviewmill.api.results import Result, Results, make_result
from reviewmill.contract import Analyzer, Review
from reviewmill.dumps.cleaning import says_nothing
from reviewmill.errors import ReviewmillError
from reviewmill.inference.checkpoints import MANIFEST
from reviewmill.interpreter import tuned_interpreter
from reviewmill.pipeline import Pipeline, Plugin, assemble, discover, require_loaded
from reviewmill.settings import PREFIX, SETTINGS_FILE, Settings, load_settings

KEPT_CONFIGURATIONS = 4

T = TypeVar("T")


@dataclass
class _Configuration:
    """The plugins under some settings, with the models that they hold."""

    plugins: list[Plugin]
    settings: Settings

    @cached_property
    def pipeline(self) -> Pipeline:
        return assemble(self.plugins, self.settings)


_loaded: dict[Hashable, _Configuration] = {}
_loaded_settings: dict[Hashable, Settings] = {}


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
        _settings(settings),
        aspects=[aspects] if isinstance(aspects, str) else list(aspects),
        extra=extra,
    )
    if failed := [result for result in results if result.status == "failed"]:
        warnings.warn(f"{len(failed)} of {len(results)} reviews failed: {failed[0].error}", stacklevel=2)

    if isinstance(texts, str | Review):
        return results[0]
    return Results(results, index_of(texts))


@tuned_interpreter()
def score(
    texts: object, settings: Settings, *, aspects: Sequence[str] = (), extra: Sequence[Analyzer] = ()
) -> list[Result]:
    """One result for each text, in order."""
    reviews = to_reviews(texts, settings)
    loaded, extra = _configuration(settings), [*extra, NamedTerms(aspects)] if aspects else extra
    pipeline = assemble(loaded.plugins, settings, extra) if extra else loaded.pipeline
    if aspects and not {"ate", "polarity"} <= pipeline.analyzers.keys():
        raise ReviewmillError("Judging named aspects needs the analyzers ate and polarity. Switch them on.")

    has_text = [not says_nothing(review.text) for review in reviews]
    analyses = pipeline.stream(list(compress(reviews, has_text)))
    return [
        make_result(review, next(analyses) if is_scored else {}, pipeline.versions)
        for review, is_scored in zip(reviews, has_text, strict=True)
    ]


def _settings(given: Mapping[str, Any]) -> Settings:
    """Loading them takes longer than scoring a short text, so they are kept until a source changes."""
    variables = [(name, os.environ[name]) for name in os.environ if name.upper().startswith(PREFIX)]
    sources = given, variables, SETTINGS_FILE.is_file() and SETTINGS_FILE.read_bytes(), Path.cwd()
    return _kept(_loaded_settings, repr(sources), lambda: load_settings(**deepcopy(given)))


def _configuration(settings: Settings) -> _Configuration:
    """It is kept until the settings, a plugin's file or a checkpoint change."""
    files = [Path(name).expanduser() for name in settings.plugin]
    files += [manifest for folder in settings.checkpoint for manifest in folder.glob(f"*/{MANIFEST}")]
    edits = [path.stat().st_mtime_ns for path in files if path.is_file()]
    key = (repr(settings), Path.cwd(), *edits)

    def load() -> _Configuration:
        plugins = discover(settings)
        require_loaded(plugins, settings)
        return _Configuration(plugins, settings)

    return _kept(_loaded, key, load)


def _kept(kept: dict[Hashable, T], key: Hashable, load: Callable[[], T]) -> T:
    kept[key] = value = kept.pop(key, None) or load()
    for oldest in list(kept)[:-KEPT_CONFIGURATIONS]:
        kept.pop(oldest, None)
    return value
