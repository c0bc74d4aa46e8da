"""One JSON value a line, as workers, relays and exports write them."""

from typing import TypeVar

import msgspec

from zsx.core.text import valid_data

_T = TypeVar("_T")
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def encode(value: object) -> bytes:
    """Half a surrogate pair is replaced, as UTF-8 cannot hold one."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return msgspec.json.encode(valid_data(msgspec.to_builtins(value)))


def line(value: object) -> bytes:
    return encode(value) + b"\n"


def decoded(decoder: msgspec.json.Decoder[_T], data: bytes) -> _T | None:
    """None for what is damaged, or of a kind that this version does not know."""
    try:
        return decoder.decode(data)
    except UNREADABLE:
        return None


class Lines:
    """Puts the pieces that a socket or a pipe gives together again."""

    def __init__(self) -> None:
        self.unfinished = bytearray()

    def feed(self, data: bytes) -> list[bytes]:
        whole, is_ended, rest = data.rpartition(b"\n")
        lines = (bytes(self.unfinished) + whole).split(b"\n") if is_ended else []
        if is_ended:
            self.unfinished.clear()
        self.unfinished += rest
        return lines
