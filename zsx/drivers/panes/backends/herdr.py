"""herdr. A pane is named by its server's socket and its id, and checked by its process."""

import json
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from zsx.core.driven import Pane
from zsx.core.errors import UsageError, ZsxError
from zsx.drivers.panes.backends.backend import Attachment, Key, Launch, PaneGoneError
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
from zsx.drivers.panes.processes import runs_under, size_of, started_at

_SOCKET = "HERDR_SOCKET_PATH"


class Herdr:
    name = "herdr"

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._program = Program("herdr", environment, "See https://herdr.dev for how to get it.")

    def _server(self) -> str:
        """Starting one would also restore the user's saved workspaces, so that is left to them."""
        choice = {
            name: self._environment[name] for name in (_SOCKET, "HERDR_SESSION") if name in self._environment
        }
        with _understanding():
            status = json.loads(self._program.run("status", "server", "--json", environment=choice))
            if not status["running"]:
                raise UsageError("herdr is not running. Start it with `herdr` or `herdr server`.")
            return str(status["socket"])

    def start(self, launch: Launch) -> Pane:
        with handover(launch, self.name) as launcher, _understanding():
            server = self._server()
            options = ["--cwd", launch.cwd, "--label", next(names(launch)), "--no-focus"]
            made = self._ask(server, "workspace", "create", *options)
            workspace, id = made["workspace"]["workspace_id"], made["root_pane"]["pane_id"]
            try:
                # With no shell left behind, a prompt that comes too late cannot be run as a command.
                self._run(server, "pane", "run", id, f"exec {shlex.join(launcher.command)}")
                return launcher.complete(
                    Pane(self.name, server, id, 0, 0.0, "", label=id, workspace=workspace)
                )
            except ZsxError:
                with suppress(ProgramError):
                    self._run(server, "workspace", "close", workspace)
                raise

    def panes(self) -> list[Pane]:
        panes = []
        with suppress(ZsxError), _understanding():
            server = self._server()
            for each in self._ask(server, "pane", "list")["panes"]:
                id, cwd = each["pane_id"], each.get("foreground_cwd") or each.get("cwd", "")
                with suppress(ProgramError):
                    pid = self._first_pid(server, id)
                    if started := started_at(pid):
                        panes.append(Pane(self.name, server, id, pid, started, cwd, *size_of(pid), label=id))
        return panes

    def find(self, target: str) -> Pane:
        self._server()
        for pane in self.panes():
            if pane.id == target:
                return pane
        raise UsageError(f'herdr has no running pane "{target}". `herdr pane list` lists them.')

    def capture(self, pane: Pane) -> str:
        with self._checked(pane):
            return screen_lines(
                self._run(pane.server, "pane", "read", pane.id, "--source", "visible", "--format", "ansi")
            )

    def paste(self, pane: Pane, text: str) -> None:
        text = pasteable(text)
        self._write(pane, text and f"{PASTE_BEGINS}{text}{PASTE_ENDS}")

    def type(self, pane: Pane, text: str) -> None:
        self._write(pane, typable(text))

    def _write(self, pane: Pane, text: str) -> None:
        with self._checked(pane):
            for piece in as_arguments(text):
                self._run(pane.server, "pane", "send-text", pane.id, piece)

    def press(self, pane: Pane, *keys: Key) -> None:
        with self._checked(pane):
            if keys:
                self._run(
                    pane.server, "pane", "send-keys", pane.id, *(key.replace("escape", "esc") for key in keys)
                )

    def close(self, pane: Pane) -> None:
        """A workspace goes with its last pane."""
        with suppress(PaneGoneError), self._checked(pane):
            self._run(pane.server, "pane", "close", pane.id)

    def attachment(self, pane: Pane) -> Attachment:
        with self._checked(pane):
            terminal = self._ask(pane.server, "pane", "get", pane.id)["pane"]["terminal_id"]
        environment = {**without_pane_ids(self._environment), _SOCKET: pane.server}
        is_nested = "HERDR_ENV" in self._environment or "TMUX" in self._environment  # which take ctrl+b too
        way_back = "ctrl+b then " * (2 if is_nested else 1) + "q"
        return Attachment([self._program.path, "terminal", "attach", terminal], environment, way_back)

    @contextmanager
    def _checked(self, pane: Pane) -> Iterator[None]:
        """A server that starts again restores its panes' ids, with new shells in them."""
        try:
            with _understanding():
                if not runs_under(pane, self._first_pid(pane.server, pane.id)):
                    raise gone(pane)
                yield
        except ProgramError as error:
            is_gone = "not_found" in error.said or "not_running" in error.said or not started_at(pane.pid)
            raise gone(pane) if is_gone else error from None

    def _first_pid(self, server: str, id: str) -> int:
        return int(
            self._ask(server, "pane", "process-info", "--pane", id)["process_info"].get("shell_pid") or 0
        )

    def _ask(self, server: str, *arguments: str) -> Any:
        return json.loads(self._run(server, *arguments))["result"]

    def _run(self, server: str, *arguments: str) -> str:
        return self._program.run(*arguments, environment={_SOCKET: server})


@contextmanager
def _understanding() -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ZsxError("herdr gave an answer that zsx cannot read. Update both, or use tmux.") from None
