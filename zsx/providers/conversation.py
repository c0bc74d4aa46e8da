"""History in the shape that every server accepts, whichever provider it came from."""

import hashlib
import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from zsx.core.events import AssistantMessage, ToolResult, UserMessage
from zsx.core.model import HistoryItem
from zsx.core.values import Part, Reasoning, Text, ToolCall

IdCheck = Callable[[str, bool], object]  # given a call's id and whether this model made it
_CONTINUE = UserMessage("Continue.")
_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_-]")


def is_portable_id(id: str) -> bool:
    return bool(_PORTABLE_ID.fullmatch(id))


def sendable(history: Sequence[HistoryItem], model: str, accepts_id: IdCheck) -> list[HistoryItem]:
    """Calls get valid names and unique ids, other models' opaque data goes, and the model never speaks last.

    Each item depends only on those before it, so one request stays a prefix of the next and caches hold.
    """
    items: list[HistoryItem] = []
    taken: set[str] = set()
    sent_as: dict[str, str] = {}
    for item in history:
        if isinstance(item, ToolResult):
            item = replace(item, call_id=sent_as.get(item.call_id, item.call_id))
        elif isinstance(item, AssistantMessage):
            own = item.model == model
            parts: list[Part] = []
            for part in item.parts:
                if isinstance(part, ToolCall):
                    id = part.id
                    if id in taken or not accepts_id(id, own):
                        id = _derived_id(id, taken)
                    taken.add(id)
                    sent_as[part.id] = id
                    name = _NOT_IN_NAMES.sub("_", part.name)[:64] or "unnamed"
                    parts.append(ToolCall(id, name, part.arguments, opaque=part.opaque if own else None))
                elif isinstance(part, Text) or own:
                    parts.append(part)
            if all(isinstance(part, Reasoning) for part in parts):
                continue
            if items and isinstance(items[-1], AssistantMessage):
                items.append(_CONTINUE)
            item = replace(item, parts=tuple(parts))
        items.append(item)
    if items and isinstance(items[-1], AssistantMessage):
        items.append(_CONTINUE)
    return items


def _derived_id(id: str, taken: set[str]) -> str:
    """Nine letters and digits, which is all that Mistral's models take."""
    seed = f"{len(taken)} {id}"
    while (derived := hashlib.sha256(seed.encode(errors="replace")).hexdigest()[:9]) in taken:
        seed += "+"
    return derived
