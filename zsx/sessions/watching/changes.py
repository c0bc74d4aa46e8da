"""Waiting for changes in the agents' folders."""

import time
from collections.abc import Mapping

from zsx.sessions.file_changes import FileChanges
from zsx.sessions.watching.listing import places
from zsx.sources.registry import Agent

# SQLite writes a commit to the -wal, syncs it, and only then shows it, through memory that raises no event.
_ECHOES_S = (0.05, 0.15, 1.0)


class AgentChanges(FileChanges):
    """A change to a database is reported again a few times."""

    def __init__(self, agents: Mapping[str, Agent], *others: str, poll: bool) -> None:
        folders = [(place.path, place.recursive) for _, _, place in places(agents)]
        super().__init__([*folders, *((folder, False) for folder in others)], poll=poll)
        self._echoes: dict[str, list[float]] = {}

    def wait(self, timeout_s: float | None) -> set[str]:
        if self._echoes:
            soonest = max(0.0, min(map(min, self._echoes.values())) - time.monotonic())
            timeout_s = soonest if timeout_s is None else min(timeout_s, soonest)
        changed, now = super().wait(timeout_s), time.monotonic()
        echoed = {path for path, times in self._echoes.items() if times[0] <= now}
        self._echoes = {
            path: later for path, times in self._echoes.items() if (later := [at for at in times if at > now])
        }
        self._echoes |= {path: [now + s for s in _ECHOES_S] for path in changed if path.endswith("-wal")}
        return changed | echoed
