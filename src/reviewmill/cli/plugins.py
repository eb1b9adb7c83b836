"""The `plugins` command."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import typer

from reviewmill.cli.options import AsJson, with_settings
from reviewmill.cli.terminal import show_table
from reviewmill.settings import Settings
from reviewmill.versions import describe_version

if TYPE_CHECKING:
    from reviewmill.pipeline import Pipeline, Plugin

commands = typer.Typer()


@commands.command()
@with_settings("plugin", "disable", "checkpoint")
def plugins(settings: Settings, as_json: AsJson = False) -> None:
    """List the analyzers and dump formats. Any plugin that failed to load is shown too."""
    from reviewmill.pipeline import assemble, discover, require_loaded

    found = discover(settings)
    pipeline = None
    try:
        require_loaded(found, settings)
        pipeline = assemble(found, settings)
    finally:
        # Shown even when the plugins cannot run together, which is when the list is needed most.
        listing = _listing(found, pipeline, settings)
        if as_json:
            print(json.dumps(listing, indent=2))
        else:
            _show_listing(listing)


def _listing(found: Sequence["Plugin"], pipeline: "Pipeline | None", settings: Settings) -> dict[str, Any]:
    analyzers = []
    for plugin in found:
        for analyzer in (registration.analyzer for registration in plugin.analyzers):
            is_on = pipeline is not None and pipeline.analyzers.get(analyzer.name) is analyzer
            is_off = analyzer.name in settings.disable or plugin.name in settings.disable
            version = pipeline.versions[analyzer.name] if pipeline and is_on else analyzer.version
            analyzers.append(
                {
                    "analyzer": analyzer.name,
                    "state": "on" if is_on else "off" if is_off else "replaced" if pipeline else "loaded",
                    "version": describe_version(version),
                    "needs": list(analyzer.needs),
                    "uses": list(analyzer.uses),
                    "from": plugin.origin,
                }
            )

    return {
        "analyzers": analyzers,
        "formats": [
            {"formats": [form.name for form in plugin.formats], "from": plugin.origin}
            for plugin in found
            if plugin.formats and plugin.name not in settings.disable
        ],
        "failed": [
            {"plugin": plugin.name, "state": "failed to load", "from": plugin.origin, "error": plugin.error}
            for plugin in found
            if plugin.error
        ],
    }


def _show_listing(listing: dict[str, Any]) -> None:
    for rows in filter(None, listing.values()):
        show_table(list(rows[0]), [list(row.values()) for row in rows])
