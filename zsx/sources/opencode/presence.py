"""Which sessions a living OpenCode has open. It leaves no pid or lock that says so."""

import os
import time
from collections.abc import Iterator, Sequence

from zsx.sources.guessing import CLOCK_SLACK_MS, presence_by_folder
from zsx.sources.process_table import Process, open_files, processes
from zsx.sources.source import Presence, Sought

_PROGRAMS = frozenset({"opencode", "opencode.exe", ".opencode", "opencode2", "opencode-cli"})
_LONGEST_SILENCE_MS = 10 * 60 * 1000


def presence(sought: Sequence[Sought]) -> dict[str, Presence]:
    found = presence_by_folder(lambda arguments: _is_opencode(arguments) and not _serves(arguments), sought)
    if unclaimed := [each for each in sought if each.at_work and each.native_id not in found]:
        for server in processes(lambda arguments: _is_opencode(arguments) and _serves(arguments)):
            found |= dict.fromkeys(_served_by(server, unclaimed), Presence(pid=server.pid, is_guess=True))
    return found


def _is_opencode(arguments: list[str]) -> bool:
    return os.path.basename(arguments[0]) in _PROGRAMS


def _serves(arguments: list[str]) -> bool:
    return next((word for word in arguments[1:] if word.islower() and word[0] != "-"), "") in ("serve", "web")


def _served_by(process: Process, sought: list[Sought]) -> Iterator[str]:
    """A server works in any folder. One on --stdio serves only its parent, which is found by its folder."""
    if "--stdio" in process.arguments:
        return
    since = process.started - CLOCK_SLACK_MS
    # A service runs them all. Beside any other server, a session's own may have died.
    if "--service" not in process.arguments:
        since = max(since, time.time() * 1000 - _LONGEST_SILENCE_MS)
    if recent := [each for each in sought if each.updated_at >= since]:
        held = open_files(process.pid)
        yield from (each.native_id for each in recent if os.path.realpath(each.path) in held)
