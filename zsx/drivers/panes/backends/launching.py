"""Hands a command and its environment to the launcher in a new pane."""

import json
import os
import re
import shutil
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from msgspec.structs import replace

from zsx.core.driven import Pane
from zsx.core.errors import UsageError, ZsxError
from zsx.drivers.panes.backends.backend import Launch
from zsx.drivers.panes.backends.programs import PANE_IDS, TIMEOUT_S
from zsx.drivers.panes.processes import size_of, started_at

_OF_THE_TERMINAL = {*PANE_IDS, "HERDR_SOCKET_PATH", "HERDR_BIN_PATH"}
_OF_THE_TERMINAL |= {"TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLUMNS", "LINES"}
_LONGEST_FOLDER = 70  # a socket's whole path has about 100 bytes


class Handover:
    def __init__(self, launch: Launch, listener: socket.socket, program: str) -> None:
        self._launch, self._listener, self._program = launch, listener, program
        script = Path(__file__).with_name("launcher.py")
        self.command = [sys.executable, "-I", "-S", str(script), listener.getsockname()]
        self.pane_environment: dict[str, str] = {}  # what the multiplexer gave, once it is complete

    def complete(self, pane: Pane, prepare: Callable[[int], None] = lambda pid: None) -> Pane:
        """Waits until the command runs, and fills in its pane. `prepare` is called just before it does."""
        launch = self._launch
        try:
            connection, _ = self._listener.accept()
            connection.settimeout(TIMEOUT_S)
            with connection, connection.makefile("rb") as lines:
                pid, self.pane_environment = json.loads(lines.readline())
                started = started_at(pid) or 0.0
                prepare(pid)
                columns, rows = size_of(pid)
                order = [list(launch.command), launch.cwd, self._environment()]
                connection.sendall(json.dumps(order).encode() + b"\n")
                failure = lines.read().decode()
        except (OSError, ValueError):
            raise ZsxError(
                f"{self._program} made a pane, but ran nothing in it. "
                f"Check that `{self._program}` works by itself and keeps a detached session."
            ) from None
        if failure:
            raise UsageError(f"Cannot run {launch.command[0]}: {failure}. Check the command.")
        pane = replace(pane, pid=pid, process_started=started, columns=columns, rows=rows)
        return replace(pane, cwd=launch.cwd, command=tuple(launch.command))

    def _environment(self) -> dict[str, str]:
        given = {
            name: value for name, value in self._launch.environment.items() if name not in _OF_THE_TERMINAL
        }
        own = {name: value for name, value in self.pane_environment.items() if name in _OF_THE_TERMINAL}
        return {"TERM": "xterm-256color", **given, **own, "PWD": self._launch.cwd}


@contextmanager
def handover(launch: Launch, program: str) -> Iterator[Handover]:
    _check(launch)
    parent = gettempdir() if len(os.fsencode(gettempdir())) <= _LONGEST_FOLDER else "/tmp"
    with TemporaryDirectory(prefix="zsx-", dir=parent) as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/launch")
        listener.listen()
        listener.settimeout(TIMEOUT_S)
        yield Handover(launch, listener, program)


def _check(launch: Launch) -> None:
    if not launch.command or not launch.command[0]:
        raise UsageError("There is no command to run. Give one, such as claude.")
    if not Path(launch.cwd).is_dir():
        raise UsageError(f"There is no folder {launch.cwd}. Make it, or choose another.")
    program = launch.command[0]
    places = [""] if os.sep in program else os.get_exec_path(launch.environment)
    if not any(shutil.which(str(Path(launch.cwd, place, program))) for place in places):
        raise UsageError(f"There is no program called {program}. Install it, or give its full path.")


def names(launch: Launch) -> Iterator[str]:
    """The launch's name in letters that every multiplexer takes, then the same with a number."""
    name = re.sub(r"[^A-Za-z0-9_]+", "-", launch.name).strip("-")[:24] or "zsx"
    yield name
    yield from (f"{name}-{number}" for number in count(2))
