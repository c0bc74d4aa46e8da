"""Starting a session's pane, for the first time or again."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from zsx.core.driven import Pane
from zsx.core.errors import UsageError
from zsx.core.runtime import SessionRuntime
from zsx.drivers.elsewhere import open_elsewhere
from zsx.drivers.panes.backends import backend
from zsx.drivers.panes.backends.backend import Launch
from zsx.drivers.panes.processes import is_alive, terminal_of, ticks_of
from zsx.drivers.panes.screens.commands import resuming, resuming_by_script
from zsx.drivers.panes.slices import in_slice
from zsx.drivers.transcripts import Transcripts

_LONGEST_SCRIPT = 1 << 16


def open_pane(
    session: str, kind: str, command: Sequence[str], cwd: str, slice: str, environment: Mapping[str, str]
) -> Pane:
    """`kind` names the backend."""
    whole = in_slice(command, slice, environment) if slice else command
    launch = Launch(f"zsx-{session[:8]}", whole, cwd, {**environment, "ZSX_SESSION": session})
    pane = backend(kind, environment).start(launch)
    return replace(pane, command=tuple(command), slice=slice, process_ticks=ticks_of(pane.pid))


def revived(state: SessionRuntime, transcripts: Transcripts, environment: Mapping[str, str]) -> Pane:
    """On the session's own conversation, and with the backend that it was made with."""
    old = state.driven.pane
    assert old
    if old.is_adopted and is_alive(old):  # zsx had only let go of it
        return old
    if not os.path.isdir(old.cwd):  # noqa: PTH112
        raise UsageError(
            f"The folder {old.cwd} is gone. Restore it, or go on with `zsx fork {state.id[:8]}`."
        )
    command: Sequence[str] = old.command
    if native_id := state.native_id:
        if (twin := transcripts.look(state.agent, native_id)) and twin.pid and terminal_of(twin.pid):
            raise open_elsewhere(state.agent, twin.pid)
        command = (
            resuming(state.agent, command, native_id)
            or resuming_by_script(state.agent, command, _script(old, environment), native_id)
            or command
        )
    return replace(
        open_pane(state.id, old.backend, command, old.cwd, old.slice, environment), command=old.command
    )


def _script(pane: Pane, environment: Mapping[str, str]) -> str:
    """The text of the shell script that its command runs, if it does."""
    program = next(iter(pane.command), "")
    program = str(Path(pane.cwd, program)) if os.sep in program else program
    with (
        suppress(OSError),
        Path(shutil.which(program, path=environment.get("PATH")) or "").open("rb") as file,
    ):
        text = file.read(_LONGEST_SCRIPT).decode(errors="replace")
        if re.match(r"#!.*sh\b", text) and not file.read(1):
            return text
    return ""
