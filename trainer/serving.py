"""A checkpoint as a pipeline of its own analyzers alone."""

from pathlib import Path

from reviewmill.inference.checkpoints import heads_in
from reviewmill.pipeline import Pipeline, assemble, discover
from reviewmill.settings import Settings
from reviewmill.settings.models import Device


def pipeline_of(checkpoint: Path, device: Device) -> Pipeline:
    """Heads that judge terms get the bundled `ate` if the checkpoint has none."""
    names = set(heads_in(checkpoint))
    if names & {"polarity", "opinions"}:
        names.add("ate")

    settings = Settings.model_construct(checkpoint=[checkpoint], device=device)
    return assemble([plugin for plugin in discover(settings) if plugin.name in names], settings)
