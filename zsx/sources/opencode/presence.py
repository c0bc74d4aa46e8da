"""Which sessions a living OpenCode has open. It leaves no pid or lock that says so."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

import psutil

from zsx.sources.processes import presence_by_folder
from zsx.sources.source import Presence, Sought

_PROGRAMS = frozenset({"opencode", "opencode.exe", ".opencode", "opencode2", "opencode-cli"})
_CLOCK_SLACK_MS = 2000
_LONGEST_SILENCE_MS = 10 * 60 * 1000


def presence(sought: Sequence[Sought]) -> dict[str, Presence]:
    found = presence_by_folder(lambda arguments: _is_opencode(arguments) and not _serves(arguments), sought)
    if unclaimed := [each for each in sought if each.at_work and each.native_id not in found]:
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                found |= dict.fromkeys(_served_by(process, unclaimed), Presence(pid=process.pid))
    return found


def _is_opencode(arguments: list[str]) -> bool:
    return bool(arguments) and os.path.basename(arguments[0]) in _PROGRAMS


def _serves(arguments: list[str]) -> bool:
    return next((word for word in arguments[1:] if word.islower() and word[0] != "-"), "") in ("serve", "web")


def _served_by(process: psutil.Process, sought: list[Sought]) -> Iterator[str]:
    """A server works in any folder. One on --stdio serves only its parent, which is found by its folder."""
    arguments = process.cmdline()
    if not (_is_opencode(arguments) and _serves(arguments)) or "--stdio" in arguments:
        return
    since = process.create_time() * 1000 - _CLOCK_SLACK_MS
    if (
        "--service" not in arguments
    ):  # that one runs them all; beside any other, a session's own may have died
        since = max(since, time.time() * 1000 - _LONGEST_SILENCE_MS)
    if recent := [each for each in sought if each.updated_at >= since]:
        held = {file.path for file in process.open_files()}
        yield from (each.native_id for each in recent if os.path.realpath(each.path) in held)
