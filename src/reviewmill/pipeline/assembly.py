"""Makes a pipeline of the registered analyzers: chooses, configures, orders and versions them."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from hashlib import sha256
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from reviewmill.contract import Analyzer
from reviewmill.errors import ReviewmillError
from reviewmill.pipeline.checks import check_analyzer
from reviewmill.pipeline.discovery import Plugin, Registration, discover, require_loaded
from reviewmill.pipeline.running import Pipeline
from reviewmill.settings import Settings
from reviewmill.versions import Version
from reviewmill.wording import explain_invalid, suggest

Chosen = Mapping[str, Registration]


def load_pipeline(settings: Settings, extra: Sequence[Analyzer] = ()) -> Pipeline:
    """The analyzers in force, checked and in order. No model is loaded."""
    plugins = discover(settings)
    require_loaded(plugins, settings)
    return assemble(plugins, settings, extra)


def assemble(plugins: Sequence[Plugin], settings: Settings, extra: Sequence[Analyzer] = ()) -> Pipeline:
    """A pipeline of these plugins' analyzers. Each of `extra` takes the place of any that has its name."""
    offered = _without_duplicates(_not_switched_off(plugins, settings.disable))
    for analyzer in extra:
        check_analyzer(analyzer)
        offered[analyzer.name] = Registration(analyzer, plugin=type(analyzer).__module__, replace=True)

    names = {*offered, *(each.analyzer.name for plugin in plugins for each in plugin.analyzers)}
    _check_names(settings.disable, names | {plugin.name for plugin in plugins}, "disable")
    _check_names(settings.analyzers, names | set(settings.disable), "analyzers")

    chosen = {name: each for name, each in offered.items() if name not in settings.disable}
    _check_needs(chosen, settings.disable)

    ordered = [chosen[name] for name in _order(chosen)]
    versions: dict[str, Version] = {}
    for each in ordered:
        _configure(each.analyzer, settings.analyzers.get(each.analyzer.name, {}))
        versions[each.analyzer.name] = _version(each, versions)
    as_text = {name: str(version) for name, version in versions.items()}
    return Pipeline([each.analyzer for each in ordered], as_text, settings)


def _not_switched_off(plugins: Sequence[Plugin], disable: Collection[str]) -> Iterable[Registration]:
    """A name in `disable` means an analyzer, or the whole plugin if that has no analyzer of the name."""
    for plugin in plugins:
        has_namesake = any(each.analyzer.name == plugin.name for each in plugin.analyzers)
        if has_namesake or plugin.name not in disable:
            yield from (each for each in plugin.analyzers if each.analyzer.name not in disable)


def _without_duplicates(registrations: Iterable[Registration]) -> dict[str, Registration]:
    chosen: dict[str, Registration] = {}
    for each in sorted(registrations, key=lambda each: each.replace):
        name = each.analyzer.name
        rival = chosen.get(name)
        if rival and rival.replace == each.replace:
            if rival.plugin == each.plugin:
                raise ReviewmillError(
                    f"The analyzer {name} is registered twice, by a plugin called {each.plugin}. "
                    "If that is installed, do not also name its file with --plugin."
                )
            remedy = "Keep one." if each.replace else "Rename one, or use register(analyzer, replace=True)."
            raise ReviewmillError(
                f"The plugins {rival.plugin} and {each.plugin} both have an analyzer called {name}. {remedy}"
            )
        chosen[name] = each
    return chosen


def _check_names(given: Iterable[str], names: Collection[str], setting: str) -> None:
    for name in given:
        if name not in names:
            raise ReviewmillError(
                f"The setting {setting} names {name}, but there is no such analyzer. {suggest(name, names)}"
            )


def _check_needs(chosen: Chosen, disable: Collection[str]) -> None:
    for name, each in chosen.items():
        for need in each.analyzer.needs:
            if need in chosen:
                continue
            subject = f"The analyzer {name} (plugin {each.plugin}) needs {need}"
            if need not in disable:
                raise ReviewmillError(f"{subject}, which no plugin provides. {suggest(need, chosen)}")
            options = " ".join(f"--disable {other}" for other in sorted(_dependants(disable, chosen)))
            raise ReviewmillError(f"{subject}, which is switched off. Switch it on, or add: {options}")


def _dependants(names: Collection[str], chosen: Chosen) -> set[str]:
    direct = {name for name, each in chosen.items() if set(each.analyzer.needs) & set(names)}
    rest = {name: each for name, each in chosen.items() if name not in direct}
    return direct | _dependants(direct, rest) if direct else direct


def _order(chosen: Chosen) -> list[str]:
    graph = {
        name: [other for other in (*each.analyzer.needs, *each.analyzer.uses) if other in chosen]
        for name, each in chosen.items()
    }
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        cycle = " needs ".join(f"{name} (plugin {chosen[name].plugin})" for name in reversed(error.args[1]))
        raise ReviewmillError(f"Analyzers form a cycle: {cycle}. Remove one of those needs.") from None


def _configure(analyzer: Analyzer, values: Mapping[str, Any]) -> None:
    table = f"analyzers.{analyzer.name}"
    model = analyzer.Settings
    if model is None:
        if values:
            raise ReviewmillError(f"The analyzer {analyzer.name} takes no settings. Remove [{table}].")
        return
    if not (isinstance(model, type) and issubclass(model, BaseModel)):
        raise ReviewmillError(f"The Settings of {analyzer.name} must subclass pydantic.BaseModel.")

    try:
        analyzer.settings = model.model_validate(values, extra="forbid")
    except ValidationError as error:
        raise ReviewmillError(explain_invalid(error, model, table=table)) from None


def _version(registration: Registration, earlier: Mapping[str, Version]) -> Version:
    """It differs by language wherever the analyzer's own does, or that of one of its inputs."""
    analyzer = registration.analyzer
    own = Version(analyzer.version, analyzer.versions if "language" in earlier else {})
    inputs = {name: earlier[name] for name in (*analyzer.needs, *analyzer.uses) if name in earlier}

    def in_language(language: str | None) -> str:
        versions = {name: version.of(language) for name, version in inputs.items()}
        return _with_influences(own.of(language), versions, registration)

    languages = {language for version in (own, *inputs.values()) for language in version.by_language}
    return Version(in_language(None), {language: in_language(language) for language in languages})


def _with_influences(version: str, inputs: Mapping[str, str], registration: Registration) -> str:
    """The analyzer's own version, with a digest of whatever else its results depend on."""
    analyzer = registration.analyzer
    influences = {
        "inputs": inputs,
        "settings": analyzer.settings.model_dump() if analyzer.Settings else None,
        # A replacement may happen to share its version with the analyzer that it replaces.
        "replacement": type(analyzer).__name__ if registration.replace else None,
    }
    if not any(influences.values()):
        return version

    canonical = json.dumps(influences, sort_keys=True, default=_jsonable)
    return f"{version}+{sha256(canonical.encode()).hexdigest()[:10]}"


def _jsonable(value: object) -> Any:
    # A set's order differs from one process to the next, and a version must not.
    return sorted(value, key=repr) if isinstance(value, set | frozenset) else to_jsonable_python(value)
