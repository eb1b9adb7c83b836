"""Finding plugins, and ordering and running their analyzers. Nothing here knows of SQL."""

from reviewmill.pipeline.assembly import assemble, load_pipeline
from reviewmill.pipeline.discovery import Plugin, discover, load_formats
from reviewmill.pipeline.running import Analysis, Pipeline, Status

__all__ = [
    "Analysis",
    "Pipeline",
    "Plugin",
    "Status",
    "assemble",
    "discover",
    "load_formats",
    "load_pipeline",
]
