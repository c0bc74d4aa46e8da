"""What a server answers to a call, as a tool's outcome."""

import base64
import json
from contextlib import suppress
from typing import Any

from zsx.core.text import one_line, valid_text
from zsx.core.tools import ToolError, ToolOutcome
from zsx.core.values import Image
from zsx.tools.images import as_image
from zsx.tools.output import Capture

_MOST_IMAGES = 4


def outcome_of(tool: str, result: dict[str, Any]) -> ToolOutcome:
    """`result` is in the protocol's own JSON form."""
    images: list[Image] = []
    texts = [_text_of(block, tool, images) for block in result.get("content", ())]
    structured = result.get("structuredContent")
    if structured is not None and not any(_says(text, structured) for text in texts):
        texts.append(json.dumps(structured, ensure_ascii=False))
    capture = Capture()
    capture.add(valid_text("\n".join(texts)))
    return ToolOutcome(capture.text() or "(no output)", bool(result.get("isError")), images=tuple(images))


def _says(text: str, structured: Any) -> bool:
    """Most servers repeat their structured content as text, or wrap their text in an object."""
    readings = [text]
    with suppress(ValueError, RecursionError):
        readings.append(json.loads(text))
    wrapped = list(structured.values()) if isinstance(structured, dict) else []
    return any(reading == structured or [reading] == wrapped for reading in readings)


def _text_of(block: dict[str, Any], tool: str, images: list[Image]) -> str:
    match block:
        case {"type": "text", "text": str(text)}:
            return text
        case {"type": "image", "data": str(data)}:
            return _take_image(tool, data, images)
        case {"type": "resource_link", "uri": uri}:
            about = " ".join(block[key] for key in ("name", "description") if block.get(key))
            return f"[Link to the resource {uri}] {about}".rstrip()
        case {"resource": {"uri": uri, "text": str(text)}}:
            return f"[Resource {uri}]\n{text}"
        case {"resource": {"uri": uri, "blob": str(data), "mimeType": str(kind)}} if kind.startswith(
            "image/"
        ):
            return _take_image(one_line(uri, 200), data, images)
        case {"resource": {"uri": uri}}:
            return f"[Resource {uri} is binary, and is left out.]"
    return f"[Content of the type {block.get('type')} is left out.]"


def _take_image(name: str, data: str, images: list[Image]) -> str:
    if len(images) == _MOST_IMAGES:
        return f"[An image is left out: a result holds {_MOST_IMAGES} at most.]"
    try:
        image = as_image(name, base64.b64decode(data))
    except (ToolError, ValueError) as error:
        return f"[An image is left out: {error}]"
    images.append(image)
    return f"[Image, {image.width} by {image.height} pixels]"
