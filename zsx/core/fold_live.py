"""The fold's rules for transient events. They change only `state.live`."""

from zsx.core import events as ev
from zsx.core.fold_table import rule
from zsx.core.runtime import SessionRuntime, StreamingReply


def _reply(state: SessionRuntime) -> StreamingReply:
    if state.live.reply is None:
        state.live.reply = StreamingReply()
    return state.live.reply


@rule
def _token(state: SessionRuntime, event: ev.StreamToken, at: int) -> None:
    reply = _reply(state)
    (reply.reasoning if event.reasoning else reply.text).append(event.text)


@rule
def _call_streaming(state: SessionRuntime, event: ev.CallStreaming, at: int) -> None:
    _reply(state).calling = event.name


@rule
def _caught_up(state: SessionRuntime, event: ev.CaughtUp, at: int) -> None:
    reply = StreamingReply([event.text] * bool(event.text), [event.reasoning] * bool(event.reasoning))
    reply.calling = event.calling
    state.live.reply = reply if reply != StreamingReply() else None
    state.live.tool_output, state.live.job_output = dict(event.tool_output), dict(event.job_output)


@rule
def _tool_output(state: SessionRuntime, event: ev.ToolOutput, at: int) -> None:
    if state.pending(event.call_id):
        state.live.tool_output[event.call_id] = event.tail


@rule
def _job_output(state: SessionRuntime, event: ev.JobOutput, at: int) -> None:
    state.live.job_output[event.id] = event.tail
