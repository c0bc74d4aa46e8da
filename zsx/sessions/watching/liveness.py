"""What a transcript cannot say: whether its agent still lives, and whether it waits for the user."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from zsx.core import events as ev
from zsx.core.fold import apply
from zsx.core.runtime import OpenRequest, PendingTool, SessionRuntime
from zsx.core.tools import left_open
from zsx.core.values import Request, SubagentStatus, ToolCall
from zsx.sources.process_table import is_alive
from zsx.sources.registry import Agent
from zsx.sources.scribe import session_id
from zsx.sources.signals import Signal, read_signals
from zsx.sources.source import Presence, Sought

_DIED = "The agent stopped during this turn."
_UNANSWERED = left_open("the agent stopped")


class Trace(NamedTuple):
    """What it takes to look for a session's agent."""

    agent: str
    sought: Sought
    subagents: tuple[str, ...] = ()  # those at work
    job_pids: tuple[int, ...] = ()  # of running jobs, where the agent gives them

    @classmethod
    def of(cls, state: SessionRuntime, path: str) -> "Trace":
        times = state.started_at, state.updated_at
        sought = Sought(state.native_id or "", state.cwd, path, *times, state.needs_worker)
        subagents = tuple(subagent.id for subagent in state.active_subagents)
        return cls(
            state.agent, sought, subagents, tuple(job.pid for job in state.running_jobs if job.pid > 0)
        )


class Signs(NamedTuple):
    presence: Presence | None = None
    signals: tuple[tuple[str, Signal], ...] = ()  # of waiting, each with the thread that it is about
    ended_pids: tuple[int, ...] = ()


def signs_of_life(agents: Mapping[str, Agent], signals: str, traces: Mapping[str, Trace]) -> dict[str, Signs]:
    """For the sessions whose agent lives."""
    present: dict[tuple[str, str], Presence] = {}
    for name, agent in agents.items():
        if sought := [trace.sought for trace in traces.values() if trace.agent == name]:
            with suppress(Exception):  # a plug-in's fault makes its sessions look dead, and no others
                found = agent.source.presence(agent.roots, sought)
                present |= {(name, id): it for id, it in found.items() if isinstance(it, Presence)}
    if not present:
        return {}
    waiting = {session_id(*key): signal for key, signal in read_signals(signals).items() if signal.waiting}
    return {
        id: Signs(
            presence,
            tuple((each, waiting[each]) for each in (id, *trace.subagents) if each in waiting),
            tuple(pid for pid in trace.job_pids if not is_alive(pid)),
        )
        for id, trace in traces.items()
        if (presence := present.get((trace.agent, trace.sought.native_id)))
    }


def make_true(state: SessionRuntime, signs: Signs, load: Callable[[str], SessionRuntime | None]) -> None:
    """Correct what the transcript left open by what is known of its agent. `load` gives a subagent."""
    presence = signs.presence
    if presence is None:
        close_dead(state)
        return
    state.agent_open = True
    for job in state.running_jobs:
        if job.pid in signs.ended_pids:
            job.running, job.ended_at = False, state.updated_at
    if presence.opened_at > state.updated_at:  # resumed
        close_dead(state)
    if presence.doing == "idle":
        if presence.since >= (state.turn_started_at or 0):
            _close(state, "done", max(presence.since, state.updated_at))
        return
    if presence.doing and state.status != "working" and presence.since > state.turn_ended_at:
        state.turn_started_at, state.outcome, state.limits = presence.since, None, []
    threads = [state, *filter(None, (load(subagent.id) for subagent in state.active_subagents))]
    if request := next(_requests(threads, presence, dict(signs.signals)), None):
        state.requests = [request]
        for tool in state.pending_tools:
            if tool.call.id == request.request.call_id:
                tool.execution, tool.since = "deferred", request.since


def close_dead(state: SessionRuntime) -> None:
    """The closing events are in no file. They go when the agent comes back, so the epoch differs meanwhile."""
    for job in state.running_jobs:
        job.running, job.ended_at = False, state.updated_at
    state.limits = [replace(limit, continues=False) for limit in state.limits]
    if state.in_turn and (state.pending_tools or state.stop_reason != "end"):
        closing: list[ev.StoredEvent] = [
            ev.ToolResult(tool.call.id, tool.call.name, _UNANSWERED, True, tool.call.subject)
            for tool in state.pending_tools
        ]
        state.epoch = -state.epoch
        for event in (*closing, ev.SystemNote("error", _DIED), ev.TurnEnded("interrupted", _DIED)):
            apply(state, ev.Record(state.id, state.seq + 1, state.updated_at, event))
    _close(state, "interrupted", state.updated_at)


def close_finished(subagent: SessionRuntime) -> None:
    _close(subagent, "done", subagent.updated_at)


def _close(state: SessionRuntime, subagents: SubagentStatus, at: int) -> None:
    for subagent in state.active_subagents:
        subagent.status, subagent.ended_at = subagents, at
    if state.in_turn:
        state.outcome = "success" if state.stop_reason == "end" else "cancelled"
        state.turn_started_at, state.turn_ended_at, state.pending_tools = None, at, []


def _requests(
    threads: list[SessionRuntime], presence: Presence, signals: dict[str, Signal]
) -> Iterator[OpenRequest]:
    session = threads[0]
    for thread in threads:
        for tool in thread.pending_tools:
            if tool.call.is_question and presence.doing != "working":
                yield _request(session, thread, tool, tool.since)
    for thread in threads:
        signal = None if presence.doing else signals.get(thread.id)  # the agent's own word is better
        if signal and signal.at >= max(thread.last_result_at, thread.prompted_at, thread.turn_ended_at):
            named = [tool for tool in thread.pending_tools if signal.subject in tool.call.subject]
            asked = next(iter(named or thread.pending_tools), None)
            yield _request(session, thread, asked, signal.at, signal.tool, signal.subject)
    if presence.doing == "waiting":
        # A call that started a subagent is open for as long as the subagent, which is the one that asks.
        thread = next((each for each in reversed(threads) if each.pending_tools), session)
        first = next(iter(thread.pending_tools), None)
        subject = "" if first else presence.reason
        yield _request(session, thread, first, presence.since or thread.updated_at, "", subject)


def _request(
    session: SessionRuntime,
    thread: SessionRuntime,
    tool: PendingTool | None,
    since: int,
    name: str = "",
    subject: str = "",
) -> OpenRequest:
    call = tool.call if tool else ToolCall("", "", {}, about="your answer")
    name = "bash" if call.is_shell else "ask" if call.is_question else name or call.name
    request = Request(
        f"{session.id}-{since}",
        "question" if call.is_question else "approval",
        call.id,
        name,
        subject or call.subject,
        subagent=None if thread is session else thread.id,
    )
    return OpenRequest(request, since)
