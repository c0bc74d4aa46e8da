"""One session's events as they come, until the caller stops or the session is gone."""

import time
from collections.abc import Iterator
from contextlib import closing
from math import inf

from zsx.core import events as ev
from zsx.core.errors import ZsxError
from zsx.core.fold import apply
from zsx.core.runtime import SessionRuntime
from zsx.sessions.event_queue import Moved, Resting, Trouble
from zsx.sessions.file_changes.waiting import FileChanges
from zsx.sessions.host import Sessions
from zsx.sessions.watching.changes import AgentChanges
from zsx.sessions.watching.families import shown_copy
from zsx.sessions.workers.locks import is_locked
from zsx.store.index import ThreadRow
from zsx.store.log import END, MissingSessionError

# A dead worker changes no file, and a write to the log is reported a moment before it can be read.
_LOOK_ANYWAY_S = 0.5


class Tail:
    """What the link to a worker brings of one session or subagent, in order, from after `seq`."""

    def __init__(self, sessions: Sessions, stream: str, seq: int) -> None:
        self._sessions, self._stream, self._seq = sessions, stream, seq

    def take(self, wait_s: float) -> Iterator[ev.Record | Resting]:
        for item in self._sessions.queue.drain(wait_s):
            match item:
                case Trouble(problem) | Resting(problem=str(problem)):
                    raise ZsxError(problem)
                case Moved(session, None):
                    raise MissingSessionError(session)
                case Moved(self._stream, int(head)):
                    yield from self._read(head)
                case ev.Record(self._stream):
                    yield from self._read(item.seq)
                    yield from [item] if isinstance(item.event, ev.Transient) else ()
                case Resting():
                    yield from self._read(item.seq if item.session == self._stream else END)
                    yield item

    def _read(self, to: int) -> Iterator[ev.Record]:
        for record in self._sessions.log.read(self._stream, self._seq, to) if to > self._seq else ():
            self._seq = record.seq
            yield record


def wait_for_rest(
    sessions: Sessions, session: str, timeout_s: float | None, *, until_turn_ends: bool = False
) -> bool:
    """Until it is no longer working: queued prompts and short retries are waited out. False at the timeout."""
    deadline = inf if timeout_s is None else time.monotonic() + timeout_s
    if not sessions.is_own(session):
        return _wait_for_watched(sessions, session, deadline)
    state = sessions.logged_runtime(session)
    tail, turn = Tail(sessions, session, state.seq), state.turn_started_at

    def is_done() -> bool:
        if until_turn_ends:
            return state.turn_started_at not in (turn, None) or not (state.in_turn or state.active_subagents)
        return _is_held_up(state) or bool(state.owner and not state.in_turn)

    sessions.workers.follow(state.owner or session)
    while not is_done():
        for item in tail.take(_LOOK_ANYWAY_S):
            if not isinstance(item, Resting):
                apply(state, item)
            elif item.is_gone or not until_turn_ends:
                return True
        if time.monotonic() > deadline:
            return is_done() or state.status not in ("working", "limited")
    return True


def _is_held_up(state: SessionRuntime) -> bool:
    return state.status == "waiting" or (state.status == "limited" and state.limit is not None)


def _wait_for_watched(sessions: Sessions, session: str, deadline: float) -> bool:
    watched = sessions.watched
    with closing(AgentChanges(watched.registry.agents, poll=sessions.settings().watch.poll)) as changes:
        watched.refresh()
        while sessions.runtime(session).status == "working":
            if time.monotonic() > deadline:
                return False
            watched.refresh(changes.wait(_LOOK_ANYWAY_S))
    return True


def follow(sessions: Sessions, session: str, after: int = 0) -> Iterator[ev.Record]:
    return (_own if sessions.is_own(session) else _watched)(sessions, session, after)


def _own(sessions: Sessions, session: str, seq: int) -> Iterator[ev.Record]:
    with closing(FileChanges([(str(sessions.folders.data), False)])) as changes:
        while sessions.is_own(session):
            if not is_locked(sessions.folders, session):
                sessions.logged_runtime(session)  # closes the turn if its worker has died
            for record in sessions.log.read(session, seq):
                seq = record.seq
                yield record
            changes.wait(_LOOK_ANYWAY_S)


def _watched(sessions: Sessions, session: str, seq: int) -> Iterator[ev.Record]:
    """When its file is rewritten, the events start again from 1."""
    watched, epoch = sessions.watched, None

    def look() -> ThreadRow | None:
        return watched.using_index(lambda index: shown_copy(index.threads(session)))

    def look_everywhere() -> ThreadRow | None:
        """Its file may have moved, or the index have been deleted."""
        watched.refresh()
        return look()

    with closing(AgentChanges(watched.registry.agents, poll=sessions.settings().watch.poll)) as changes:
        watched.refresh()
        while thread := look() or look_everywhere():
            seq, epoch = seq if epoch in (None, thread.epoch) else 0, thread.epoch
            for record in watched.read(session, seq):
                seq = record.seq
                yield record
            watched.refresh(changes.wait(None))
