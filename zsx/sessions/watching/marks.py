"""What the user has done to watched sessions. It is in the log, so it outlives the index."""

from collections.abc import Collection

from zsx.core import events as ev
from zsx.core.runtime import SessionRuntime
from zsx.store.log import Log


def add_mark(log: Log, state: SessionRuntime, event: ev.StoredEvent) -> ev.Record:
    """It says whose session it is, for whoever reads the log without the agent's files."""
    opening = ev.SessionStarted(
        state.cwd, state.model, kind="watched", agent=state.agent, native_id=state.native_id
    )
    return log.append(state.id, [event] if log.marks([state.id]) else [opening, event])[-1]


def apply_marks(log: Log, states: Collection[SessionRuntime]) -> set[str]:
    """Gives those that are hidden. A prompt takes an archived or hidden session up again."""
    by_id, hidden = {state.id: state for state in states}, set()
    for record in log.marks(by_id) if by_id else ():
        state = by_id[record.session]
        match record.event:
            case ev.SessionRenamed(title):
                state.title = title
            case ev.SessionRead(to):
                state.read_seq = max(state.read_seq, min(to, state.seq))
                state.unread &= record.at < state.turn_ended_at and to < state.seq
            case ev.SessionEnded(reason) if record.at >= state.prompted_at:
                state.ended_reason, state.unread = reason, False
            case ev.SessionHidden() if record.at >= state.prompted_at:
                hidden.add(state.id)
    return hidden
