"""Reads a stream of the Chat Completions protocol."""

import math
from typing import Any

import msgspec
from msgspec import Struct

from zsx.core.usage import TICKS_PER_DOLLAR, Tokens
from zsx.core.values import StopReason
from zsx.providers import wire_json
from zsx.providers.adapter import Json, Reader, StreamFailed
from zsx.providers.draft import CallDraft, Draft, Thought, Words


class _Function(Struct):
    name: str | None = None
    arguments: str | Json | None = None


class _CallDelta(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Json | None = None


class _Delta(Struct):
    content: str | list[Json] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_details: list[Json] | None = None
    tool_calls: list[_CallDelta] | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    finish_reason: str | None = None
    error: Any = None


class _PromptDetails(Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None
    prompt_cache_hit_tokens: int | None = None
    cost: Any = None
    cost_details: Any = None
    is_byok: Any = None
    cost_in_usd_ticks: int | None = None


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


_CHUNKS = msgspec.json.Decoder(_Chunk)
_STOP_REASONS: dict[str, StopReason] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "model_context_window_exceeded": "length",
    "content_filter": "refusal",
}
_FAILED = ("error", "insufficient_system_resource", "network_error")


class ChatReader(Reader):
    def __init__(self, draft: Draft, vendor: str) -> None:
        super().__init__(draft)
        self._vendor = vendor
        self._text: Words | None = None
        self._thought: Thought | None = None
        self._replays_text = False
        self._details: list[Json] = []
        self._calls: dict[int | None, CallDraft] = {}
        self._refused = False

    def read(self, data: bytes) -> bool:
        if data == b"[DONE]":
            return True
        chunk = wire_json.decode(_CHUNKS, data)
        if chunk.usage:
            self._count(chunk.usage)
        choice = chunk.choices[0] if chunk.choices else _Choice()
        if choice.delta:
            self._take(choice.delta)
        if reason := choice.finish_reason:
            self.draft.stop("refusal" if self._refused else _STOP_REASONS.get(reason, "end"), reason)
        if error := chunk.error or choice.error:
            raise StreamFailed(error)
        if reason and (reason in _FAILED or "MALFORMED_FUNCTION_CALL" in reason.upper()):
            raise StreamFailed(f"The reply ended with {reason}.")
        return False

    def _take(self, delta: _Delta) -> None:
        if reasoning := delta.reasoning_content or delta.reasoning:  # vLLM sends the same in both
            self._thinking().add(reasoning)
            self._replays_text |= bool(delta.reasoning_content)
        for detail in delta.reasoning_details or ():
            self._take_detail(detail)
        content = delta.content
        if isinstance(content, list):  # Mistral's reasoning models send typed parts
            for part in content:
                if thinking := _joined(part.get("thinking")):
                    self._thinking().add(thinking)
            content = _joined(content)
        if text := content or delta.refusal:
            self._text = self._text or self.draft.new_text()
            self._text.add(text)
            self._refused |= bool(delta.refusal)
        for call in delta.tool_calls or ():
            self._take_call(call)

    def _thinking(self) -> Thought:
        if not self._thought:
            self._thought = self.draft.new_thought()
            self._thought.opaque = self._to_replay
        return self._thought

    def _to_replay(self, text: str) -> Json | None:
        # Anthropic's models refuse a thought that was cut off before its signature.
        details = [
            detail
            for detail in self._details
            if detail.get("signature") or detail.get("data") or detail.get("format") != "anthropic-claude-v1"
        ]
        if details:
            return {"reasoning_details": details}
        if self._vendor == "ollama" and text:  # its models go on from their thoughts after a tool's result
            return {"reasoning": text}
        return {"reasoning_content": text} if self._replays_text else None

    def _take_detail(self, detail: Json) -> None:
        """A block comes in fragments of one type and index, its signature last."""
        self._thinking()
        self.draft.progress += 1
        last = self._details[-1] if self._details else {}
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(str(detail.get("type")))
        if (
            field
            and not last.get("signature")
            and all(last.get(k) == detail.get(k) for k in ("type", "index"))
        ):
            joined = f"{last.get(field) or ''}{detail.get(field) or ''}"
            last |= {key: value for key, value in detail.items() if value} | {field: joined}
        else:
            self._details.append(detail)

    def _take_call(self, delta: _CallDelta) -> None:
        function = delta.function or _Function()
        arguments = function.arguments or ""
        if isinstance(arguments, dict):
            arguments = wire_json.encode(arguments).decode()
        call = self._calls.get(delta.index)
        if call is None or _starts_another(call, delta.id, function.name, arguments):
            call = self._calls[delta.index] = self.draft.new_call()
        self.draft.name_call(call, delta.id, function.name)
        call.add(arguments)
        if delta.extra_content:
            call.kept = {"extra_content": delta.extra_content}

    def _count(self, usage: _Usage) -> None:
        prompt, details = usage.prompt_tokens or 0, usage.prompt_tokens_details or _PromptDetails()
        read = max(0, details.cached_tokens or usage.prompt_cache_hit_tokens or 0)
        written = max(0, details.cache_write_tokens or 0)
        # xAI and Gemini count reasoning only in the total.
        output = max(0, usage.completion_tokens or 0, (usage.total_tokens or 0) - prompt if prompt else 0)
        if prompt or output:  # zeros are a placeholder
            self.draft.count(Tokens(max(0, prompt - read - written), output, read, written))
        if usage.cost_in_usd_ticks is not None:
            self.draft.billed_ticks = max(0, usage.cost_in_usd_ticks)
        elif self._vendor == "openrouter":
            self.draft.billed_ticks = _openrouter_ticks(usage)


def _joined(parts: object) -> str:
    texts = (part.get("text") for part in parts if isinstance(part, dict)) if isinstance(parts, list) else ()
    return "".join(text for text in texts if isinstance(text, str))


def _starts_another(call: CallDraft, id: str | None, name: str | None, arguments: str) -> bool:
    """Some servers give all calls one index or none, some no ids, and some a new id in every delta."""
    if id and call.id and id != call.id:
        return bool(name) or bool(arguments and wire_json.parse_object(call.text) is not None)
    if not (name and call.name):
        return False
    return name != call.name or (arguments.startswith("{") and wire_json.parse_object(call.text) is not None)


def _openrouter_ticks(usage: _Usage) -> int | None:
    """With the user's own upstream key, `cost` is only OpenRouter's fee."""
    costs = [usage.cost]
    if usage.is_byok:
        details = usage.cost_details if isinstance(usage.cost_details, dict) else {}
        costs.append(details.get("upstream_inference_cost"))
    if all(isinstance(cost, int | float) and 0 <= cost < 1e9 for cost in costs):
        return round(math.fsum(costs) * TICKS_PER_DOLLAR)
    return None
