"""History in the shape that every server accepts, whichever provider it came from."""

import base64
import hashlib
import re
from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from zsx.core.events import AssistantMessage, ToolResult, UserMessage
from zsx.core.model import HistoryItem, ModelRequest
from zsx.core.values import Image, Part, Reasoning, Text, ToolCall
from zsx.providers import wire_json

IdCheck = Callable[[str, bool], object]  # given a call's id and whether this model made it
_CONTINUE = UserMessage("Continue.")
_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_-]")
_IMAGE_TOKENS = 1600


def is_portable_id(id: str) -> bool:
    return bool(_PORTABLE_ID.fullmatch(id))


def sendable(history: Sequence[HistoryItem], model: str, accepts_id: IdCheck) -> list[HistoryItem]:
    """Calls get valid names and unique ids, other models' opaque data goes, and the model never speaks last.

    Each item depends only on those before it, so one request stays a prefix of the next and caches hold.
    """
    items: list[HistoryItem] = []
    taken: set[str] = set()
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


def most_tokens(request: ModelRequest) -> int:
    """A high estimate of the prompt."""
    said: list[object] = [request.system, list(request.tools)]
    images = 0
    for item in request.messages:
        if isinstance(item, AssistantMessage):
            said += [part.arguments if isinstance(part, ToolCall) else part.text for part in item.parts]
        else:
            said.append(item.output if isinstance(item, ToolResult) else item.text)
            images += len(item.images)
    return len(wire_json.encode(said)) // 3 + 8 * len(said) + images * _IMAGE_TOKENS


def _loaded(images: tuple[Image, ...]) -> tuple[Image, ...]:
    return images and tuple(image for image in images if image.data)


def _derived_id(id: str, taken: set[str]) -> str:
    """Nine letters and digits, which is all that Mistral's models take."""
    seed = f"{len(taken)} {id}"
    while (derived := hashlib.sha256(seed.encode(errors="replace")).hexdigest()[:9]) in taken:
        seed += "+"
    return derived
