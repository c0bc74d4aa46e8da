"""Bringing a board level with what a relay has sent."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from zsx.core.runtime import LATEST_MESSAGES, SessionRuntime, StreamingReply
from zsx.sessions.event_queue import Relayed
from zsx.sessions.machines import wire

if TYPE_CHECKING:
    from zsx.sessions.board import Frame


class Listing(NamedTuple):
    """`wire.Listed`, decoded on the link's thread."""

    states: list[SessionRuntime]
    gone: list[str]


def standing(state: SessionRuntime) -> object:
    """What the user should see at once. A change to anything else is a step."""
    requests = [item.request.id for item in state.requests]
    counts = len(state.queue), len(state.running_jobs), len(state.active_subagents)
    marks = state.unread, state.raised, state.title, state.turn_ended_at
    return state.status, requests, marks, counts, len(state.modified_files)


def take(
    item: Relayed,
    sessions: dict[str, SessionRuntime],
    subagents: dict[str, SessionRuntime],
    frame: "Frame",
    host_of: Callable[[str], str | None],
) -> None:
    """Where two machines have one session, as with a shared home folder, the one that gets its commands wins."""

    def renew(new: SessionRuntime, after: int | None) -> None:
        held = subagents if new.owner else sessions
        state = held.get(new.id)
        if state and state.host != item.host and not (state.host and host_of(new.id) == item.host):
            return
        if state is None or after is not None or standing(state) != standing(new):
            frame.seen.append(new.id)
        frame.stepped = True
        if state is None or state.epoch != new.epoch or new.seq < state.seq:
            held[new.id] = new
            return
        if after:
            new.messages = [*(each for each in state.messages if each.seq <= after), *new.messages]
            del new.messages[:-LATEST_MESSAGES]
        elif after is None and (state.message_count, state.gaps) == (new.message_count, new.gaps):
            new.messages = state.messages
        if new.needs_worker and new.reply_after == state.reply_after:
            new.live = state.live
        for name in new.__struct_fields__:
            setattr(state, name, getattr(new, name))

    match item.news:
        case None:
            frame.hosts.append(item.host)
        case Listing(states, gone):
            for state in states:
                renew(state, None)
            for id in gone:
                if id in sessions and sessions[id].host == item.host:
                    del sessions[id]
                    frame.removed.append(id)
        case wire.Opened(state, after):
            renew(state, after)
        case wire.Streamed(id) as streamed if (known := sessions.get(id) or subagents.get(id)) and known.host:
            _stream(known, streamed, frame)


def _stream(state: SessionRuntime, streamed: wire.Streamed, frame: "Frame") -> None:
    live = state.live
    reply = StreamingReply() if streamed.is_new or live.reply is None else live.reply
    reply.text += [streamed.text] * bool(streamed.text)
    reply.reasoning += [streamed.reasoning] * bool(streamed.reasoning)
    reply.calling = streamed.calling
    live.reply = reply if reply != StreamingReply() else None
    frame.streamed.add(state.id)
    if streamed.tool_output is not None and streamed.job_output is not None:
        live.tool_output, live.job_output = streamed.tool_output, streamed.job_output
        frame.job_output.add(state.id)
