"""Settings for reading dumps."""

from pydantic import BaseModel, Field


class DumpSettings(BaseModel):
    text_column: str | None = Field(default=None, description="The column that holds the review's text.")
