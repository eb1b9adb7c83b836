"""The hooks that a plugin may implement. An implementation may leave out `settings`."""

from collections.abc import Callable
from typing import Any, Protocol

import pluggy

from reviewmill.contract import Analyzer
from reviewmill.settings import Settings

hookspec = pluggy.HookspecMarker("reviewmill")


class RegisterAnalyzer(Protocol):
    def __call__(self, analyzer: Analyzer, *, replace: bool = False) -> None:
        """Add an analyzer. With `replace`, it takes the place of another plugin's analyzer of that name."""


@hookspec
def register_analyzers(register: RegisterAnalyzer, settings: Settings) -> None:
    """Call `register` with each analyzer. This runs for every command, so leave slow work to `setup`."""


@hookspec
def register_formats(register: Callable[[Any], None], settings: Settings) -> None:
    """Call `register` with each dump format."""
