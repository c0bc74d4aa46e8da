"""Anthropic's Messages protocol."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import msgspec
from msgspec import Struct

from zsx.config.endpoints import Endpoint, Provider
from zsx.core.events import AssistantMessage, ToolResult
from zsx.core.model import HistoryItem, ModelRequest
from zsx.core.usage import Tokens
from zsx.core.values import Effort, Image, StopReason, Text, ToolCall
from zsx.providers import wire_json
from zsx.providers.adapter import Adapter, Json, Reader, StreamFailed
from zsx.providers.conversation import encoded
from zsx.providers.draft import Draft, Words
from zsx.providers.efforts import USUAL_WORDS, nearest
from zsx.providers.hosts import vendor

_CACHE = {"type": "ephemeral"}
_THOUGHTS = ("thinking", "redacted_thinking")
_VERSION = re.compile(r"claude-(?:[a-z]+-)?(\d+)(?:[-.](\d\d?)(?!\d))?")
_OUTPUT_LIMIT = re.compile(r"max_tokens: \d+ > (\d+)")
_LEAST_BUDGET = 1024
_BUDGETS: dict[Effort | None, int] = {"off": 0, "low": 2048, "medium": 8192, "high": 16_000, None: 16_000}
_ALWAYS_THINKS = re.compile(r"fable|mythos|(?:opus-5[-.][5-9]|sonnet-5[-.][6-9])(?!\d)")
# Without this, a file that is being written comes in one piece at its end, and the wait looks like a stall.
_EAGER = "eager_input_streaming"

_Thinking = Literal["adaptive", "budget", "on request"] | None
# From this Claude version on: how it thinks, and a max_tokens that all such models allow.
_GENERATIONS: tuple[tuple[tuple[int, int], _Thinking, int], ...] = (
    ((4, 6), "adaptive", 64_000),
    ((3, 7), "budget", 32_000),
    ((3, 5), None, 8192),
    ((0, 0), None, 4096),
)


def _abilities(endpoint: Endpoint) -> tuple[_Thinking, int]:
    if named := _VERSION.search(endpoint.model.lower()):
        version = (int(named[1]), int(named[2] or 0))
        return next((thinking, limit) for since, thinking, limit in _GENERATIONS if version >= since)
    if vendor(endpoint.provider) == "anthropic" and endpoint.model.startswith("claude"):
        return _GENERATIONS[0][1:]
    return "budget" if endpoint.settings.reasoning else "on request", 8192


class AnthropicMessages(Adapter):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._thinking, usual_limit = _abilities(endpoint)
        self._max_tokens = endpoint.settings.max_output_tokens or usual_limit
        if _ALWAYS_THINKS.search(endpoint.model):
            self.refused |= {"disabled", "between_tools"}

    def stream_url(self) -> str:
        return f"{self.endpoint.provider.base_url.removesuffix('/v1')}/v1/messages"

    @staticmethod
    def models_url(provider: Provider) -> str:
        return f"{provider.base_url.removesuffix('/v1')}/v1/models?limit=1000"

    @staticmethod
    def headers(provider: Provider) -> dict[str, str]:
        key = provider.api_key
        return {"anthropic-version": provider.anthropic_version, **({"x-api-key": key} if key else {})}

    def reader(self, draft: Draft) -> Reader:
        return _Reader(draft)

    def body(self, request: ModelRequest) -> Json:
        max_tokens = self.output_limit(request, self._max_tokens)
        body: Json = {"model": self.endpoint.model, "max_tokens": max_tokens, "stream": True}
        if request.tools:
            eager = {_EAGER: True} if self.vendor == "anthropic" and _EAGER not in self.refused else {}
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters, **eager}
                for tool in self.tools(request)
            ]
        if request.system.strip():
            body["system"] = [{"type": "text", "text": request.system}]
        effort = self.effort(request)
        if self._thinking == "adaptive":
            body |= self._adaptive(effort)
        elif self._thinking == "budget" or (self._thinking and effort):
            body |= (
                _budgeted(effort, max_tokens) if _turn_can_think(request.messages, self.endpoint.name) else {}
            )
        is_its_choice = self._thinking == "adaptive" or (self._thinking == "on request" and not effort)
        thinks = body["thinking"]["type"] != "disabled" if "thinking" in body else is_its_choice
        messages = self.messages(request, partial(_messages, with_thoughts=thinks), thinks)
        # A marker finds cached text at most 20 blocks back, so the last request's tail is marked again.
        tails = [message["content"] for message in messages[-4:] if message["role"] == "user"]
        for blocks in filter(None, (body.get("system") or body.get("tools"), *tails)):
            blocks[-1]["cache_control"] = _CACHE
        return body | {"messages": messages}

    def back_down(self, sent: Json, complaint: str) -> None:
        thinking, effort = sent.get("thinking", {}).get("type"), sent.get("output_config", {}).get("effort")
        if (limit := _OUTPUT_LIMIT.search(complaint)) and 0 < int(limit[1]) < sent["max_tokens"]:
            self._max_tokens = int(limit[1])
        elif _EAGER in complaint:
            self.refused.add(_EAGER)
        elif thinking in ("disabled", "between_tools") and "thinking" in complaint:
            self.refused.add(thinking)
        elif effort and re.search("effort|output_config", complaint):
            self.refused.add(effort)
        elif "thinking" in complaint:
            self._thinking = None

    def _adaptive(self, effort: Effort | None) -> Json:
        """A model that cannot stop thinking is asked for little of it."""
        if effort == "off" and (switch := self.first_unrefused(("disabled", "between_tools"))):
            return {"thinking": {"type": switch}}
        word = self.first_unrefused(nearest(effort, (*USUAL_WORDS, "max")))
        thinking = {"thinking": {"type": "adaptive", "display": "summarized"}}
        return thinking | ({"output_config": {"effort": word}} if word else {})


def _budgeted(effort: Effort | None, max_tokens: int) -> Json:
    budget = max_tokens * 3 // 4 if effort == "max" else min(_BUDGETS[effort], max_tokens // 2)
    return {"thinking": {"type": "enabled", "budget_tokens": budget}} if budget >= _LEAST_BUDGET else {}


def _messages(items: list[HistoryItem], *, with_thoughts: bool) -> list[Json]:
    messages: list[Json] = []
    for item in items:
        role = "assistant" if isinstance(item, AssistantMessage) else "user"
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        blocks = _blocks(item)
        messages[-1]["content"] += [each for each in blocks if with_thoughts or each["type"] not in _THOUGHTS]
    return messages


def _blocks(item: HistoryItem) -> list[Json]:
    if isinstance(item, ToolResult):
        content = _shown(item.output, item.images) if item.images else item.output
        result: Json = {"type": "tool_result", "tool_use_id": item.call_id, "content": content}
        return [result | {"is_error": True} if item.is_error else result]
    if not isinstance(item, AssistantMessage):
        return _shown(item.text, item.images)
    blocks: list[Json] = []
    for part in item.parts:
        if isinstance(part, Text):
            blocks.append({"type": "text", "text": part.text})
        elif isinstance(part, ToolCall):
            blocks.append({"type": "tool_use", "id": part.id, "name": part.name, "input": part.arguments})
        elif (thought := part.opaque or {}).get("type") in _THOUGHTS:
            blocks.append(thought)
    while blocks[-1]["type"] in _THOUGHTS:  # a reply that was cut short can end so; a message may not
        blocks.pop()
    return blocks


def _shown(text: str, images: tuple[Image, ...]) -> list[Json]:
    blocks: list[Json] = [{"type": "text", "text": text}] if text else []
    for image in images:
        source = {"type": "base64", "media_type": image.media_type, "data": encoded(image)}
        blocks.append({"type": "image", "source": source})
    return blocks


def _turn_can_think(history: Sequence[HistoryItem], model: str) -> bool:
    """Budgeted thinking cannot join a round of tool calls that began without it, as after a model switch."""
    first: AssistantMessage | None = None
    following: HistoryItem | None = None
    for item in reversed(history):
        if isinstance(item, AssistantMessage):
            if not isinstance(following, ToolResult):
                break
            first = item
        following = item
    return first is None or (first.model == model and _blocks(first)[0]["type"] in _THOUGHTS)


class _CacheCreation(Struct):
    ephemeral_1h_input_tokens: int | None = None


class _Usage(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_creation: _CacheCreation | None = None


class _Message(Struct):
    usage: _Usage | None = None


class _Piece(Struct):
    """The start of a content block, or a delta of a block or of the message."""

    type: str = ""
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    data: Any = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    partial_json: str | None = None
    stop_reason: str | None = None


class _Event(Struct):
    type: str = ""
    index: int = 0
    message: _Message | str | None = None
    content_block: _Piece | None = None
    delta: _Piece | None = None
    usage: _Usage | None = None
    error: Any = None


_EVENTS = msgspec.json.Decoder(_Event)
_KNOWN_TYPES = (
    *(
        "error",
        "message_start",
        "message_delta",
        "message_stop",
        "content_block_start",
        "content_block_delta",
    ),
    *("text", "tool_use", *_THOUGHTS, "text_delta", "input_json_delta", "thinking_delta", "signature_delta"),
)
_STOP_REASONS: dict[str, StopReason] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
    "pause_turn": "pause",
}


class _Reader(Reader):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self._blocks: dict[int, Words] = {}  # without those of tools that the server runs itself
        self._signatures: dict[int, str] = {}

    def read(self, data: bytes) -> bool:
        if data == b"[DONE]":  # from gateways that serve both protocols
            return self.draft.stop_reason is not None
        if (event := wire_json.decode_event(_EVENTS, data, _KNOWN_TYPES)) is None:
            return False
        if event.error or event.type == "error":
            raise StreamFailed(event.error or event.message)
        if event.content_block:
            self._start(event.index, event.content_block)
        if usage := event.message.usage if isinstance(event.message, _Message) else event.usage:
            self._count(usage)
        if piece := event.delta or event.content_block:
            if piece.stop_reason:
                self.draft.stop(_STOP_REASONS.get(piece.stop_reason, "end"), piece.stop_reason)
            elif block := self._blocks.get(event.index):
                block.add(piece.text or piece.thinking or piece.partial_json or "")
                if piece.signature:
                    self._signatures[event.index] = self._signatures.get(event.index, "") + piece.signature
        return event.type == "message_stop"

    def _start(self, index: int, start: _Piece) -> None:
        if start.type == "text":
            self._blocks[index] = self.draft.new_text()
        elif start.type == "thinking":
            self._blocks[index] = thought = self.draft.new_thought()
            thought.opaque = lambda text: self._signed(index, text)
        elif start.type == "redacted_thinking":
            self.draft.new_thought().opaque = lambda _: {"type": start.type, "data": start.data}
        elif start.type == "tool_use":
            self._blocks[index] = call = self.draft.new_call()
            self.draft.name_call(call, start.id, start.name)
            if start.input:  # some servers send the arguments whole
                call.add(wire_json.encode(start.input).decode())

    def _signed(self, index: int, text: str) -> Json | None:
        signature = self._signatures.get(index)
        return {"type": "thinking", "thinking": text, "signature": signature} if signature else None

    def _count(self, usage: _Usage) -> None:
        """A count that an event leaves out keeps its earlier value."""
        stated = (
            usage.input_tokens,
            usage.output_tokens,
            usage.cache_read_input_tokens,
            usage.cache_creation_input_tokens,
            usage.cache_creation.ephemeral_1h_input_tokens if usage.cache_creation else None,
        )
        earlier = msgspec.structs.astuple(self.draft.tokens or Tokens())
        counts = [old if new is None else max(0, new) for new, old in zip(stated, earlier, strict=True)]
        if any(counts):
            self.draft.count(Tokens(*counts))
