"""Two live sessions, of any agents, that edit the same file."""

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

from zsx.core.runtime import SessionRuntime

WINDOW_MS = 3600 * 1000  # an edit older than this has surely been seen by the other session
_FAREWELL_MS = 120 * 1000  # for so long, the edits of an agent that has gone are still news


class Clash(NamedTuple):
    path: str
    other: SessionRuntime

    def __str__(self) -> str:
        return f'{self.path} is also being edited by the {self.other.agent} session "{self.other.title}".'


def find_clashes(states: Iterable[SessionRuntime], now: int) -> dict[str, list[Clash]]:
    """By session. A file of one machine is none of another's."""
    editors: dict[tuple[str | None, str], dict[str, SessionRuntime]] = defaultdict(dict)
    for state in states:
        if now - state.updated_at < WINDOW_MS and state.ended_reason is None:
            for path, at in state.modified_files.items():
                is_inherited = state.parent and at < state.started_at
                if now - at < WINDOW_MS and not is_inherited:
                    editors[state.host, _real_path(state.cwd, path, is_here=not state.host)][state.id] = state
    clashes = defaultdict(list)
    for (_, path), sessions in editors.items():
        for one, other in permutations(sessions.values(), 2):
            if _is_live(one, other, now) and _is_live(other, one, now):
                clashes[one.id].append(Clash(path, other))
    return dict(clashes)


def _is_live(state: SessionRuntime, other: SessionRuntime, now: int) -> bool:
    """One that had stopped before the other began merely handed its work on."""
    if state.needs_worker or state.agent_open or state.open_pane or state.helpers:
        return True
    has_left = state.is_watched and now - state.updated_at > _FAREWELL_MS
    return state.updated_at >= other.started_at and not has_left


@lru_cache(maxsize=4096)
def _real_path(cwd: str, path: str, *, is_here: bool) -> str:
    joined = os.path.join(cwd, path).replace("\0", "")  # noqa: PTH118
    if not joined.startswith("/"):
        return joined
    return os.path.realpath(joined) if is_here else os.path.normpath(joined)
