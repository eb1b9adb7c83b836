"""Settings that choose and configure the analyzers."""

import json
import os
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field


def _as_names(value: object) -> object:
    """A variable holds a list as `a,b` or as JSON, and Python code may give paths, or a single name."""
    if isinstance(value, str):
        return json.loads(value) if value.startswith("[") else [name.strip() for name in value.split(",")]

    items = value if isinstance(value, list | tuple) else [value]
    return [os.fspath(item) if isinstance(item, os.PathLike) else item for item in items]


Names = Annotated[list[str], BeforeValidator(_as_names)]


class AnalyzerSettings(BaseModel):
    plugin: Names = Field(default=[], description="A plugin to load: a module's name or a .py file.")
    disable: Names = Field(default=[], description="An analyzer or a plugin to switch off.")
    analyzers: dict[str, dict[str, Any]] = Field(default={}, description="Each analyzer's own settings.")
