"""The terminals behind the tmux that this process was started in.

By default tmux passes no notification on, and never one from a hidden pane, so they are written to directly.
"""

import os
import subprocess
import time
from contextlib import suppress
from typing import NamedTuple

STILL_THERE_S = 30  # after a key, where the terminal does not report its focus
_PATIENCE_S = 2
_FIELDS = (
    "client_activity",
    "client_tty",
    "client_termname",
    "client_termtype",
    "client_flags",
    "window_id",
    "SSH_CONNECTION",  # a session takes it from the client that last attached
    "focus-events",
)


class Client(NamedTuple):
    tty: str
    terminal: str  # its TERM, and the name that it gave tmux
    is_remote: bool
    window: str
    is_looked_at: bool

    def write(self, text: str) -> None:
        with suppress(OSError):  # it has just detached, or is stuck
            descriptor = os.open(self.tty, os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK)
            try:
                os.write(descriptor, text.encode())
            finally:
                os.close(descriptor)


def is_inside() -> bool:
    return bool(os.environ.get("TMUX"))


def clients() -> list[Client]:
    """The one that was used last comes first."""
    rows = [line.split("|") for line in _ask("list-clients", "-F", "|".join(f"#{{{n}}}" for n in _FIELDS))]
    rows = [row for row in rows if len(row) == len(_FIELDS) and row[0].isdecimal()]
    return [
        Client(tty, f"{term} {name}", bool(ssh), window, _is_looked_at(flags, asks, int(used_at)))
        for used_at, tty, term, name, flags, window, ssh, asks in sorted(rows, key=lambda row: -int(row[0]))
        if tty and "control-mode" not in flags
    ]


def is_pane_in_sight() -> bool:
    if not (pane := os.environ.get("TMUX_PANE")):
        return False
    windows = _ask("display-message", "-p", "-t", pane, "#{?pane_active,#{window_id},}")
    return any(client.is_looked_at and client.window in windows for client in clients())


def _is_looked_at(flags: str, focus_events: str, used_at: int) -> bool:
    """Unless tmux is set to ask for focus events, it takes every client for focused."""
    return "focused" in flags if focus_events in ("1", "on") else time.time() - used_at < STILL_THERE_S


def _ask(*arguments: str) -> list[str]:
    if is_inside():
        with suppress(OSError, subprocess.TimeoutExpired):
            done = subprocess.run(
                ["tmux", *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE_S
            )
            return done.stdout.decode(errors="replace").splitlines()
    return []
