"""JSON through msgspec, with a slow path for the half characters that it refuses."""

import json
from collections.abc import Collection
from typing import Any, TypeVar

import msgspec

from zsx.core.nesting import MOST_LEVELS, is_too_deep
from zsx.core.text import valid_data

T = TypeVar("T")
_TOO_DEEP = f"it is nested over {MOST_LEVELS} levels deep"
_OBJECTS = msgspec.json.Decoder(dict[str, Any])


def decode(decoder: "msgspec.json.Decoder[T]", data: bytes) -> T:
    """Strings may hold lone surrogates, as the other half can be in the next event. Raises ValueError."""
    try:
        if _may_be_too_deep(data) and is_too_deep(json.loads(data.decode(errors="replace"))):
            raise ValueError(_TOO_DEEP)
        try:
            return decoder.decode(data)
        except (msgspec.DecodeError, UnicodeError):
            value: T = msgspec.convert(json.loads(data.decode(errors="replace")), decoder.type)
            return value
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from error
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None


def _may_be_too_deep(data: bytes) -> bool:
    return data.count(b"{") + data.count(b"[") > MOST_LEVELS


def decode_event(decoder: "msgspec.json.Decoder[T]", data: bytes, known: Collection[str]) -> T | None:
    """None for an event that fits no known shape because it, or a piece of it, is of a newer type."""
    try:
        return decode(decoder, data)
    except ValueError:
        event = decode(_OBJECTS, data)
        pieces = (event, event.get("content_block"), event.get("delta"))
        if all(
            str(piece["type"]) in known for piece in pieces if isinstance(piece, dict) and "type" in piece
        ):
            raise
        return None


def encode(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeError:
        return msgspec.json.encode(valid_data(value))


def plain(value: dict[str, Any]) -> dict[str, Any]:
    """Without pieces that are encoded already."""
    return _OBJECTS.decode(encode(value))


def parse_object(text: str) -> dict[str, Any] | None:
    try:
        value = valid_data(json.loads(text, parse_constant=_refuse))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) and not is_too_deep(value) else None


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")
