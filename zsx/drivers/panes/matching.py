"""Which of an agent's conversations runs in a pane. Where that is in doubt, none is named."""

import os
from typing import NamedTuple

from zsx.core import events as ev
from zsx.core.driven import Pane
from zsx.core.runtime import SessionRuntime
from zsx.drivers.panes.occupants import depth_in
from zsx.drivers.panes.processes import terminal_of
from zsx.drivers.panes.screens.screen import squeezed
from zsx.drivers.transcripts import Sighting, Transcripts

_SETTLE_MS = 700  # by then a rival that was prompted at the same moment has a transcript too
_SHORTEST_ID = 8
_RECORDS_READ = 200
_COMPARED = 40  # characters


class Clues(NamedTuple):
    screen: str
    sent: str  # the prompt that zsx typed in this turn, if any
    since: int  # no earlier prompt can be the pane's latest
    now: int


def conversation_in(pane: Pane, agent: str, transcripts: Transcripts, clues: Clues) -> Sighting | None:
    """By the agent's own word; or else by a prompt that the pane and only one transcript have in common."""
    recent = transcripts.recent(agent)
    depths = [(depth, each) for each in recent if each.pid and (depth := depth_in(pane, each.pid))]
    if depths:  # the agent's tools may have started others, and it may keep open one that it has left
        return min(depths, key=lambda pair: (pair[0], -pair[1].state.updated_at))[1]
    folder, started = os.path.realpath(pane.cwd), pane.process_started * 1000
    since = max(started, clues.since)
    fitting = [
        each
        for each in recent
        if each.state.prompted_at >= since
        and os.path.realpath(each.state.cwd) == folder
        and not (each.pid and (each.is_said or terminal_of(each.pid)))
        and _shares_prompt(each.state, transcripts, clues)
    ]
    is_sure = len(fitting) == 1 and clues.now - fitting[0].state.prompted_at >= _SETTLE_MS
    return fitting[0] if is_sure else None


def conversation_named(pane: Pane, agent: str, transcripts: Transcripts) -> Sighting | None:
    """The one that the command resumes. A fork names its original."""
    if any("fork" in word for word in pane.command):
        return None
    words = (word.rpartition("=")[2] for word in pane.command[1:])
    ids = (
        word for word in words if len(word) >= _SHORTEST_ID and word[0] != "-" and any(map(str.isdigit, word))
    )
    return next(filter(None, (transcripts.look(agent, id) for id in ids)), None)


def _shares_prompt(state: SessionRuntime, transcripts: Transcripts, clues: Clues) -> bool:
    events = [record.event for record in transcripts.read(state, max(0, state.seq - _RECORDS_READ))]
    prompts = [squeezed(event.text) for event in events if isinstance(event, ev.UserMessage)]
    if clues.sent:
        return any(squeezed(clues.sent) in prompt for prompt in prompts[-1:])
    replies = [squeezed(event.text) for event in events if isinstance(event, ev.AssistantMessage)]
    # A short prompt is on many a screen by chance.
    telling = [text for text in (*prompts[-1:], *replies[-1:]) if len(text) >= _SHORTEST_ID]
    return any(text[:_COMPARED] in squeezed(clues.screen) for text in telling)
