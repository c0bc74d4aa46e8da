"""The shapes of pi's entries. What is large stays raw until it is needed."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

from zsx.core.usage import TICKS_PER_DOLLAR, Tokens
from zsx.sources.fields import NULL


class Cost(Struct, gc=False):
    total: float | None = None


class Usage(Struct, rename="camel", gc=False):
    input: int | None = None
    output: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None
    for_an_hour: int | None = msgspec.field(default=None, name="cacheWrite1h")
    cost: Cost | None = None

    def tokens(self) -> Tokens:
        counts = (self.input, self.output, self.cache_read, self.cache_write, self.for_an_hour)
        return Tokens(*(count or 0 for count in counts))

    def ticks(self) -> int | None:
        return round(self.cost.total * TICKS_PER_DOLLAR) if self.cost and self.cost.total else None


class Message(Struct, rename="camel", gc=False):
    role: str
    content: Raw = NULL
    timestamp: str | float | None = None
    model: str | None = None
    usage: Usage | None = None
    stop_reason: str | None = None
    error_message: str | None = None
    tool_call_id: str | None = None
    is_error: bool | None = None
    details: Raw = NULL
    display: bool | None = None
    command: str | None = None
    output: str | None = None


class Entry(Struct, rename="camel", gc=False):
    """Those of version 1 have no ids."""

    type: str = ""
    id: str | None = None
    parent_id: str | None = None
    timestamp: str | float | None = None
    message: Message | None = None
    cwd: str | None = None
    parent_session: str | None = None
    branched_from: str | None = None  # the older name of `parent_session`
    model_id: str | None = None
    model: str | None = None
    usage: Usage | None = None
    summary: str | None = None
    name: str | None = None
    content: Raw = NULL
    display: bool | None = None


class Block(Struct, gc=False):
    type: str = "text"
    text: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    arguments: Any = None


entry_of = msgspec.json.Decoder(Entry, strict=False).decode
_content = msgspec.json.Decoder(list[Block] | str | None)


def blocks_of(content: Raw) -> list[Block]:
    found = _content.decode(content) or []
    return [Block(text=found)] if isinstance(found, str) else found


def text_of(content: Raw) -> str:
    """With a word in place of each image."""
    blocks = blocks_of(content)
    return "\n".join(block.text or "" if block.type == "text" else f"[{block.type}]" for block in blocks)
