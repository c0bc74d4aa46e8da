"""A driven session's conversation in another process: one that has gone on with it, or still has it open."""

import os
from itertools import dropwhile

from zsx.core import events as ev
from zsx.core.errors import UsageError
from zsx.core.runtime import SessionRuntime
from zsx.drivers.mirror import Mirror
from zsx.drivers.transcripts import Transcripts
from zsx.store.journal import Journal


def catch_up(journal: Journal, transcripts: Transcripts) -> bool:
    """Between turns: take in what was said in the conversation outside this session, and say if there was any."""
    state = journal.state
    if not (twin := state.native_id and transcripts.look(state.agent, state.native_id)):
        return False
    known_to = max(state.turn_ended_at, state.driven.mirrored.at if state.driven.mirrored else 0)
    went_on = twin.state.prompted_at > known_to
    if twin.pid and _is_anothers(twin.pid, needs_terminal=not went_on):
        raise open_elsewhere(state.agent, twin.pid)
    if not went_on:
        return False
    records = transcripts.read(twin.state, 0)
    begins = (ev.TurnStarted, ev.UserMessage)
    new = dropwhile(lambda record: record.at <= known_to or not isinstance(record.event, begins), records)
    Mirror(journal, transcripts).copy(twin.state, new)
    if state.in_turn:
        _close_turn(journal, twin.state)
    return True


def _close_turn(journal: Journal, twin: SessionRuntime) -> None:
    """One that the transcript leaves open."""
    results = [
        ev.ToolResult(tool.call.id, tool.call.name, "It has no result on record.", True, tool.call.subject)
        for tool in journal.state.pending_tools
    ]
    ending = ev.TurnEnded(twin.outcome or "interrupted", twin.outcome_detail)
    journal.record(*results, ending, times=[twin.updated_at] * (len(results) + 1))


def open_elsewhere(agent: str, pid: int) -> UsageError:
    return UsageError(
        f"This conversation is open in another {agent} (process {pid}). Close it there, or take it in with"
        " `zsx pane adopt`."
    )


def _is_anothers(pid: int, *, needs_terminal: bool) -> bool:
    """An agent's shared service has no terminal, and may hold the conversation for zsx's own child."""
    from zsx.drivers.panes.processes import ancestors, started_at, terminal_of  # psutil is slow to import

    if started_at(pid) is None or os.getpid() in ancestors(pid):
        return False
    return not needs_terminal or terminal_of(pid) is not None
