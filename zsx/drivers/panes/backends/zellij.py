"""zellij. From 0.44 on an action can name its pane; before, it reaches only the one that a client is on."""

import fcntl
import json
import os
import re
import signal
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from msgspec.structs import replace

from zsx.core.driven import Pane
from zsx.core.errors import UsageError, ZsxError
from zsx.drivers.panes.backends.backend import Attachment, Key, Launch
from zsx.drivers.panes.backends.launching import handover, names
from zsx.drivers.panes.backends.programs import (
    PASTE_BEGINS,
    PASTE_ENDS,
    Program,
    ProgramError,
    as_arguments,
    gone,
    pasteable,
    screen_lines,
    typable,
    without_pane_ids,
)
from zsx.drivers.panes.backends.zellij_clients import hidden_client
from zsx.drivers.panes.processes import is_alive, opened_terminal, size_of, started_at, terminal_of

_CODES: dict[Key, str] = {
    "enter": "\r",
    "escape": "\x1b",
    "tab": "\t",
    "space": " ",
    "backspace": "\x7f",
    "up": "\x1b[A",
    "down": "\x1b[B",
    "right": "\x1b[C",
    "left": "\x1b[D",
    "ctrl+c": "\x03",
    "ctrl+u": "\x15",
}
_NAMES = {"escape": "Esc", "ctrl+c": "Ctrl c", "ctrl+u": "Ctrl u"}
# A tip would take the focus, and a saved session would offer to run the launcher again.
_OFF = ("--show-startup-tips", "--show-release-notes", "--session-serialization")
_SOCKETS = "ZELLIJ_SOCKET_DIR"
_UNSEEN = re.compile(r"no active (zellij )?session|not found|No session", re.IGNORECASE)


class Zellij:
    name = "zellij"

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._program = Program(
            "zellij", environment, "Install it with `brew install zellij`, or see zellij.dev."
        )

    @cached_property
    def _has_pane_ids(self) -> bool:
        version = re.findall(r"\d+", self._program.run("--version"))[:2]
        return tuple(map(int, version)) >= (0, 44)

    def start(self, launch: Launch) -> Pane:
        # No later session has this name, so it is safe to close even when its process cannot vouch for it.
        session = f"{next(names(launch))[:16]}-{os.urandom(3).hex()}"
        pane = Pane(self.name, session, "", 0, 0.0, "", label=session, workspace=session)

        def give_size(pid: int) -> None:
            before = size_of(pid)
            size = launch.columns, launch.rows
            with hidden_client(
                self._program, session, size, lambda: size_of(pid) != before or before == size
            ):
                pass

        with handover(launch, self.name) as launcher, TemporaryDirectory() as folder:
            layout = Path(folder, "layout.kdl")
            program, *arguments = (json.dumps(word, ensure_ascii=False) for word in launcher.command)
            layout.write_text(
                f"layout {{ tab {{ pane command={program} borderless=true {{ args {' '.join(arguments)}; }}; }}; }}"
            )
            options = ["--default-layout", str(layout), *(word for name in _OFF for word in (name, "false"))]
            try:
                self._program.run("attach", "--create-background", session, "options", *options)
                pane = launcher.complete(pane, give_size)
            except ZsxError:
                self.close(pane)
                raise
        return replace(pane, id=f"terminal_{launcher.pane_environment.get('ZELLIJ_PANE_ID', 0)}")

    def panes(self) -> list[Pane]:
        """zellij tells no pane's pid, but each pane's first process says which pane it is in."""
        panes = []
        sessions = self._sessions()
        for pid in psutil.pids() if sessions else ():
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if os.getsid(pid) != pid or " --server " not in " ".join(
                    psutil.Process(process.ppid()).cmdline()
                ):
                    continue
                environment = process.environ()
                session, number = (
                    environment.get("ZELLIJ_SESSION_NAME", ""),
                    environment.get("ZELLIJ_PANE_ID"),
                )
                is_ours = session in sessions and environment.get(_SOCKETS) == self._environment.get(_SOCKETS)
                if is_ours and number and (started := started_at(pid)):
                    id, label = f"terminal_{number}", f"{session}:{number}"
                    panes.append(
                        Pane(self.name, session, id, pid, started, process.cwd(), *size_of(pid), label=label)
                    )
        return panes

    def _sessions(self) -> list[str]:
        with suppress(ZsxError):  # as when there is none
            lines = self._program.run("list-sessions", "--no-formatting").splitlines()
            return [line.rpartition(" [Created")[0] for line in lines if "(EXITED" not in line]
        return []

    def find(self, target: str) -> Pane:
        found = [
            pane for pane in self.panes() if target in (pane.label, pane.server, f"{pane.server}:{pane.id}")
        ]
        if len(found) > 1:
            raise UsageError(
                f'"{target}" has several panes. Choose one: {", ".join(pane.label for pane in found)}.'
            )
        if not found:
            raise UsageError(
                f'zellij has no running pane "{target}". Name one as SESSION or SESSION:$ZELLIJ_PANE_ID.'
            )
        return found[0]

    def capture(self, pane: Pane) -> str:
        if not pane.workspace:
            _check(pane)
        if self._has_pane_ids:
            return screen_lines(self._act(pane, "dump-screen", "--pane-id", pane.id, "--ansi"))
        with self._focused(pane) as screen:
            return screen_lines(screen)

    def paste(self, pane: Pane, text: str) -> None:
        pieces = as_arguments(pasteable(text))
        if self._has_pane_ids and len(pieces) < 2:
            self._send(pane, "paste", pieces)
        else:  # zellij drops a bracket that comes by itself if the program has not asked for any
            self._send(pane, "write-chars", pieces and [PASTE_BEGINS, *pieces, PASTE_ENDS])

    def type(self, pane: Pane, text: str) -> None:
        self._send(pane, "write-chars", as_arguments(typable(text)))

    def press(self, pane: Pane, *keys: Key) -> None:
        if self._has_pane_ids:
            self._send(pane, "send-keys", [_NAMES.get(key, key.title()) for key in keys])
        else:
            self._send(pane, "write-chars", [_CODES[key] for key in keys])

    def _send(self, pane: Pane, action: str, pieces: list[str]) -> None:
        _check(pane)  # Enter would run an ended pane's command again
        with ExitStack() as stack:
            if not self._has_pane_ids:
                stack.enter_context(self._focused(pane))
            for piece in pieces:
                self._act(pane, action, *(("--pane-id", pane.id) if self._has_pane_ids else ()), "--", piece)

    @contextmanager
    def _focused(self, pane: Pane) -> Iterator[str]:
        """Gives the screen, while there is a client and every client is on this pane."""
        with ExitStack() as stack:
            if (terminal := stack.enter_context(opened_terminal(pane.pid))) is not None:
                with suppress(OSError):  # or one zsx would lean on another's client just as that goes
                    fcntl.flock(terminal, fcntl.LOCK_EX)
            dump = Path(stack.enter_context(TemporaryDirectory()), "screen")

            def is_dumped() -> bool:
                self._act(pane, "dump-screen", str(dump))
                return dump.exists()

            if not is_dumped():
                size = (
                    (pane.columns, pane.rows) if pane.workspace else (pane.columns + 2, pane.rows + 4)
                )  # its frame
                stack.enter_context(hidden_client(self._program, pane.server, size, is_dumped))
            if set(re.findall(r"^\d+ +(\S+)", self._act(pane, "list-clients"), re.MULTILINE)) != {pane.id}:
                raise ZsxError(
                    f"Before 0.44, zellij reaches only the focused pane, and that is not {pane.label}. "
                    "Attach and focus it, or update zellij."
                )
            yield dump.read_text(errors="replace")

    def _act(self, pane: Pane, *arguments: str) -> str:
        """A session that is busy with another client can pass for absent. Then nothing has been sent."""
        tries_left = 20 if is_alive(pane) else 2
        while True:
            try:
                return self._program.run("--session", pane.server, "action", *arguments)
            except ProgramError as error:
                if not (tries_left and _UNSEEN.search(error.said)):
                    raise error if is_alive(pane) else gone(pane) from None
            tries_left -= 1
            time.sleep(0.03)

    def close(self, pane: Pane) -> None:
        """Panes that the user has added keep the session."""
        if pane.workspace and all(
            each.pid == pane.pid for each in self.panes() if each.server == pane.server
        ):
            with suppress(ProgramError):
                self._program.run("delete-session", "--force", pane.workspace)
        if is_alive(pane):
            with suppress(OSError):
                os.killpg(pane.pid, signal.SIGHUP)

    def attachment(self, pane: Pane) -> Attachment:
        _check(pane)
        if self._environment.get("ZELLIJ_SESSION_NAME") == pane.server:
            raise UsageError(
                f"{pane.label} is in the zellij session that zsx runs in. Go there with zellij's keys."
            )
        lock_outer = "ctrl+g then " if "ZELLIJ" in self._environment else ""
        command = [self._program.path, "attach", pane.server]
        return Attachment(command, without_pane_ids(self._environment), f"{lock_outer}ctrl+o then d")


def _check(pane: Pane) -> None:
    """A process that outlives its pane has lost its terminal."""
    if not (is_alive(pane) and terminal_of(pane.pid)):
        raise gone(pane)
