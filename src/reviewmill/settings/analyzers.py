"""Settings that choose and configure the analyzers."""

from typing import Any

from pydantic import BaseModel, Field


class AnalyzerSettings(BaseModel):
    plugin: list[str] = Field(default=[], description="A plugin to load: a module's name or a .py file.")
    disable: list[str] = Field(default=[], description="An analyzer to switch off.")
    analyzers: dict[str, dict[str, Any]] = Field(default={}, description="Each analyzer's own settings.")
