"""Settings, from flags first, then `REVIEWMILL_*` variables, then `reviewmill.toml`."""

import tomllib
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
    TomlConfigSettingsSource,
)

from reviewmill.errors import ReviewmillError
from reviewmill.settings.analyzers import AnalyzerSettings
from reviewmill.settings.dumps import DumpSettings
from reviewmill.settings.models import ModelSettings
from reviewmill.settings.worker import WorkerSettings

SETTINGS_FILE = "reviewmill.toml"


class Settings(BaseSettings, WorkerSettings, DumpSettings, AnalyzerSettings, ModelSettings):
    model_config = SettingsConfigDict(env_prefix="REVIEWMILL_", env_ignore_empty=True, extra="forbid")

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, TomlConfigSettingsSource(settings_cls, SETTINGS_FILE)


def load_settings(**given: Any) -> Settings:
    """The settings in force, with `given` above all other sources."""
    try:
        return Settings(**given)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ReviewmillError(f"{SETTINGS_FILE} is not valid TOML: {error}. Correct it and retry.") from error
    except SettingsError as error:
        raise ReviewmillError(f"{error}. Lists and tables in REVIEWMILL_* variables are JSON.") from error
    except ValidationError as error:
        raise ReviewmillError(" ".join(_explain(problem) for problem in error.errors())) from None


def _explain(problem: Any) -> str:
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] != "extra_forbidden":
        return f"The setting {name} is wrong: {problem['msg']}."

    nearest = get_close_matches(name, Settings.model_fields, n=1)
    remedy = f"Did you mean {nearest[0]}?" if nearest else f"Remove it from {SETTINGS_FILE}."
    return f"There is no setting called {name}. {remedy}"
