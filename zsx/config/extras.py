"""The optional parts of zsx, and the command that adds one to this very installation."""

import shlex
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from zsx.core.errors import UsageError

Extra = Literal["web", "lark"]
_MODULES: dict[Extra, str] = {"web": "textual_serve", "lark": "lark_oapi"}


def require_extra(extra: Extra) -> None:
    if find_spec(_MODULES[extra]) is None:
        raise UsageError(f"This needs zsx's {extra} extra. Add it with: {_command_to_add(extra)}")


def _command_to_add(extra: Extra) -> str:
    """It names the extra's own packages, as a registry may hold another project called zsx."""
    from importlib.metadata import requires

    requirements = (each.partition(";") for each in requires("zsx") or ())
    packages = [name.strip() for name, _, marker in requirements if f"'{extra}'" in marker.replace('"', "'")]
    if Path(sys.prefix, "pipx_metadata.json").exists():
        return shlex.join(["pipx", "inject", Path(sys.prefix).name, *packages])
    if find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *packages])
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, *packages])
