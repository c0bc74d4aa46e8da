"""Sending one notice by every channel that the settings and this process's place allow."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import msgspec

from zsx.config.endpoints import key_variables
from zsx.config.settings import Notify, Settings
from zsx.core.text import terminal_safe
from zsx.sessions.children import last_words, own_environment
from zsx.sessions.notices import desktop, tmux
from zsx.sessions.notices.due import Notice

Write = Callable[[str], object]
COMMAND_TIMEOUT_S = 60
_NOTIFIER_TIMEOUT_S = 5


class Reach(NamedTuple):
    route: desktop.Route
    write: Write | None  # to the terminal that the user is at


def reach(notify: Notify, terminal: Write | None) -> Reach:
    """`terminal` writes to this process's own, if it has one."""
    write, name, is_remote = terminal, None, "SSH_CONNECTION" in os.environ
    if tmux.is_inside():
        write = None
        for client in tmux.clients()[:1]:
            write, name, is_remote = client.write, client.terminal, client.is_remote
    elif terminal:
        name = desktop.own_terminal()
    route = desktop.choose_route(name, is_remote) if notify.desktop == "auto" else notify.desktop
    return Reach(route if write or route == "system" else "off", write)


def send(notice: Notice, settings: Settings, terminal: Write | None = None) -> list[str]:
    """Gives what went wrong."""
    notify, problems = settings.notify, []
    route, write = reach(notify, terminal)
    if notify.bell and (ring := terminal or write):  # rung in a pane, it also flags the pane's window
        ring("\a")
    hidden = key_variables(settings)
    environment = {name: value for name, value in own_environment().items() if name not in hidden}
    if route == "system":
        command = desktop.notifier_command(notice)
        if problem := _run(command, b"", environment, _NOTIFIER_TIMEOUT_S):
            problems.append(f'{command[0]} {problem}. Mend it, or set notify.desktop to "off".')
    elif write and route != "off":
        write(desktop.sequence(route, notice))
    if notify.command.strip():
        details = _details(notice)
        for name, value in (details | {"request": notice.request and notice.request.id}).items():
            environment[f"ZSX_NOTICE_{name.upper()}"] = terminal_safe(str(value or ""))
        data = msgspec.json.encode(details) + b"\n"
        if problem := _run(["/bin/sh", "-c", notify.command], data, environment, COMMAND_TIMEOUT_S):
            problems.append(f"notify.command {problem}. Try it with `zsx attention --test`.")
    return problems


def _details(notice: Notice) -> dict[str, object]:
    names = ("event", "kind", "session", "agent", "title", "cwd", "text", "heading", "body", "request")
    return {name: getattr(notice, name) for name in names}


def _run(command: list[str], data: bytes, environment: dict[str, str], timeout_s: float) -> str | None:
    """Through files and not pipes, so that neither unread input nor a child left running holds it up."""
    try:
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stderr:
            stdin.write(data)
            stdin.seek(0)
            process = subprocess.Popen(
                command,
                stdin=stdin,
                stdout=subprocess.DEVNULL,
                stderr=stderr,
                cwd="/",
                env=environment,
                start_new_session=True,
            )
            try:
                if not (status := process.wait(timeout_s)):
                    return None
            except subprocess.TimeoutExpired:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                return f"was stopped after {timeout_s:g} s"
            said = last_words(stderr)
    except (OSError, ValueError) as error:
        return f"could not start ({getattr(error, 'strerror', error)})"
    return f"exited with status {status}{said}"
