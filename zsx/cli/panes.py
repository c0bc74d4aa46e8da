"""`pane` and `attach`."""

import shlex
import subprocess
import sys
from pathlib import Path

from zsx.cli.describing import report
from zsx.cli.opening import opened
from zsx.cli.output import note, say, say_json, say_table
from zsx.core.errors import UsageError, ZsxError
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line, terminal_safe
from zsx.sessions import panes, views
from zsx.sessions.inputs import working_folder


def start(
    command: list[str], cwd: Path | None, title: str, kind: str | None, slice: str | None, as_json: bool
) -> None:
    with opened() as sessions:
        session = panes.start_pane(sessions, command, working_folder(cwd), title, kind=kind, slice=slice)
        _report_new(sessions.runtime(session), as_json)


def adopt_target(target: str, title: str, kind: str | None, as_json: bool) -> None:
    with opened() as sessions:
        listed = [] if kind else [each.pane for each in panes.adoptable(sessions) if each.target == target]
        pane = listed[0] if len(listed) == 1 else panes.find_pane(sessions, target, kind)
        _report_new(sessions.runtime(panes.adopt(sessions, pane, title)), as_json)


def _report_new(state: SessionRuntime, as_json: bool) -> None:
    if as_json:
        say_json(views.summary(state))
        return
    say(state.id)
    id = state.id[:8]
    if state.open_pane:
        note(f"`zsx open {id}` shows it, `zsx send {id} TEXT` prompts it, and `zsx attach {id}` goes to it.")
    else:
        note(f"It has exited already. `zsx show {id}` has the last of its screen.")


def list_adoptable(as_json: bool) -> None:
    with opened() as sessions:
        found = panes.adoptable(sessions)
    if as_json:
        say_json(
            [
                {"target": each.target, "agent": each.agent, "backend": each.pane.backend}
                | {"pid": each.pane.pid, "cwd": each.pane.cwd, "command": each.pane.command}
                for each in found
            ]
        )
    elif not found:
        note("No pane runs an agent that zsx has not taken in. `zsx pane start -- COMMAND` starts one.")
    else:
        rows = [
            (
                one_line(each.target),
                each.pane.backend,
                one_line(each.agent or shlex.join(each.pane.command), 60),
                one_line(each.pane.cwd),
            )
            for each in found
        ]
        say_table([("TARGET", "BACKEND", "RUNS", "FOLDER"), *rows], may_cut=(-2, -1))


def revive_pane(prefix: str, as_json: bool) -> None:
    with opened() as sessions:
        panes.revive(sessions, state := sessions.runtime(sessions.find(prefix)))
        report("Still running:" if state.open_pane else "Revived", sessions.runtime(state.id), as_json)


def print_screen(prefix: str, as_json: bool) -> None:
    with opened() as sessions:
        state = sessions.runtime(sessions.find(prefix))
    text = terminal_safe(panes.screen_of(state)).rstrip()
    if as_json:
        say_json({"session": state.id, "screen": text})
    else:
        say(text)


def attach_to(prefix: str) -> int:
    with opened() as sessions:
        state = sessions.runtime(sessions.find(prefix))
        if state.kind == "pane" and not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise UsageError(
                f"Attaching needs a terminal. `zsx pane screen {state.id[:8]}` prints its screen."
            )
        attachment = panes.attachment(sessions, state)
    note(f"{attachment.way_back} comes back.")
    try:
        return subprocess.run(attachment.command, env=attachment.environment).returncode
    except OSError as error:
        raise ZsxError(
            f"Cannot run {attachment.command[0]}: {error.strerror}. Check that it is installed."
        ) from error
