"""What the user has done to watched sessions. It is in the log, so it outlives the index."""

from collections.abc import Collection

from zsx.core import events as ev
from zsx.core.runtime import Attention, SessionRuntime
from zsx.store.log import Log


def add_mark(log: Log, state: SessionRuntime, event: ev.StoredEvent) -> ev.Record:
    """It says whose session it is, for whoever reads the log without the agent's files."""
    opening = ev.SessionStarted(
        state.cwd, state.model, kind="watched", agent=state.agent, native_id=state.native_id
    )
    return log.append(state.id, [event] if log.marks([state.id]) else [opening, event])[-1]


def ever_raised(log: Log) -> set[str]:
    """The watched sessions whose last word on attention was to raise it. A prompt may have cleared it since."""
    marks = log.marks([stream.id for stream in log.streams() if stream.kind == "watched"])
    last = {
        record.session: record.event
        for record in sorted(marks, key=lambda record: record.seq)
        if isinstance(record.event, ev.AttentionRaised | ev.AttentionCleared | ev.SessionEnded)
    }
    return {session for session, event in last.items() if isinstance(event, ev.AttentionRaised)}


def apply_marks(log: Log, states: Collection[SessionRuntime]) -> set[str]:
    """Gives those that are hidden. A prompt takes an archived or hidden session up again, and clears attention."""
    by_id, hidden = {state.id: state for state in states}, set()
    for record in sorted(log.marks(by_id), key=lambda record: record.seq) if by_id else ():
        state = by_id[record.session]
        match record.event:
            case ev.SessionRenamed(title):
                state.title = title
            case ev.SessionRead(to):
                state.read_seq = max(state.read_seq, min(to, state.seq))
                state.unread &= record.at < state.turn_ended_at and to < state.seq
            case ev.SessionEnded(reason) if record.at >= state.prompted_at:
                state.ended_reason, state.unread, state.raised = reason, False, None
            case ev.AttentionRaised(kind, reason) if record.at >= state.prompted_at:
                state.raised = Attention(kind, reason, record.at)
            case ev.AttentionCleared():
                state.raised = None
            case ev.SessionHidden() if record.at >= state.prompted_at:
                hidden.add(state.id)
    return hidden
