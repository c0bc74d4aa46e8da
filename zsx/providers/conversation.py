"""History in the shape that every server accepts, whichever provider it came from."""

import base64
import hashlib
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from msgspec import Raw
from msgspec.structs import replace

from zsx.core.events import AssistantMessage, ToolResult, UserMessage
from zsx.core.model import HistoryItem, ModelRequest
from zsx.core.stretches import around
from zsx.core.values import Image, Part, Reasoning, Text, ToolCall
from zsx.providers import wire_json

IdCheck = Callable[[str, bool], object]  # given a call's id and whether this model made it
_CONTINUE = UserMessage("Continue.")
_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_-]")
_IMAGE_TOKENS = 1600
_THIRDS_A_PIECE = 24


class _Spelled(NamedTuple):
    manner: object
    messages: Raw  # with commas between them
    call_ids: list[str]


def is_portable_id(id: str) -> bool:
    return bool(_PORTABLE_ID.fullmatch(id))


def sendable(
    history: Sequence[HistoryItem], model: str, accepts_id: IdCheck, taken: set[str]
) -> list[HistoryItem]:
    """Calls get valid names and unique ids, other models' opaque data goes, and the model never speaks last.

    Each item depends only on those before it, so one request stays a prefix of the next and caches hold.
    `taken` has the ids of earlier calls, and gains those of these.
    """
    items: list[HistoryItem] = []
    sent_as: dict[str, list[ToolCall]] = {}  # two calls of one reply may share an id
    for item in history:
        if isinstance(item, UserMessage):
            images = _loaded(item.images)
            text = item.text if item.text.strip() else "" if images else "(The image is missing.)"
            item = UserMessage(text, images=images)
        elif isinstance(item, ToolResult):
            call = (sent_as.get(item.call_id) or [ToolCall(item.call_id, item.name, {})]).pop(0)
            item = ToolResult(call.id, call.name, item.output, item.is_error, images=_loaded(item.images))
        else:
            own = item.model == model
            parts: list[Part] = []
            for part in item.parts:
                if isinstance(part, ToolCall):
                    id = part.id
                    if id in taken or not accepts_id(id, own):
                        id = _derived_id(id, taken)
                    taken.add(id)
                    name = _NOT_IN_NAMES.sub("_", part.name)[:64] or "unnamed"
                    call = ToolCall(id, name, part.arguments, opaque=part.opaque if own else None)
                    sent_as.setdefault(part.id, []).append(call)
                    parts.append(call)
                elif own:
                    parts.append(part)
                elif isinstance(part, Text):
                    parts.append(Text(part.text))
            if all(isinstance(part, Reasoning) for part in parts):
                continue
            if items and isinstance(items[-1], AssistantMessage):
                items.append(_CONTINUE)
            item = replace(item, parts=tuple(parts))
        items.append(item)
    if items and isinstance(items[-1], AssistantMessage):
        items.append(_CONTINUE)
    return items


def images_after_results(history: Sequence[HistoryItem], staying: Collection[str] = ()) -> list[HistoryItem]:
    """For servers whose results hold no images, or only the media types in `staying`: the user shows them."""
    items: list[HistoryItem] = []
    shown: list[HistoryItem] = []
    for item in history:
        if not isinstance(item, ToolResult):
            items += shown
            shown = []
        elif moved := tuple(image for image in item.images if image.media_type not in staying):
            shown.append(UserMessage(f"[From the result of {item.name}, call {item.call_id}:]", images=moved))
            item = replace(item, images=tuple(image for image in item.images if image.media_type in staying))
        items.append(item)
    return items + shown


def encoded(image: Image) -> str:
    return base64.b64encode(image.data).decode()


def spelled(
    request: ModelRequest,
    model: str,
    accepts_id: IdCheck,
    spell: Callable[[list[HistoryItem]], list[Any]],
    manner: object,
) -> list[Any]:
    """The protocol's messages, as `spell` makes them of sendable items that end before a reply.

    A settled stretch is one entry, already encoded. It is kept while `manner` is the same, which must
    stand for all else that the result depends on.
    """
    taken: set[str] = set()
    opening, closing = around(request.messages, request.settled)
    messages = spell(sendable(opening, model, accepts_id, taken))
    for stretch in request.settled:
        kept: _Spelled | None = stretch.worked_out.get("spelled")
        if kept is None or kept.manner != manner:
            items = sendable(stretch.items, model, accepts_id, taken)
            ids = [item.call_id for item in items if isinstance(item, ToolResult)]
            kept = _Spelled(manner, Raw(wire_json.encode(spell(items))[1:-1]), ids)
            stretch.worked_out["spelled"] = kept
        taken.update(kept.call_ids)
        messages.append(kept.messages)
    return messages + spell(sendable(closing, model, accepts_id, taken))


def most_tokens(request: ModelRequest) -> int:
    """A high estimate of the prompt."""
    thirds = sum(stretch.kept(_thirds) for stretch in request.settled)
    fixed = len(wire_json.encode([request.system, list(request.tools)])) + 2 * _THIRDS_A_PIECE
    return (fixed + thirds + sum(map(_thirds, around(request.messages, request.settled)))) // 3


def _thirds(items: Sequence[HistoryItem]) -> int:
    """Of a token: each byte counts as one."""
    said: list[object] = []
    images = 0
    for item in items:
        if isinstance(item, AssistantMessage):
            said += [part.arguments if isinstance(part, ToolCall) else part.text for part in item.parts]
        else:
            said.append(item.output if isinstance(item, ToolResult) else item.text)
            images += len(item.images)
    size = len(wire_json.encode(said)) - 1 if said else 0
    return size + _THIRDS_A_PIECE * len(said) + 3 * _IMAGE_TOKENS * images


def _loaded(images: tuple[Image, ...]) -> tuple[Image, ...]:
    return images and tuple(image for image in images if image.data)


def _derived_id(id: str, taken: set[str]) -> str:
    """Nine letters and digits, which is all that Mistral's models take."""
    seed = f"{len(taken)} {id}"
    while (derived := hashlib.sha256(seed.encode(errors="replace")).hexdigest()[:9]) in taken:
        seed += "+"
    return derived
