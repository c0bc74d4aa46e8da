"""History that every provider accepts: nothing blank, and each call directly followed by its one result."""

from collections.abc import Iterable
from itertools import chain
from typing import Literal, NamedTuple

from msgspec.structs import replace

from zsx.core import events as ev
from zsx.core.model import HistoryItem
from zsx.core.stretches import Stretch, around, settled
from zsx.core.tools import left_open
from zsx.core.values import Reasoning, Text, ToolCall

NO_RESULT = left_open("the record of it ended")


class Fault(NamedTuple):
    kind: Literal["unanswered", "duplicate", "displaced", "orphan"]
    call_id: str
    name: str


class Repair(NamedTuple):
    items: list[HistoryItem]
    faults: list[Fault]


def repair(items: Iterable[HistoryItem], cause: str = NO_RESULT) -> Repair:
    """Repairing it again changes nothing. `cause` is what an unanswered call is told."""
    slots: list[HistoryItem | ToolCall] = []  # a call stands in the place of its result until that comes
    places: dict[str, list[int]] = {}  # some providers reuse ids, so the latest reply with an id owns it
    faults: list[Fault] = []
    run = 0  # where the results begin that may still follow directly
    for item in items:
        if isinstance(item, ev.ToolResult):
            if not (own := places.get(item.call_id)):
                faults.append(Fault("orphan", item.call_id, item.name))
                continue
            place = own.pop(0) if len(own) > 1 else own[0]
            if not isinstance(slots[place], ToolCall):
                faults.append(Fault("duplicate", item.call_id, item.name))
            elif place < run:
                faults.append(Fault("displaced", item.call_id, item.name))
            slots[place] = item if _has_text(item.output) else replace(item, output="(no output)")
        elif isinstance(item, ev.UserMessage):
            if _has_text(item.text) or item.images:
                slots.append(item if _has_text(item.text) else replace(item, text="(no text)"))
                run = len(slots)
        elif reply := _without_blanks(item):
            slots.append(reply)
            run = len(slots)
            for part in reply.parts:
                if isinstance(part, ToolCall):
                    siblings = [place for place in places.get(part.id, ()) if place >= run]
                    places[part.id] = [*siblings, len(slots)]
                    slots.append(part)
    faults += [Fault("unanswered", slot.id, slot.name) for slot in slots if isinstance(slot, ToolCall)]
    return Repair(
        [_unanswered(slot, cause) if isinstance(slot, ToolCall) else slot for slot in slots], faults
    )


def repaired(items: Iterable[HistoryItem]) -> list[HistoryItem]:
    return repair(items).items


def _unanswered(call: ToolCall, cause: str) -> ev.ToolResult:
    return ev.ToolResult(call.id, call.name, cause, True, call.subject)


def _has_text(text: str) -> bool:
    return bool(text) and not text.isspace()


def _without_blanks(reply: ev.AssistantMessage) -> ev.AssistantMessage | None:
    parts = [part for part in reply.parts if not isinstance(part, Text) or _has_text(part.text)]
    for part in parts:
        if not isinstance(part, Reasoning):
            return reply if len(parts) == len(reply.parts) else replace(reply, parts=tuple(parts))
    return None


class Repairer:
    """Repairs one history again and again, looking only at what has changed."""

    def __init__(self) -> None:
        self._stretches: list[Stretch] = []

    def repaired(self, items: list[HistoryItem]) -> list[HistoryItem]:
        self._stretches = settled(items, self._stretches)
        opening, closing = map(repair, around(items, self._stretches))
        pieces = [opening, *(each.kept(repair) for each in self._stretches), closing]
        if any(piece.faults for piece in pieces):  # a call and its result may be in different ones
            return repaired(items)
        return list(chain.from_iterable(piece.items for piece in pieces))
