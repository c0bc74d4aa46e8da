"""Every session's runtime, kept current by draining the turn-event queue."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from zsx.core import events as ev
from zsx.core.fold import apply
from zsx.core.runtime import SessionRuntime
from zsx.core.usage import Spend
from zsx.sessions.event_queue import Moved, Relayed, Resting, Scanning, Seen, Trouble, Undelivered
from zsx.sessions.host import Sessions
from zsx.sessions.overview import spent_today
from zsx.sessions.twins.holding import Holding
from zsx.sessions.watching.marks import apply_marks
from zsx.store.checkpoints import load_runtime

_STEPS = (ev.StepStarted, ev.AssistantMessage, ev.UsageRecorded, ev.ToolStarted, ev.ToolResult)


@dataclass
class Frame:
    """What one drain changed."""

    stored: list[ev.Record] = field(default_factory=list)
    streamed: set[str] = field(default_factory=set)  # sessions with new tokens or call output
    job_output: set[str] = field(default_factory=set)
    failures: list[str] = field(default_factory=list)
    undelivered: list[Undelivered] = field(default_factory=list)
    arrived: list[str] = field(default_factory=list)  # sessions that were not known before
    removed: list[str] = field(default_factory=list)
    replaced: dict[str, str] = field(default_factory=dict)  # of those, the ones that go on in another row
    seen: list[str] = field(default_factory=list)  # those that other agents' files have brought or changed
    scanned: bool = False
    stepped: bool = False  # a session of another machine has changed, if only in its figures
    hosts: list[str] = field(default_factory=list)  # whose links have come up or gone down
    lessons_changed: bool = False  # by any process, in any repository

    @property
    def changed_sessions(self) -> bool:
        return bool(self.stored or self.arrived or self.removed or self.seen)

    @property
    def touched(self) -> set[str]:
        return {*self.arrived, *self.seen, *(record.session for record in self.stored)}

    def is_news(self, shown: set[str]) -> bool:
        """Whether more has changed than streamed text and the steps of subagents and other sessions."""
        has_notice = self.scanned or self.failures or self.lessons_changed or self.hosts
        if self.arrived or self.removed or self.seen or has_notice:
            return True
        return bool(shown & self.job_output) or any(
            not _tells_of_subagents_step(record.event)
            and (record.session in shown or not isinstance(record.event, _STEPS))
            for record in self.stored
        )


def _tells_of_subagents_step(event: ev.TurnEvent) -> bool:
    if isinstance(event, ev.SubagentUpdated):
        return event.status == "running" and event.tool_calls > 0
    return isinstance(event, ev.UsageRecorded) and event.subagent is not None


class Board:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        # Watched sessions join them as a monitor puts them on the queue.
        self.sessions = {state.id: state for state in sessions.own_runtimes()}
        self._holding = Holding(sessions)
        for state in self.sessions.values():
            self._holding.keep(state)
        self.scanning = Scanning(0, 0)
        self._asked_for: set[str] = set()  # opened by id, and so shown though hidden or superseded
        self._hidden: dict[str, SessionRuntime] = {}  # what they cost still counts
        self._subagents: dict[str, SessionRuntime] = {}
        self.open_sessions: frozenset[str] = frozenset()
        self._stranded: dict[str, str] = {}  # why the work that a dead worker left could not be closed
        self.calling: list[str] = []  # those with attention raised
        # The watcher's thread reads it, so it is replaced and never changed.
        self.with_orphans: frozenset[str] = frozenset()
        self.unreachable: frozenset[str] = frozenset()  # hosts: nothing of theirs is open or calling
        self._note_open_sessions()

    def get(self, session: str) -> SessionRuntime:
        """A session or a subagent. For a twin, the driven session that it belongs to."""
        holding = self._holding
        if (state := self._known(holding.pairing.holders.get(session, session))) is None:
            if host := self._sessions.host_of(session):
                return self._keep(self._stand_in(session, host))
            state = self._keep(self._sessions.runtime(session))
            if (row := self.get(state.owner or state.id)).is_watched:
                self._asked_for.add(row.id)
        elif state.superseded_by or (state.is_driven and not holding.has_heard):  # it may prove to be
            self._asked_for.add(state.id)
            self.sessions[state.id] = state
        return state

    def _stand_in(self, session: str, host: str) -> SessionRuntime:
        """Until its machine sends it, which that does once it is on screen."""
        for row in self.sessions.values():
            if row.host == host and (subagent := row.subagents.get(session)):
                return SessionRuntime(session, host=host, owner=row.id, title=subagent.name, cwd=row.cwd)
        return SessionRuntime(session, host=host)

    def cut_off(self, hosts: frozenset[str]) -> None:
        self.unreachable = hosts
        self._note_open_sessions()

    def retry_stranded(self) -> str | None:
        """Gives why one still seems to be at work, though it has no worker."""
        stranded, self._stranded = self._stranded, {}
        problem = None
        for session in self.open_sessions & stranded.keys():
            self._sessions.workers.follow(session)
            problem = f"Session {session[:8]} has stopped. {stranded[session]}"
        return problem

    def watched_ids(self) -> set[str]:
        """With the twins, which are no rows."""
        return {id for id, state in self._here() if state.is_watched} | self._holding.twins.keys()

    def _here(self) -> Iterator[tuple[str, SessionRuntime]]:
        return ((id, state) for id, state in self.sessions.items() if not state.host)

    def spent_today(self, now: int) -> Spend:
        return spent_today((self._hidden | self.sessions).values(), now)

    def drain(self) -> Frame:
        frame = Frame()
        for item in self._sessions.queue.drain():
            if isinstance(item, Moved):
                self._follow(item, frame)
            elif isinstance(item, Seen):
                self._take_watched(item, frame)
            elif isinstance(item, Scanning):
                self.scanning, frame.scanned = item, True
            elif isinstance(item, Trouble):
                frame.failures.append(item.message)
            elif isinstance(item, Resting) and item.problem:
                self._stranded[item.session] = item.problem
            elif isinstance(item, Undelivered):
                frame.undelivered.append(item)
                frame.failures.append(item.message)
            elif isinstance(item, Relayed):
                from zsx.sessions.machines.taking import take

                take(item, self.sessions, self._subagents, frame, self._sessions.host_of)
            elif isinstance(item, ev.Record):
                self._take_record(item, frame)
        self._pair(frame)
        if frame.changed_sessions:
            self._note_open_sessions()
        return frame

    def _take_record(self, record: ev.Record, frame: Frame) -> None:
        event = record.event
        if isinstance(event, ev.Stored):
            self._catch_up(record.session, record.seq - 1, frame)
            self._fold(record, frame)
            return
        self._catch_up(record.session, record.seq, frame)
        if (state := self._known(record.session)) and state.needs_worker:
            apply(state, record)
            if not isinstance(event, ev.JobOutput):
                frame.streamed.add(record.session)
            if isinstance(event, ev.JobOutput | ev.CaughtUp):
                frame.job_output.add(record.session)

    def _known(self, session: str) -> SessionRuntime | None:
        return (
            self.sessions.get(session) or self._subagents.get(session) or self._holding.drivers.get(session)
        )

    def _keep(self, state: SessionRuntime) -> SessionRuntime:
        (self._subagents if state.owner else self.sessions)[state.id] = state
        if not state.host:
            self._holding.keep(state)
        return state

    def _follow(self, moved: Moved, frame: Frame) -> None:
        if moved.head is None:
            self._holding.drop(moved.session)
            self._drop(moved.session, frame)
        elif moved.kind == "lessons":
            frame.lessons_changed = True
        elif moved.kind == "watched":
            if state := self.sessions.get(moved.session):
                self._list_watched([state], frame)
        elif moved.kind == "session" or moved.session in self._subagents:
            self._catch_up(moved.session, moved.head, frame)

    def hide(self, session: str) -> None:
        self._asked_for.discard(session)

    def _drop(self, session: str, frame: Frame) -> None:
        self._subagents.pop(session, None)
        if self.sessions.pop(session, None):
            frame.removed.append(session)

    def _take_watched(self, seen: Seen, frame: Frame) -> None:
        for session in seen.gone:
            self._hidden.pop(session, None)
            self._drop(session, frame)
        self._list_watched(self._holding.take(seen), frame)

    def _list_watched(self, states: list[SessionRuntime], frame: Frame) -> None:
        hidden = apply_marks(self._sessions.log, states) - self._asked_for
        self._hidden |= {state.id: state for state in states if state.id in hidden}
        for session in hidden:
            self._drop(session, frame)
        self._renew_subagents(
            [self._renew(state, frame) for state in states if state.id not in hidden], frame
        )

    def _renew_subagents(self, changed: list[SessionRuntime], frame: Frame) -> None:
        for held in [held for held in self._subagents.values() if held.is_watched and not held.host]:
            owner = next((state for state in changed if held.id in state.subagents), None)
            if owner and (subagent := self._sessions.watched.subagent(owner, held.id)):
                self._renew(subagent, frame)

    def _pair(self, frame: Frame) -> None:
        """Leave one row for each conversation that is both driven and watched."""
        holding = self._holding
        if (settled := holding.settle(self.sessions, self._hidden)) is None:
            return
        if holding.has_heard:
            self._asked_for -= {id for id, state in holding.drivers.items() if not state.superseded_by}
        self._list_watched(settled.freed, frame)
        superseded = (id for id, state in holding.drivers.items() if state.superseded_by)
        for session in (*holding.pairing.holders, *(id for id in superseded if id not in self._asked_for)):
            self._hidden.pop(session, None)
            if self.sessions.pop(session, None):
                frame.removed.append(session)
                frame.replaced[session] = holding.pairing.row_of(session)
        listed = [state for state in settled.changed if not state.superseded_by]
        frame.arrived += [state.id for state in listed if state.id not in self.sessions]
        self.sessions |= {state.id: state for state in listed}
        frame.seen += [state.id for state in settled.changed if state.id in self.sessions]
        frame.arrived = [id for id in frame.arrived if id not in frame.replaced]
        frame.seen = [id for id in frame.seen if id not in frame.replaced]
        self._renew_subagents(listed, frame)

    def _renew(self, new: SessionRuntime, frame: Frame) -> SessionRuntime:
        """The object stays while its seqs mean the same, so that what is drawn of it is kept."""
        frame.seen.append(new.id)
        if (state := self._known(new.id)) is None or state.epoch != new.epoch or new.seq < state.seq:
            return self._keep(new)
        for name in new.__struct_fields__:
            setattr(state, name, getattr(new, name))
        return state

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
        self._holding.before_fold(state)
        apply(state, record)
        frame.stored.append(record)
        if record.seq == 1:
            self._keep(state)
            frame.arrived += [] if state.owner else [state.id]
        elif state.owner and isinstance(record.event, ev.TurnEnded):
            del self._subagents[state.id]  # it is finished, and loads again if the user opens it

    def _note_open_sessions(self) -> None:
        reachable = [state for state in self.sessions.values() if state.host not in self.unreachable]
        at_work = [state for state in reachable if state.needs_worker]
        self.open_sessions = frozenset(state.id for state in at_work)
        self.calling = [state.id for state in reachable if state.raised]
        self.with_orphans = frozenset(id for id, state in self._here() if state.jobs and state.orphans)
        for state in (*at_work, *(each for each in self._holding.drivers.values() if each.open_pane)):
            if not (state.is_watched or state.host):
                self._sessions.workers.follow(state.id)
