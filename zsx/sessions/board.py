"""Every session's runtime, kept current by draining the turn-event queue."""

from dataclasses import dataclass, field

from zsx.core import events as ev
from zsx.core.fold import apply
from zsx.core.runtime import SessionRuntime
from zsx.core.usage import Spend
from zsx.sessions.event_queue import Moved
from zsx.sessions.host import Sessions
from zsx.store.checkpoints import load_runtime

_OF_A_REPLY = (ev.StreamToken, ev.CallStreaming)


@dataclass
class Frame:
    """What one drain changed."""

    stored: list[ev.Record] = field(default_factory=list)
    streamed: set[str] = field(default_factory=set)  # sessions with new tokens or call output
    job_output: set[str] = field(default_factory=set)
    failures: list[str] = field(default_factory=list)
    arrived: list[str] = field(default_factory=list)  # sessions that were not known before
    removed: list[str] = field(default_factory=list)

    @property
    def roster_changed(self) -> bool:
        return bool(self.arrived or self.removed)


class Board:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self.sessions = {state.id: state for state in sessions.runtimes()}
        self._subagents: dict[str, SessionRuntime] = {}
        # The queue may still hold the tokens of replies that were loaded whole.
        self._loaded_at = {state.id: state.seq for state in self.sessions.values() if state.needs_worker}
        # Read by the watcher's thread, so it is replaced and never changed.
        self.open_sessions: frozenset[str] = frozenset()
        self._note_open_sessions()

    def get(self, session: str) -> SessionRuntime:
        """A session or a subagent."""
        return self._known(session) or self._keep(self._sessions.runtime(session))

    def spent_since(self, at: int) -> Spend:
        recent = (state for state in self.sessions.values() if state.updated_at >= at)
        return sum((state.usage.since(at) for state in recent), Spend())

    def drain(self) -> Frame:
        frame = Frame()
        for item in self._sessions.queue.drain():
            if isinstance(item, Moved):
                self._follow(item, frame)
            elif isinstance(item.event, ev.WorkerFailed):
                frame.failures.append(item.event.message)
            elif isinstance(item.event, ev.Stored):
                self._catch_up(item.session, item.seq - 1, frame)
                self._fold(item, frame)
            elif isinstance(item.event, _OF_A_REPLY) and item.seq < self._loaded_at.get(item.session, 0):
                continue
            elif (state := self._known(item.session)) and state.needs_worker:
                apply(state, item)
                (frame.job_output if isinstance(item.event, ev.JobOutput) else frame.streamed).add(
                    item.session
                )
        if frame.stored or frame.roster_changed:
            self._note_open_sessions()
        return frame

    def _known(self, session: str) -> SessionRuntime | None:
        return self.sessions.get(session) or self._subagents.get(session)

    def _keep(self, state: SessionRuntime) -> SessionRuntime:
        (self._subagents if state.owner else self.sessions)[state.id] = state
        return state

    def _follow(self, moved: Moved, frame: Frame) -> None:
        if moved.head is None:
            self._subagents.pop(moved.session, None)
            if self.sessions.pop(moved.session, None):
                frame.removed.append(moved.session)
        elif not moved.is_subagent or moved.session in self._subagents:
            self._catch_up(moved.session, moved.head, frame)

    def _catch_up(self, session: str, seq: int, frame: Frame) -> None:
        """Read what other processes wrote. Never past `seq`: tokens that precede later events are queued."""
        if state := self._known(session):
            if state.seq < seq:
                for record in self._sessions.log.read(session, state.seq, seq):
                    self._fold(record, frame)
        elif seq and (state := load_runtime(self._sessions.log, session, seq)).seq:
            self._keep(state)
            frame.arrived += [] if state.owner else [state.id]

    def _fold(self, record: ev.Record, frame: Frame) -> None:
        state = self._known(record.session)
        if state is None and record.seq == 1:
            state = SessionRuntime(record.session)
        if state is None or record.seq != state.seq + 1:
            return
        apply(state, record)
        frame.stored.append(record)
        if record.seq == 1:
            self._keep(state)
            frame.arrived += [] if state.owner else [state.id]
        elif state.owner and isinstance(record.event, ev.TurnEnded):
            del self._subagents[state.id]  # it is finished, and loads again if the user opens it

    def _note_open_sessions(self) -> None:
        self.open_sessions = frozenset(state.id for state in self.sessions.values() if state.needs_worker)
