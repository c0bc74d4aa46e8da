"""The rows of a rollout, in all generations of the format."""

from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from zsx.sources.fields import NULL, string
from zsx.sources.lines import Count

HEADER = "session_meta"
TURN_STARTS = ("task_started", "turn_started")
TURN_COMPLETIONS = ("task_complete", "turn_complete")
CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call")


class Counts(Struct, frozen=True):
    input_tokens: Count | None = None  # with the cached ones
    cached_input_tokens: Count | None = None
    cache_write_input_tokens: Count | None = None
    output_tokens: Count | None = None  # with reasoning


class Info(Struct):
    total_token_usage: Counts | None = None
    last_token_usage: Counts | None = None
    model_context_window: Count | None = None


class Passthrough(Struct):
    content_item_kinds: list[str] | None = None


class Payload(Struct):
    """The fields that are read, of every kind of payload and item. `Any` is where the kinds disagree."""

    type: str | None = None
    id: str | None = None
    thread_id: str | None = None
    turn_id: str | None = None
    item: "Payload | None" = None

    timestamp: Any = None
    cwd: str | None = None
    model: str | None = None
    session_id: Any = None
    source: Any = None
    thread_source: Any = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    history_base: Any = None
    subagent_history_start_ordinal: Count | None = None
    agent_path: str | None = None
    agent_nickname: str | None = None
    agent_role: str | None = None
    thread_name: str | None = None
    thread_settings: "Payload | None" = None

    response_id: str | None = None
    usage: Counts | None = None
    info: Info | None = None
    rate_limits: Raw = NULL
    model_context_window: Count | None = None

    role: str | None = None
    phase: str | None = None
    kind: Any = None
    author: Any = None
    content: Any = None
    message: Any = None
    text: Any = None
    summary: Any = None
    summary_text: Any = None
    raw_content: Any = None
    images: Any = None
    local_images: Any = None
    passthrough: Passthrough | None = field(default=None, name="internal_chat_message_metadata_passthrough")
    user_facing_hint: str | None = None
    error: Any = None

    call_id: str | None = None
    name: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    status: Any = None
    command: Any = None
    process_id: str | int | None = None
    aggregated_output: str | None = None
    stdout: str | None = None
    stderr: str | None = None
    exit_code: int | None = None
    duration: Any = None
    changes: Any = None
    success: bool | None = None
    agent_thread_id: str | None = None
    revised_prompt: str | None = None
    state: Any = None


class Metadata(Struct):
    compaction_output: bool | None = None


class _Envelope(Struct):
    type: str | None = None
    timestamp: Any = None
    ordinal: Count | None = None
    payload: Payload | None = None
    metadata: Metadata | None = None
    record_type: str | None = None


class Row(Struct):
    """`channel` is the envelope's type. `kind` is the type of the innermost thing that has one."""

    channel: str
    kind: str
    body: Payload
    timestamp: Any = None
    ordinal: Count | None = None
    is_flat: bool = False  # of the oldest format, which has no envelope
    is_summary: bool = False  # the model's answer to a request to compact


_envelope = msgspec.json.Decoder(_Envelope).decode
_payload = msgspec.json.Decoder(Payload).decode
_object = msgspec.json.Decoder(dict[str, Any]).decode


def decode(line: bytes) -> Row:
    envelope = _envelope(line)
    channel, body = envelope.type or "", envelope.payload
    if body is None:
        body = _payload(line)
        if channel:
            return Row("response_item", channel, body, envelope.timestamp, is_flat=True)
        channel = "state" if envelope.record_type else HEADER if body.id else ""
        return Row(channel, channel, body, envelope.timestamp, is_flat=True)
    kind = (body.type or "") if channel in ("response_item", "event_msg") else channel
    if kind == "item_completed" and body.item:
        channel, kind, body = kind, body.item.type or "", body.item
    is_summary = bool(envelope.metadata and envelope.metadata.compaction_output)
    return Row(channel, kind, body, envelope.timestamp, envelope.ordinal, False, is_summary)


def object_in(value: object) -> dict[str, Any]:
    """An object, also one that is written as JSON text. Empty for anything else."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            return _object(value)
        except (msgspec.DecodeError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def texts(content: object) -> list[str]:
    """The text of each part, with a placeholder for an image."""
    return [text for part in listed(content) if (text := _text(part))]


def _text(part: object) -> str:
    if not isinstance(part, dict):
        return string(part)
    return "[image]" if "image" in string(part.get("type")) else string(part.get("text"))
