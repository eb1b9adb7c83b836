"""Command-line options made from the settings, so that each is declared once."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from reviewmill.settings import Settings, load_settings

Command = Callable[..., None]

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

ANALYZER_OPTIONS = ("plugin", "disable", "checkpoint", "stars_model", "device", "threads")


def with_settings(*names: str) -> Callable[[Command], Command]:
    """Give a command an option for each named setting, and pass it the outcome as `settings`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def call(**arguments: Any) -> None:
            flags = {name: arguments.pop(name) for name in names}
            given = {name: value for name, value in flags.items() if value is not None}
            command(settings=load_settings(**given), **arguments)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "settings"]
        parameters = [*own, *map(_option, names)]
        call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return call

    return decorate


def _option(name: str) -> inspect.Parameter:
    field = Settings.model_fields[name]
    default = f" Default: {field.default}." if field.default else ""
    option = typer.Option("--" + name.replace("_", "-"), help=f"{field.description}{default}")
    kind: Any = field.annotation
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )
