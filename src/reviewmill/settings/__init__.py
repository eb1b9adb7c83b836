"""Settings, from flags first, then `REVIEWMILL_*` variables, then `reviewmill.toml`."""

import os
import tomllib
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from reviewmill.errors import ReviewmillError
from reviewmill.settings.analyzers import AnalyzerSettings
from reviewmill.settings.dumps import DumpSettings, QuerySettings
from reviewmill.settings.models import ModelSettings
from reviewmill.settings.worker import WorkerSettings
from reviewmill.wording import explain_invalid

SETTINGS_FILE = Path("reviewmill.toml")
PREFIX = "REVIEWMILL_"

_GUESSES = {
    "database": "db",
    "database_url": "db",
    "db_url": "db",
    "broker_url": "broker",
    "redis_url": "broker",
}


class Settings(BaseSettings, WorkerSettings, DumpSettings, QuerySettings, AnalyzerSettings, ModelSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, extra="forbid")

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, InitSettingsSource(settings_cls, _read_file())


def load_settings(**given: Any) -> Settings:
    """The settings in force, with `given` above all other sources."""
    _refuse_misspelt_variables(given)
    try:
        return Settings(**given)
    except SettingsError as error:
        raise ReviewmillError(f"{error}. Lists and tables in REVIEWMILL_* variables are JSON.") from error
    except ValidationError as error:
        remedy = f"Remove it from {SETTINGS_FILE}."
        raise ReviewmillError(explain_invalid(error, Settings, remedy=remedy)) from None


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
