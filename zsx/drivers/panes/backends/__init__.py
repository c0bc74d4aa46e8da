"""The multiplexers, behind one protocol."""

from collections.abc import Mapping
from importlib import import_module
from typing import get_args

from zsx.config.panes import BackendName
from zsx.core.errors import UsageError
from zsx.drivers.panes.backends.backend import Backend

BACKENDS: tuple[str, ...] = get_args(BackendName)


def backend(name: str, environment: Mapping[str, str]) -> Backend:
    if name not in BACKENDS:
        raise UsageError(f'There is no backend called "{name}". Choose one of {", ".join(BACKENDS)}.')
    made: Backend = getattr(import_module(f"{__name__}.{name}"), name.title())(environment)
    return made
