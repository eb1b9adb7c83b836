"""Settings, from flags first, then `REVIEWMILL_*` variables, then `reviewmill.toml`."""

import json
import os
import tomllib
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from reviewmill.errors import ReviewmillError
from reviewmill.settings.analyzers import AnalyzerSettings
from reviewmill.settings.dumps import DumpSettings, QuerySettings
from reviewmill.settings.models import ModelSettings
from reviewmill.settings.worker import WorkerSettings
from reviewmill.wording import explain_invalid

SETTINGS_FILE = Path("reviewmill.toml")
PREFIX = "REVIEWMILL_"

_GIVEN_AS_JSON = {"analyzers", "checkpoint"}
_GUESSES = {
    "database": "db",
    "database_url": "db",
    "db_url": "db",
    "broker_url": "broker",
    "redis_url": "broker",
}


class Settings(WorkerSettings, DumpSettings, QuerySettings, AnalyzerSettings, ModelSettings, extra="forbid"):
    """Every setting. `load_settings` fills it from its sources."""


def load_settings(**given: Any) -> Settings:
    """The settings in force, with `given` above all other sources."""
    _refuse_misspelt_variables(given)
    try:
        return Settings.model_validate(reduce(_overlaid, [_read_file(), _read_variables(), given]))
    except ValidationError as error:
        remedy = f"Remove it from {SETTINGS_FILE}."
        raise ReviewmillError(explain_invalid(error, Settings, remedy=remedy)) from None


def _overlaid(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    """A table that is in both keeps the keys that only the lower has."""
    merged = {**lower, **upper}
    for name in lower.keys() & upper.keys():
        if isinstance(lower[name], dict) and isinstance(upper[name], dict):
            merged[name] = _overlaid(lower[name], upper[name])
    return merged


def _read_variables() -> dict[str, Any]:
    """An empty one counts as unset. pydantic-settings does this too, but slows the start of every process."""
    variables = {name.upper(): value for name, value in os.environ.items()}
    values = {
        name: value for name in Settings.model_fields if (value := variables.get(PREFIX + name.upper()))
    }
    for name in values.keys() & _GIVEN_AS_JSON:
        try:
            values[name] = json.loads(values[name])
        except ValueError:
            raise ReviewmillError(
                f"{PREFIX}{name.upper()} cannot be read. Lists and tables in {PREFIX}* variables are JSON."
            ) from None
    return values


def _read_file() -> dict[str, Any]:
    try:
        return tomllib.loads(SETTINGS_FILE.read_text("utf-8-sig")) if SETTINGS_FILE.is_file() else {}
    except ValueError as error:
        raise ReviewmillError(f"{SETTINGS_FILE} is not valid TOML: {error}. Correct it.") from error


def _refuse_misspelt_variables(given: Collection[str]) -> None:
    """Only near misses are refused, because schedulers and scripts make variables of their own."""
    for variable in [name for name in os.environ if name.startswith(PREFIX)]:
        name = variable.removeprefix(PREFIX).lower()
        nearest = get_close_matches(name, Settings.model_fields, n=1, cutoff=0.85)
        if (meant := _GUESSES.get(name)) and meant not in given and PREFIX + meant.upper() not in os.environ:
            nearest = [meant]
        if nearest and nearest != [name]:
            raise ReviewmillError(f"{variable} is not a setting. Did you mean {PREFIX}{nearest[0].upper()}?")
