"""Which sessions a living pi has open. It leaves no pid or lock that says so."""

import os
from collections.abc import Sequence

from zsx.sources.process_table import command_of
from zsx.sources.processes import presence_by_folder
from zsx.sources.source import Presence, Sought


def presence(sought: Sequence[Sought]) -> dict[str, Presence]:
    return presence_by_folder(_is_pi, sought)


def _is_pi(arguments: list[str]) -> bool:
    """It renames its process, which wipes the arguments. Older versions stay a script of node's."""
    program = next(iter(command_of(arguments)), "")
    name = os.path.basename(program)
    return name in ("pi", "pi-rpc") or (name == "cli.js" and "coding-agent/dist/" in program)
