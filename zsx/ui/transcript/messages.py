"""What the transcript needs to know of a message without laying it out."""

from enum import Enum

from zsx.core import events as ev
from zsx.core.values import Image

STOP_MARKS = {
    "cancelled": "cut short",
    "interrupted": "cut short",
    "length": "cut off at the output limit",
    "error": "cut off by an error",
    "refusal": "the model declined",
}
MARKDOWN_NOTES = ("review", "subagent", "chat_reply")
_OPEN_NOTES = ("shell", "review", "error", "chat_reply")


class Fold(Enum):
    CLOSED = "closed"
    CAPPED = "capped"  # open, but only the first screenful or so
    FULL = "full"


def usual_fold(event: ev.TurnEvent) -> Fold:
    match event:
        case ev.UserMessage():
            return Fold.CAPPED
        case ev.ToolResult(halt="stopped", subagent=str()):
            return Fold.CLOSED  # it opens as the subagent
        case ev.ToolResult() if event.is_error or event.diff or event.name == "ask":
            return Fold.CAPPED
        case ev.SystemNote() if event.kind in _OPEN_NOTES:
            return Fold.CAPPED
    return Fold.CLOSED


def is_drawn(event: ev.TurnEvent) -> bool:
    if isinstance(event, ev.AssistantMessage):
        return bool(event.text.strip() or event.reasoning.strip()) or event.stop_reason in STOP_MARKS
    return True


def is_step(event: ev.TurnEvent) -> bool:
    """Tool calls, and the thinking between them, follow each other without blank lines."""
    if isinstance(event, ev.AssistantMessage):
        return not event.text.strip() and event.stop_reason not in STOP_MARKS
    return isinstance(event, ev.ToolResult)


def attached(message: ev.UserMessage) -> list[str]:
    images = [f"{image.name} ({image_size(image)})" for image in message.images]
    return [*(file.path for file in message.attachments), *images]


def image_size(image: Image) -> str:
    return f"image, {image.width}×{image.height}" if image.width else "image"


def source_text(event: ev.TurnEvent) -> str:
    match event:
        case ev.UserMessage():
            return event.text
        case ev.AssistantMessage():
            return event.text if event.text.strip() else event.reasoning
        case ev.ToolResult():
            return event.diff or event.output
        case ev.SystemNote():
            return f"{event.message}\n\n{event.detail}" if event.detail else event.message
        case ev.Decision():
            return f"{event.summary}\n\n{event.rationale}"
        case ev.Compacted():
            return event.summary
    return ""


def searched_text(event: ev.TurnEvent) -> str:
    match event:
        case ev.UserMessage():
            return "\n".join([event.text, *attached(event)])
        case ev.AssistantMessage():
            return f"{event.reasoning}\n{event.text}"
        case ev.ToolResult():
            return f"{event.name} {event.subject}\n{event.diff or ''}\n{event.output}"
    return source_text(event)
