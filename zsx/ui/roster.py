"""Which sessions the list shows, and in what order. A row keeps its place, whatever its session does."""

from collections.abc import Iterable, Mapping

from zsx.core.projects import Place, project_of
from zsx.core.runtime import SessionRuntime

_RECENT_MS = 24 * 3600 * 1000
_ALWAYS_LISTED = 5


class Roster:
    def __init__(self, sessions: Mapping[str, SessionRuntime], now: int) -> None:
        self._sessions = sessions
        self.hosts: list[str] = []  # their groups come after this machine's, in this order
        self.filter = ""
        self.with_history = False
        self.first_row = 0
        # The session that the list last scrolled to, and its height then.
        self.followed: tuple[str, int] | None = None
        latest = sorted(sessions.values(), key=lambda state: state.updated_at, reverse=True)
        latest = [state for state in latest if state.status != "ended"]
        recent = [
            state for rank, state in enumerate(latest) if rank < _ALWAYS_LISTED or _is_recent(state, now)
        ]
        self._listed = dict.fromkeys(state.id for state in sorted(recent, key=lambda state: state.started_at))

    def include(self, session: str) -> None:
        self._listed.setdefault(session)

    def review(self, watched: Iterable[str], kept: str, now: int) -> None:
        """List those of these watched sessions that are recent. They come newest first."""
        for state in filter(None, map(self._sessions.get, watched)):
            if state.status == "ended":
                if state.id != kept and state.kind != "pane":  # one that has died should be seen
                    self.exclude(state.id)
            elif _is_recent(state, now) or len(self._listed) < _ALWAYS_LISTED:
                self.include(state.id)

    def replace(self, old: str, new: str) -> None:
        """In the same row."""
        self._listed = dict.fromkeys(new if each == old else each for each in self._listed)

    def lists(self, session: str) -> bool:
        return session in self._listed

    def exclude(self, session: str) -> None:
        self._listed.pop(session, None)

    @property
    def current(self) -> list[SessionRuntime]:
        return [self._sessions[session] for session in self._listed if session in self._sessions]

    @property
    def history_count(self) -> int:
        return len(self._sessions) - len(self.current)

    def groups(self) -> list[tuple[Place | None, list[SessionRuntime]]]:
        """The rows by machine and project, and then, under None, the older sessions that were asked for."""
        by_host: dict[str | None, dict[str, list[SessionRuntime]]] = {
            host: {} for host in (None, *self.hosts)
        }
        for state in filter(self._matches, self.current) if self.filter else self.current:
            by_host.setdefault(state.host, {}).setdefault(project_of(state), []).append(state)
        groups: dict[Place | None, list[SessionRuntime]] = {
            (host, folder): states for host, own in by_host.items() for folder, states in own.items()
        }
        if self.with_history or self.filter:
            older = [state for state in self._sessions.values() if state.id not in self._listed]
            if older := list(filter(self._matches, older)):
                groups[None] = sorted(older, key=lambda state: state.started_at, reverse=True)
        return list(groups.items())

    def order(self) -> list[SessionRuntime]:
        return [state for _, states in self.groups() for state in states]

    def _matches(self, state: SessionRuntime) -> bool:
        if not self.filter:
            return True
        place = state.host, project_of(state), state.worktree.branch if state.worktree else ""
        facts = (state.title, *place, state.agent, state.model, state.status, state.id, state.native_id)
        text = " ".join(filter(None, facts)).casefold()
        return all(word in text for word in self.filter.casefold().split())


def _is_recent(state: SessionRuntime, now: int) -> bool:
    return state.needs_worker or state.agent_open or now - state.updated_at < _RECENT_MS
