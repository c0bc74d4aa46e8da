"""What happened in a session, without what belongs to the machine that it ran on."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from zsx.core import events as ev
from zsx.core.history import without_images
from zsx.core.usage import Ledger
from zsx.core.values import Part, Reasoning, SubagentStatus, Text

Moment = tuple[int, ev.StoredEvent]  # when it happened, and what

_AS_THEY_ARE = (
    ev.TurnStarted,
    ev.TurnEnded,
    ev.StepStarted,
    ev.ToolStarted,
    ev.JobEnded,
    ev.Decision,
    ev.PlanUpdated,
    ev.FindingsMarked,
    ev.Compacted,
    ev.HistoryInherited,
)


class Strand(NamedTuple):
    """The conversation of the main agent, or of one subagent."""

    id: str
    title: str
    model: str
    moments: Callable[[], Iterator[Moment]]
    role: str = "general"
    status: SubagentStatus = "running"  # of a subagent, as far as is known
    is_rewound: bool = False  # a subagent of which only the usage is left


class Story(NamedTuple):
    main: Strand
    subagents: list[Strand]
    agent: str
    native_id: str | None
    cwd: str
    usage: Ledger | None = None  # for display


def portable(event: ev.TurnEvent) -> ev.StoredEvent | None:
    """As much of the event as may travel. It is asked on the way out, and again of whatever comes in.

    Only what is named here does: so no mode, approval, rule, queued prompt, system prompt or lesson.
    An image leaves only its name, as a digest from a file could name any bytes that the log keeps.
    """
    match event:
        case ev.UserMessage():
            return without_images(replace(event, queued_as=None))
        case ev.ToolResult():
            return without_images(event)
        case ev.AssistantMessage():
            return replace(event, parts=tuple(map(_readable, event.parts)), response_id=None)
        case ev.SystemNote(kind="rewind" | "chat"):  # a copy has no such undo, and no thread
            return None
        case ev.SystemNote():
            return replace(event, wakes=False)
        case ev.JobStarted():
            return ev.JobStarted(event.id, event.command, 0, "")
        case ev.ReviewEnded():
            return replace(event, reviewed_to=0)
        case ev.UsageRecorded(subagent=None):  # a subagent's is in its own strand
            return replace(event, is_copy=False)
    return event if isinstance(event, _AS_THEY_ARE) else None


def _readable(part: Part) -> Part:
    """Opaque data goes to a provider unread, cannot be masked, and is valid only where it was made."""
    if isinstance(part, Text):
        return Text(part.text)
    return Reasoning(part.text) if isinstance(part, Reasoning) else replace(part, opaque=None)
