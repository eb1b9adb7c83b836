"""Settings that choose the models, and where they run."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

Device = Literal["auto", "cpu", "cuda"]


class ModelSettings(BaseModel):
    checkpoint: list[Path] = Field(
        default=[], description="A checkpoint folder, which replaces the analyzers that it was trained for."
    )
    stars_model: str | None = Field(
        default=None, description="A Hugging Face text-classification model to use as the stars analyzer."
    )
    device: Device = Field(default="auto", description="Where models run. auto takes a GPU if there is one.")
    threads: int | None = Field(
        default=None, ge=1, description="Inference threads in each process. Default: its share of the cores."
    )
