"""Waiting for changes in the agents' folders."""

import os
import selectors
import sys
import time
from collections.abc import Mapping
from contextlib import suppress

from zsx.sessions.file_changes.waiting import FileChanges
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
        self._pids: set[int] = set()
        self._exits: dict[int, int] = {}  # by pid, a descriptor that is readable once the process has ended

    def wake_at_exits(self, pids: set[int]) -> None:
        """An agent that is killed changes no file, nor do some that quit."""
        for pid in self._exits.keys() - pids:
            self._forget(pid)
        if sys.platform == "linux":
            for pid in pids - self._pids:
                with suppress(OSError, AttributeError):  # it is gone, or the system is too old
                    self._exits[pid] = os.pidfd_open(pid)
                    self._ready.register(self._exits[pid], selectors.EVENT_READ)
        self._pids = pids

    @property
    def hears_all_exits(self) -> bool:
        return len(self._exits) == len(self._pids)

    def close(self) -> None:
        super().close()
        while self._exits:
            os.close(self._exits.popitem()[1])

    def _has_other_news(self, ready: set[int]) -> bool:
        ended = [pid for pid, descriptor in self._exits.items() if descriptor in ready]
        for pid in ended:
            self._forget(pid)
        return bool(ended)

    def _forget(self, pid: int) -> None:
        os.close(self._ready.unregister(self._exits.pop(pid)).fd)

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
