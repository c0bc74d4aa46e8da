"""The shapes of Claude Code's rows. What is large stays raw until it is needed."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Raw, Struct, UnsetType

from zsx.core.usage import Tokens
from zsx.sources.fields import NULL
from zsx.sources.lines import Count

CONVERSATION = frozenset({"user", "assistant", "system", "attachment"})
_BOOKKEEPING = re.compile(
    r"(?:api-request|agent-|artifact-|file-history-|marble-origami-|data-flow).*|(?:\w+-)?mode"
    r"|progress|result|tag|last-prompt|tools-used|cost-state|call-started|declined-call|denial-counts|atis-latch"
    r"|attribution-snapshot|bridge-session|content-replacement|derived-from|frame-link|pr-link|relocated"
    r"|hybrid-organization|limit-auto-resume|speculation-accept|task-summary|worktree-state"
    r"|continued-in|dev-mods|ended-by-model|history-suppression|isolation-latch|observer-ref|session-owner"
)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class CacheWrites(Struct, frozen=True, gc=False):
    ephemeral_5m_input_tokens: Count | None = None
    ephemeral_1h_input_tokens: Count | None = None


class Usage(Struct, frozen=True, gc=False):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_creation: CacheWrites | None = None
    iterations: "tuple[Iteration, ...] | None" = None

    def rounds(self) -> "tuple[Iteration, ...]":
        """Of a response that asked an advisor, whose totals leave that out and add the other prompts up."""
        rounds = self.iterations or ()
        return rounds if len(rounds) > 1 and any(each.type == "advisor_message" for each in rounds) else ()

    def tokens(self) -> Tokens:
        written, for_an_hour = self.cache_creation_input_tokens or 0, 0
        if split := self.cache_creation:
            for_an_hour = split.ephemeral_1h_input_tokens or 0
            written = max(written, for_an_hour + (split.ephemeral_5m_input_tokens or 0))
        read = self.cache_read_input_tokens or 0
        return Tokens(self.input_tokens or 0, self.output_tokens or 0, read, written, for_an_hour)


class Iteration(Usage, frozen=True, gc=False):
    type: str | None = None
    model: str | None = None


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: Raw = NULL
    stop_reason: str | UnsetType | None = UNSET  # null while the response is still streaming
    usage: Usage | None = None


class Origin(Struct, rename="camel", gc=False):
    kind: str | None = None
    session_id: str | None = None


class Row(Struct, rename="camel", gc=False):
    type: str = ""
    uuid: str | None = None
    parent_uuid: str | None = None
    timestamp: str | float | None = None
    session_id: str | None = None
    cwd: str | None = None
    is_sidechain: bool | None = None
    agent_id: str | None = None
    message: Message | None = None
    request_id: str | None = None
    requested_model: str | None = None
    request_session_id: str | None = None
    forked_from: Origin | None = None
    origin: Origin | None = None
    prompt_source: str | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    error: Any = None
    quota_limits: Any = None
    tool_use_result: Raw = NULL
    attachment: Raw = NULL
    subtype: str | None = None
    content: Raw = NULL


class Response(Struct, gc=False):
    id: str
    model: str
    usage: Usage
    stop_reason: str = ""


class ResponseRow(Struct, rename="camel", gc=False):
    """Only a row of the usual kind fits: a block of a finished response, made by the model just then."""

    type: Literal["assistant"]
    timestamp: Annotated[datetime, Meta(tz=True)]
    message: Response
    is_sidechain: bool = False
    request_session_id: str | None = None
    forked_from: None = None


class Label(Struct, rename="camel"):
    """The rows that give a title."""

    custom_title: str | None = None
    ai_title: str | None = None
    summary: str | None = None
    leaf_uuid: str | None = None


class Block(Struct, gc=False):
    type: str = "text"
    text: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: Any = None
    is_error: bool | None = None


class Queued(Struct, rename="camel"):
    type: Literal["queued_command"]
    prompt: Raw = NULL
    command_mode: str | None = None
    origin: Origin | None = None
    is_meta: bool | None = None


class Kind(Struct):
    type: str = ""


_row = msgspec.json.Decoder(Row, strict=False)
response_row_of = msgspec.json.Decoder(ResponseRow).decode
_kind = msgspec.json.Decoder(Kind)
_content = msgspec.json.Decoder(list[Block] | Block | str | None)


def row_of(line: bytes) -> Row:
    try:
        return _row.decode(line)
    except msgspec.ValidationError:
        if (kind := kind_of(line)) in CONVERSATION:
            raise
        return Row(kind)  # other rows may use the same names for other things


def kind_of(record: bytes | Raw) -> str:
    return "" if record == NULL else _kind.decode(record).type


def blocks_of(content: Raw) -> list[Block]:
    found = _content.decode(content) or []
    return [Block(text=found)] if isinstance(found, str) else found if isinstance(found, list) else [found]


def text_of(content: Any) -> str:
    """A tool's output, with a word in place of each image or document."""
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "\n".join(map(text_of, content))
    if isinstance(content, dict):
        return str(content.get("text", content.get("tool_name")) or f"[{content.get('type', 'data')}]")
    return "" if content is None else str(content)


def tagged(text: str, tag: str) -> str:
    """What stands between <tag> and </tag>."""
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def is_bookkeeping(kind: str) -> bool:
    return bool(_BOOKKEEPING.fullmatch(kind))


def session_of(named: str, row: Row) -> str:
    """Rows may be copies from another session, so the path has the last word, unless the file was renamed."""
    said = row.session_id or ""
    return said if not named or (_UUID.fullmatch(said) and not _UUID.fullmatch(named)) else named


def subagent_id(session: str, agent: str) -> str:
    return f"{session}/{agent}"


def role_of(agent_type: str | None) -> str:
    return agent_type if agent_type and agent_type != "general-purpose" else "general"
