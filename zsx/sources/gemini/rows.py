"""The shapes of Gemini CLI's rows. What is large stays raw until it is needed."""

from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from zsx.core.usage import Tokens
from zsx.sources.fields import NULL


class Counts(Struct, gc=False):
    input: int | None = None
    output: int | None = None
    cached: int | None = None
    thoughts: int | None = None

    def tokens(self) -> Tokens:
        cached = self.cached or 0
        return Tokens(max(0, (self.input or 0) - cached), (self.output or 0) + (self.thoughts or 0), cached)


class Thought(Struct, gc=False):
    subject: str | None = None
    description: str | None = None

    def text(self) -> str:
        return "\n\n".join(filter(None, (self.subject and f"**{self.subject}**", self.description)))


class Patch(Struct, rename="camel"):
    remove_ids: list[str] = []


class Row(Struct, rename="camel"):
    """A header, a message, or a change to either."""

    session_id: str | None = None
    project_hash: str | None = None
    start_time: str | None = None
    kind: str | None = None
    summary: str | None = None
    messages: "list[Row] | None" = None

    id: str | None = None
    type: str | None = None
    timestamp: str | float | None = None
    content: Raw = NULL
    display_content: Raw = NULL  # what was typed, where the model was sent more
    thoughts: list[Thought] | None = None
    tool_calls: Raw = NULL
    tokens: Counts | None = None
    model: str | None = None

    update: "Row | None" = field(default=None, name="$set")
    patch: Patch | None = field(default=None, name="$patch")
    rewind_to: str | None = field(default=None, name="$rewindTo")


class Response(Struct):
    id: str | None = None
    response: Any = None


class Piece(Struct, rename="camel"):
    text: str | None = None
    thought: Any = None
    function_response: Response | None = None
    inline_data: Raw = NULL

    @property
    def is_attachment(self) -> bool:
        return self.inline_data != NULL


Content = list[Piece | str] | Piece | str | None


class Call(Struct, rename="camel"):
    id: str | None = None
    name: str | None = None
    args: Any = None
    status: str | None = None
    timestamp: str | float | None = None
    result: Content = None
    result_display: Raw = NULL
    agent_id: str | None = None


row_of = msgspec.json.Decoder(Row, strict=False).decode
_content: msgspec.json.Decoder[Content] = msgspec.json.Decoder(Content)
_calls = msgspec.json.Decoder(list[Call] | None)


def calls_of(row: Row) -> list[Call]:
    return _calls.decode(row.tool_calls) or []


def pieces_of(content: Raw | Content) -> list[Piece]:
    found = _content.decode(content) if isinstance(content, Raw) else content
    listed = found if isinstance(found, list) else [found] if found else []
    return [Piece(piece) if isinstance(piece, str) else piece for piece in listed]


def text_of(pieces: list[Piece]) -> str:
    return "".join(piece.text or "" for piece in pieces if not piece.thought).strip()
