"""Finding plugins, and ordering and running their analyzers. Nothing here knows of SQL."""

from reviewmill.pipeline.assembly import assemble, load_pipeline
from reviewmill.pipeline.checks import check_analyzer
from reviewmill.pipeline.discovery import Plugin, discover, load_formats, require_loaded
from reviewmill.pipeline.running import Analysis, Pipeline, Status

__all__ = [
    "Analysis",
    "Pipeline",
    "Plugin",
    "Status",
    "assemble",
    "check_analyzer",
    "discover",
    "load_formats",
    "load_pipeline",
    "require_loaded",
]
