"""Running a command on another machine, through ssh. `relayed` is the far end."""

import json
import os
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, TextIO

from zsx.cli.hosts.arguments import CommandLine
from zsx.cli.hosts.relayed import BEGUN
from zsx.cli.output import note, write
from zsx.config.folders import Folders
from zsx.config.hosts import HostSettings
from zsx.core.errors import UsageError, ZsxError
from zsx.core.text import one_line, terminal_safe
from zsx.sessions.children import own_environment
from zsx.sessions.machines.paths import spellings
from zsx.sessions.machines.ssh import cannot_run, failure, ssh_command
from zsx.sessions.trusting import is_the_user

_PLAIN = ("show", "log", "rename", "archive", "answer", "stop")  # they ask nothing and draw nothing
_OF_A_FOLDER = ("pane start", "hive", "workflow", "trust", "lessons")
_THE_USERS_ALONE = ("attention", "reply", "config set", "attach", "serve", "relay")
_LINK_FAILED = (126, 127, 255)
_MOST_BYTES = 1 << 26  # of a line


def run_there(name: str, host: HostSettings, line: CommandLine) -> int:
    is_user = is_the_user(Folders.from_environment())
    if not is_user and line.name in _THE_USERS_ALONE:
        raise UsageError(f"A session's tools cannot run `zsx {line.name}` on {name}. Use your own terminal.")
    folders, needs_folder = _folders(line)
    tool_of = "" if is_user else os.environ.get("ZSX_SESSION") or "unknown"
    with ExitStack() as stack:
        stdin = _stdin(name, line, stack)
        terminal = not stdin and line.name not in _PLAIN and all(map(os.isatty, range(3)))
        about = {"host": name, "folders": folders, "needs_folder": needs_folder, "tool_of": tool_of}
        command = ssh_command(name, host, ["relayed", json.dumps(about), *line.words()], terminal=terminal)
        if terminal:
            status, noise, has_begun = _in_terminal(command), "", False
        else:
            status, noise, has_begun = _piped(command, stdin)
    if status in _LINK_FAILED and has_begun:
        raise ZsxError(f"The link to {name} has dropped. The command may or may not have been carried out.")
    if status in _LINK_FAILED or not (has_begun or terminal):
        # On a terminal zsx sees none of the output, and ssh ends alike for a refusal and for a drop.
        unsure = " If the command had begun, it may have been carried out." * (terminal and status == 255)
        raise ZsxError(failure(name, host, status, noise) + unsure)
    return status if status >= 0 else 128 - status


def _folders(line: CommandLine) -> tuple[list[str], bool]:
    """Where it is to run, by preference, and whether that machine's home will not do instead."""
    for key in ("cwd", "folder"):
        if given := line.values.get(key):
            line.values[key] = "."
            return spellings(Path(given)), True
    with suppress(FileNotFoundError):
        return spellings(Path.cwd()), line.name.startswith(_OF_A_FOLDER) and not line.ids()
    return [], line.name.startswith(_OF_A_FOLDER)


def _stdin(name: str, line: CommandLine, stack: ExitStack) -> IO[bytes] | None:
    """Only for a command that reads it, as ssh would use up the input of a loop around zsx."""
    if line.name == "workflow" and os.path.isfile(file := line.values.get("name") or ""):  # noqa: PTH113
        note(f"{one_line(file)} is read on {name}, and not here.")
    if line.name == "import" and (file := line.values.get("file") or "-") != "-":
        line.values["file"] = "-"
        try:
            return stack.enter_context(Path(file).open("rb"))
        except OSError as error:
            raise UsageError(
                f"Cannot read {one_line(file)}: {error.strerror}. Give a file of this machine."
            ) from None
    return sys.stdin.buffer if "-" in line.words() else None


def _start(command: list[str], **streams: IO[bytes] | int) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(command, env=own_environment(), **streams)  # type: ignore[call-overload,no-any-return]
    except OSError as error:
        raise ZsxError(cannot_run(error)) from error


def _in_terminal(command: list[str]) -> int:
    with _start(command) as process:
        return process.wait()


def _piped(command: list[str], stdin: IO[bytes] | None) -> tuple[int, str, bool]:
    """Its status, what was said on stderr before zsx began, and whether it did."""
    pipe, noise = subprocess.PIPE, bytearray()
    with _start(command, stdin=stdin or subprocess.DEVNULL, stdout=pipe, stderr=pipe) as process:
        errors = threading.Thread(target=_copy, args=(process.stderr, sys.stderr, noise), daemon=True)
        errors.start()
        try:
            assert process.stdout
            has_begun = _copy(process.stdout, sys.stdout, bytearray())
            status = process.wait()
        finally:
            process.kill()
            errors.join(2)
    return status, noise.decode(errors="replace"), has_begun


def _copy(source: IO[bytes], sink: TextIO, noise: bytearray) -> bool:
    """What a login script prints is no part of the output."""
    has_begun = False
    while data := source.readline(_MOST_BYTES):
        if has_begun:
            write(sink, terminal_safe(data.decode(errors="replace")), "utf-8")
        elif not (has_begun := data.endswith(BEGUN)):
            noise[:] = (noise + data)[-2000:]
    return has_begun
