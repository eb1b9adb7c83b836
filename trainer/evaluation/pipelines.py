"""A checkpoint as a pipeline of its own analyzers alone."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from reviewmill.inference.analyzer import HeadAnalyzer
from reviewmill.inference.checkpoints import heads_in
from reviewmill.pipeline import Pipeline, assemble, discover
from reviewmill.settings import Settings
from reviewmill.settings.models import Device
from reviewmill.trainer.tasks import TASKS

if TYPE_CHECKING:
    from reviewmill.inference.engines.torch.network import Network


def pipeline_of(checkpoint: Path, device: Device, without: Collection[str] = ()) -> Pipeline:
    """Heads that judge terms get the bundled `ate` if the checkpoint has none."""
    names = set(heads_in(checkpoint)).difference(without)
    if any(TASKS[name].needs_terms for name in names & TASKS.keys()):
        names.add("ate")

    settings = Settings.model_construct(checkpoint=[checkpoint], device=device)
    return assemble([plugin for plugin in discover(settings) if plugin.name in names], settings)


def unquantised_pipeline(checkpoint: Path, network: "Network") -> Pipeline:
    """The checkpoint's pipeline, with its encoder as it was trained in place of the int8 one."""
    from reviewmill.inference.engines.torch.engine import TorchEngine

    pipeline = pipeline_of(checkpoint, "cpu")
    pipeline.setup()

    analyzers = [pipeline.analyzers[name] for name in heads_in(checkpoint)]
    heads = [analyzer.head for analyzer in analyzers if isinstance(analyzer, HeadAnalyzer)]
    encoder = replace(heads[0].encoder, engine=TorchEngine(network, budget=4096))
    for head in heads:
        head.use(encoder)
    return pipeline
