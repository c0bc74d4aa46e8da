"""The events that close a turn, so that nothing is left open however it ended."""

from collections.abc import Collection

from zsx.core import events as ev
from zsx.core.runtime import Job, PendingTool, SessionRuntime
from zsx.core.text import one_line
from zsx.core.tools import EFFECT_UNKNOWN
from zsx.core.usage import Tokens
from zsx.core.values import Halt, Outcome, Text

_CRASH = "zsx stopped unexpectedly during this turn. Send a message to go on."
_CRASH_BETWEEN_TURNS = (
    "zsx stopped unexpectedly while work went on in the background. Send a message to go on."
)


def turn_ending(state: SessionRuntime, ending: ev.TurnEnded) -> list[ev.StoredEvent]:
    events: list[ev.StoredEvent] = [unanswered(tool, ending.outcome) for tool in state.pending_tools]
    if ending.outcome != "success":
        kind = "error" if ending.outcome in ("failed", "interrupted") else "stopped"
        events.append(ev.SystemNote(kind, ending.detail))
    return [*events, ending]


def unanswered(
    tool: PendingTool, outcome: Outcome, output: str = "", subagent: str | None = None
) -> ev.ToolResult:
    """The result of a call that never finished. It names the cause, and the call is never run again."""
    if outcome == "interrupted":
        cause = "Interrupted: zsx stopped unexpectedly"
    elif outcome == "cancelled":
        cause = "Cancelled by the user"
    else:
        cause = "The turn stopped"
    effect = f"while this call ran. {EFFECT_UNKNOWN}" if tool.started else "before this call ran."
    call, words = tool.call, f"{output}\n{cause} {effect}".lstrip()
    halt: Halt | None = "stopped" if outcome == "cancelled" else None
    return ev.ToolResult(call.id, call.name, words, True, call.subject, subagent=subagent, halt=halt)


def after_crash(
    state: SessionRuntime, partial_reply: str, jobs_alive: Collection[str] = ()
) -> list[ev.StoredEvent]:
    """Close all that a dead worker left open."""
    events: list[ev.StoredEvent] = [ev.RequestClosed(item.request.id) for item in state.requests]
    for subagent in state.active_subagents:
        events.append(
            ev.SubagentUpdated(subagent.id, subagent.name, "interrupted", subagent.role, subagent.tool_calls)
        )
        if not subagent.is_auto_review:
            message = (
                f"Subagent {subagent.id} ({subagent.name}) was interrupted when zsx stopped unexpectedly."
            )
            events.append(ev.SystemNote("subagent", message, for_model=True))
    for job in state.running_jobs:
        if job.id not in jobs_alive:
            events += orphan_ending(job, killed=False)
        elif not job.orphaned:
            message = f"Job {job.id} runs on, though zsx stopped unexpectedly: {one_line(job.command, 200)}"
            events += [ev.JobOrphaned(job.id), ev.SystemNote("job", message, for_model=True)]
    if state.in_turn:
        if partial_reply.strip():
            events.append(ev.AssistantMessage((Text(partial_reply),), state.model, "interrupted"))
        if state.step_open:
            events.append(lost_usage(state))
        events += turn_ending(state, ev.TurnEnded("interrupted", _CRASH))
    elif state.status == "working" or any(not job.orphaned for job in state.running_jobs):
        events += turn_ending(state, ev.TurnEnded("interrupted", _CRASH_BETWEEN_TURNS))
    return events


def orphan_ending(job: Job, *, killed: bool) -> list[ev.StoredEvent]:
    how = "was stopped" if killed else "ended after zsx stopped unexpectedly, with an unknown status"
    note = ev.SystemNote("job", f"Job {job.id} {how}: {one_line(job.command, 200)}", for_model=True)
    return [ev.JobEnded(job.id, None, killed), note]


def lost_usage(state: SessionRuntime, subagent: str | None = None) -> ev.UsageRecorded:
    """For a request that was sent, and whose usage never arrived."""
    return ev.UsageRecorded(
        state.model, Tokens(), context_window=state.context.window, incomplete=True, subagent=subagent
    )
