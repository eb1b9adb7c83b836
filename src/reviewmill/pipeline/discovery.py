"""Finds the plugins, imports each on its own, and collects what it registers."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from reviewmill.contract import Analyzer
from reviewmill.errors import ReviewmillError
from reviewmill.pipeline import hooks
from reviewmill.pipeline.checks import check_analyzer, check_format, describe
from reviewmill.settings import Settings

ENTRY_POINT_GROUP = "reviewmill"
HOOK_NAMES = "register_analyzers and register_formats"


@dataclass(frozen=True)
class Registration:
    analyzer: Analyzer
    plugin: str
    replace: bool = False


@dataclass(frozen=True)
class Plugin:
    """What a plugin registered, or else the `error` that stopped it."""

    name: str
    origin: str
    analyzers: Sequence[Registration] = field(default=())
    formats: Sequence[Any] = field(default=())
    error: str | None = None


def discover(settings: Settings) -> list[Plugin]:
    """Every installed or named plugin, those that failed to load included."""
    plugins = []
    modules = set()
    for point in entry_points(group=ENTRY_POINT_GROUP):
        origin = f"{point.dist.name} {point.dist.version}" if point.dist else point.value
        plugins.append(_load(point.name, origin, point.load, settings))
        modules.add(point.value)

    for named in settings.plugin:
        path = Path(named).expanduser().resolve()
        is_file = path.suffix == ".py"
        identity = str(path) if is_file else named
        if identity not in modules:
            modules.add(identity)
            importer = partial(_import_file, path) if is_file else partial(_import_module, named)
            plugins.append(_load(path.stem if is_file else named, named, importer, settings))
    return plugins


def require_loaded(plugins: Sequence[Plugin], settings: Settings) -> None:
    """Refuse to go on without a plugin, unless the user has switched it off."""
    by_error: dict[str, list[Plugin]] = {}
    for plugin in plugins:
        if plugin.error and plugin.name not in settings.disable:
            by_error.setdefault(plugin.error, []).append(plugin)
    if by_error:
        raise ReviewmillError(
            "\n".join(_failure_to_load(error, failed) for error, failed in by_error.items())
        )


def load_formats(settings: Settings) -> list[Any]:
    """The dump formats that plugins register: those of installed plugins first."""
    plugins = discover(settings)
    require_loaded(plugins, settings)
    return [form for plugin in plugins if plugin.name not in settings.disable for form in plugin.formats]


def _failure_to_load(error: str, failed: Sequence[Plugin]) -> str:
    """An error that several plugins share, such as a wrong checkpoint, is no reason to switch them off."""
    if len(failed) > 1:
        return f"The plugins {', '.join(plugin.name for plugin in failed)} failed to load. {error}"
    name, origin = failed[0].name, failed[0].origin
    return f"The plugin {name} ({origin}) failed to load. {error} Mend it, or go without it: --disable {name}"


def _load(name: str, origin: str, importer: Callable[[], object], settings: Settings) -> Plugin:
    analyzers: list[Registration] = []
    formats: list[Any] = []

    def register(analyzer: Analyzer, *, replace: bool = False) -> None:
        check_analyzer(analyzer)
        analyzers.append(Registration(analyzer, plugin=name, replace=replace))

    def register_format(dump_format: object) -> None:
        check_format(dump_format)
        formats.append(dump_format)

    try:
        hook = _hooks_of(importer(), name)
        returned = hook.register_analyzers(register=register, settings=settings)
        returned += hook.register_formats(register=register_format, settings=settings)
        if returned and not (analyzers or formats):
            raise ReviewmillError("Its hook returns a value and registers nothing. Pass it to register().")
    except (Exception, SystemExit) as error:
        return Plugin(name, origin, error=describe(error))
    return Plugin(name, origin, analyzers=analyzers, formats=formats)


def _hooks_of(module: object, name: str) -> pluggy.HookRelay:
    # A manager for each plugin, because pluggy drops every plugin's results when one of them raises.
    manager = pluggy.PluginManager("reviewmill")
    manager.add_hookspecs(hooks)
    manager.register(module, name)

    for caller in manager.get_hookcallers(module) or ():
        if not caller.has_spec():
            raise ReviewmillError(f"There is no hook called {caller.name}. The hooks are {HOOK_NAMES}.")
    if not manager.get_hookcallers(module):
        raise ReviewmillError(f"It has no function marked @hookimpl. The hooks are {HOOK_NAMES}.")
    return manager.hook


def _import_module(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        raise ReviewmillError(
            f"No module {name} is installed. For a file, give its path, as in {name}.py."
        ) from None


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise ReviewmillError(f"There is no file {path}.")

    # Named for its whole path, so that a plugin called json.py hides nothing. It is compiled afresh,
    # because cached bytecode misses an edit of the same size within the same second.
    module = ModuleType(f"reviewmill_plugin_{sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module
