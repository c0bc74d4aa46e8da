"""The model's view of a session: another fold of the same log, which it never rewrites."""

from collections.abc import Iterable

from msgspec.structs import replace

from zsx.core import events as ev
from zsx.core.model import HistoryItem
from zsx.core.values import Part, Reasoning, Text, ToolCall

HISTORY_EVENTS = (
    ev.SystemPromptSet,
    ev.StepStarted,
    ev.UserMessage,
    ev.AssistantMessage,
    ev.ToolResult,
    ev.SystemNote,
    ev.Compacted,
)
_NO_RESULT = "No result was recorded for this call. Whether it took effect is unknown."
_NO_START = ev.UserMessage("<system-note>\nThe start of this conversation is missing.\n</system-note>")


class History:
    def __init__(self) -> None:
        self.system = ""
        self.mode_note = ""  # what the model was last told of the permission mode
        self._items: list[HistoryItem] = []
        # A note can arrive while a reply streams. It joins at the next step, so what was sent stays a prefix.
        self._held_notes: list[ev.SystemNote] = []

    def apply(self, event: ev.TurnEvent) -> None:
        match event:
            case ev.UserMessage():
                self._release_notes()
                self._items.append(ev.UserMessage(_with_attachments(event)))
            case ev.AssistantMessage() | ev.ToolResult():
                self._items.append(event)
            case ev.SystemNote(for_model=True):
                self._held_notes.append(event)
                if event.kind == "mode":
                    self.mode_note = event.message
            case ev.StepStarted():
                self._release_notes()
            case ev.SystemPromptSet():
                self.system = event.text
                self._items = [_unsigned(item) for item in self._items]
            case ev.Compacted():
                kept = self._items[-event.kept :] if event.kept else []
                summary = ev.UserMessage(
                    f"<summary-of-earlier-work>\n{event.summary}\n</summary-of-earlier-work>"
                )
                self._items = [summary, *map(_unsigned, kept)]

    def messages(self) -> list[HistoryItem]:
        messages = repaired(self._items)
        # An imported transcript can start anywhere, and some providers want the user to speak first.
        starts_late = messages and not isinstance(messages[0], ev.UserMessage)
        return [_NO_START, *messages] if starts_late else messages

    def _release_notes(self) -> None:
        for note in self._held_notes:
            lead = "The user ran this in their shell:" if note.kind == "shell" else ""
            body = f"{lead}\n{note.message}\n{note.detail}".strip()
            self._items.append(ev.UserMessage(f"<system-note>\n{body}\n</system-note>"))
        self._held_notes.clear()


def repaired(items: Iterable[HistoryItem]) -> list[HistoryItem]:
    """History that every provider accepts: nothing blank, and each call directly followed by one result."""
    messages: list[HistoryItem] = []
    result_slots: dict[str, int] = {}  # some providers reuse ids, so the latest call with an id owns it
    for item in items:
        if isinstance(item, ev.ToolResult):
            if item.call_id in result_slots:
                answer = item if item.output.strip() else replace(item, output="(no output)")
                messages[result_slots[item.call_id]] = answer
        elif isinstance(item, ev.UserMessage):
            if item.text.strip():
                messages.append(item)
        else:
            parts = tuple(part for part in item.parts if not isinstance(part, Text) or part.text.strip())
            if all(isinstance(part, Reasoning) for part in parts):
                continue
            messages.append(item if len(parts) == len(item.parts) else replace(item, parts=parts))
            for call in item.tool_calls:
                result_slots[call.id] = len(messages)
                messages.append(ev.ToolResult(call.id, call.name, _NO_RESULT, is_error=True))
    return messages


def _with_attachments(message: ev.UserMessage) -> str:
    files = (f'<file path="{file.path}">\n{file.text}\n</file>' for file in message.attachments)
    return "\n\n".join([message.text, *files])


def _unsigned(item: HistoryItem) -> HistoryItem:
    """Signed reasoning is bound to all that came before it, so it cannot be replayed once that changes."""
    if not isinstance(item, ev.AssistantMessage):
        return item
    parts: list[Part] = [
        part if isinstance(part, Text | ToolCall) else Reasoning(part.text) for part in item.parts
    ]
    return replace(item, parts=tuple(parts))
