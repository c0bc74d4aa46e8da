"""Looking into the model's history of a session, and mending it."""

from zsx.core import events as ev
from zsx.core.breakdown import Share, breakdown
from zsx.core.endings import unanswered
from zsx.core.errors import Refusal
from zsx.core.figures import plural
from zsx.core.history import History
from zsx.core.repair import Fault
from zsx.core.runtime import SessionRuntime
from zsx.sessions.host import Sessions
from zsx.sessions.refusals import refuse_driven
from zsx.sessions.workers.locks import is_locked
from zsx.store.checkpoints import load_runtime
from zsx.store.histories import load_history


def context_shares(sessions: Sessions, state: SessionRuntime) -> list[Share]:
    if state.is_native:
        return breakdown(load_history(sessions.log, state), state.context.tokens)
    history = History()
    for record in sessions.read(state.id, to=state.seq):
        history.apply(record.event)
    return breakdown(history, state.context.tokens or history.estimate)


def find_faults(sessions: Sessions, session: str) -> list[Fault]:
    """It writes nothing, not even what a dead worker left open. A call that still runs is no fault."""
    refuse_driven(sessions.require_session(session), "repair it")
    state = load_runtime(sessions.log, session)
    is_live = state.in_turn and is_locked(sessions.folders, session)
    running = {Fault("unanswered", tool.call.id, tool.call.name) for tool in state.pending_tools if is_live}
    return [fault for fault in load_history(sessions.log, state).faults() if fault not in running]


def mend(sessions: Sessions, session: str) -> None:
    state = sessions.runtime(session)  # this answers a dead worker's calls
    refuse_driven(state, "repair it")
    if state.in_turn:
        raise Refusal(
            f"It is working, and each request is repaired anyway. `zsx wait {session[:8]}` waits for it."
        )
    if faults := load_history(sessions.log, state).faults():
        results = [unanswered(tool, "interrupted") for tool in state.pending_tools]
        note = ev.SystemNote("repair", f"Mended {plural(len(faults), 'fault')} in the model's history.")
        sessions.log.append(session, [*results, ev.Repaired(), note], if_head=state.seq)
