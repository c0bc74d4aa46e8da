"""Running zsx on another machine through the user's own OpenSSH, and saying why that failed."""

import re
import shlex
from collections.abc import Sequence
from typing import IO

from zsx.config.hosts import HostSettings
from zsx.sessions.children import last_words

# ssh takes the first value that it is given, so the user's ssh_options win over these, and these over their config.
_OPTIONS = (
    "ConnectTimeout=10",
    "ServerAliveInterval=4",  # only a relay has a pulse: any other command would wait on a dead link for hours
    "ServerAliveCountMax=3",
    "ControlMaster=no",  # zsx kills its ssh, which would end every login that shared it
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    "PermitLocalCommand=no",
)
_NOT_FOUND = (126, 127)


def ssh_command(
    name: str, host: HostSettings, arguments: Sequence[str], *, terminal: bool = False
) -> list[str]:
    """Without a `terminal`, ssh asks nothing: it would have nobody to ask."""
    words = " ".join(map(_quoted, arguments))
    # A login shell, as only that has the PATH and the keys that the user has set.
    there = f"{host.command} {words}" if host.command else f'exec "$SHELL" -lc {_quoted(f"exec zsx {words}")}'
    options = [
        f"-o{each}" for each in (*_OPTIONS, *(("LogLevel=ERROR",) if terminal else ("BatchMode=yes",)))
    ]
    return ["ssh", *host.ssh_options, *options, "-t" if terminal else "-T", "--", host.ssh or name, there]


def _quoted(word: str) -> str:
    """Not as shlex does it: fish reads a backslash within single quotes, and zsh expands a bare =word."""
    if re.fullmatch(r"[\w./-]+", word, re.ASCII):
        return word
    return "'" + re.sub(r"['\\]", r"'\\\g<0>'", word) + "'"


def cannot_run(error: OSError) -> str:
    return f"Cannot run ssh: {error.strerror}. Check that OpenSSH is installed."


def failure(name: str, host: HostSettings, status: int | None, stderr: IO[bytes] | str) -> str:
    """For an ssh that has ended, or was ended, before the relay spoke."""
    said, attempt = last_words(stderr), shlex.join(["ssh", *host.ssh_options, host.ssh or name])
    if status in _NOT_FOUND:
        return f"{name} has no zsx{said}. Install it there, or name it in hosts.{name}.command."
    if status == 255:
        return f"Cannot reach {name}{said}. Check that `{attempt}` logs in without asking anything."
    what = "did not answer" if status is None else f"ended with status {status}"
    return f"zsx on {name} {what}{said}. Try `{attempt} zsx doctor`."
