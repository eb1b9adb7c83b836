"""Scores texts that are in memory."""

import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, overload

from reviewmill.api.named_terms import NamedTerms
from reviewmill.api.results import Result, Results, make_result
from reviewmill.contract import Analyzer, Review
from reviewmill.dumps.cleaning import as_text, clean_text
from reviewmill.dumps.limits import TEXT_LIMIT, TEXT_TOO_LONG
from reviewmill.errors import ReviewmillError
from reviewmill.pipeline import Plugin, assemble, discover, require_loaded
from reviewmill.settings import Settings, load_settings

KEPT_CONFIGURATIONS = 4

_loaded: dict[tuple[object, ...], list[Plugin]] = {}


@overload
def analyze(
    texts: str, *, aspects: str | Sequence[str] = (), extra: Sequence[Analyzer] = (), **settings: Any
) -> Result: ...
@overload
def analyze(
    texts: Iterable[str | None],
    *,
    aspects: str | Sequence[str] = (),
    extra: Sequence[Analyzer] = (),
    **settings: Any,
) -> Results: ...
def analyze(
    texts: str | Iterable[str | None],
    *,
    aspects: str | Sequence[str] = (),
    extra: Sequence[Analyzer] = (),
    **settings: Any,
) -> Result | Results:
    """Score one text, a list of texts or a pandas Series. Models stay loaded between calls.

    `aspects` are terms to judge in place of those that the model would pick. `extra` are analyzers to run
    as well; each replaces any of its name. Other keywords are settings, as in `disable=["topics"]`.
    """
    results = score(
        _strings(texts),
        load_settings(**settings),
        aspects=[aspects] if isinstance(aspects, str) else list(aspects),
        extra=extra,
    )
    if failed := [result for result in results if result.status == "failed"]:
        warnings.warn(f"{len(failed)} of {len(results)} reviews failed: {failed[0].error}", stacklevel=2)

    if isinstance(texts, str):
        return results[0]
    return Results(results, index=texts.index if _is_pandas(texts, "Series") else None)  # type: ignore[attr-defined]


def score(
    texts: Sequence[str], settings: Settings, *, aspects: Sequence[str] = (), extra: Sequence[Analyzer] = ()
) -> list[Result]:
    """One result for each text, in order."""
    pipeline = assemble(_plugins(settings), settings, [*extra, NamedTerms(aspects)] if aspects else extra)
    if aspects and not {"ate", "polarity"} <= pipeline.analyzers.keys():
        raise ReviewmillError("Judging named aspects needs the analyzers ate and polarity. Switch them on.")

    cleaned = [clean_text(text) for text in texts]
    for place, text in enumerate(cleaned):
        if len(text) > TEXT_LIMIT:
            raise ReviewmillError(
                f"Text {place} cannot be scored: {TEXT_TOO_LONG}. Split it, or leave it out."
            )

    analyses = iter(pipeline.run([Review(text, str(place)) for place, text in enumerate(cleaned) if text]))
    return [make_result(text, next(analyses) if text else {}, pipeline.versions) for text in cleaned]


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


def _strings(texts: object) -> list[str]:
    if isinstance(texts, str):
        return [texts]
    if _is_pandas(texts, "DataFrame"):
        raise ReviewmillError('analyze takes one column, not a whole frame: analyze(frame["text"]).')
    if isinstance(texts, bytes | Mapping) or not isinstance(texts, Iterable):
        raise ReviewmillError(f"analyze takes a string, a list or a Series, not {type(texts).__name__}.")
    return [_string(value, place) for place, value in enumerate(texts)]


def _string(value: object, place: int) -> str:
    if isinstance(value, str):
        return value
    if value is None or _is_pandas(value, "NA"):
        return ""
    if isinstance(value, Real):
        return as_text(value)
    raise ReviewmillError(
        f"Item {place} is {type(value).__name__}, not text. Give strings, or None for no text."
    )


def _is_pandas(value: object, name: str) -> bool:
    """Asked without importing pandas: a caller who has one of its objects has imported it."""
    kind: Any = getattr(sys.modules.get("pandas"), name, None)
    return kind is not None and isinstance(value, kind if isinstance(kind, type) else type(kind))
