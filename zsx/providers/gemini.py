"""Google's Gemini protocol."""

import json
import re
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct

from zsx.config.endpoints import Endpoint, Provider
from zsx.core.events import AssistantMessage, ToolResult
from zsx.core.model import HistoryItem, ModelRequest
from zsx.core.usage import Tokens
from zsx.core.values import Effort, Image, Reasoning, StopReason, Text
from zsx.providers import wire_json
from zsx.providers.adapter import Adapter, Json, Reader, StreamFailed
from zsx.providers.conversation import encoded, images_after_results, is_portable_id
from zsx.providers.draft import Draft, Thought, Words
from zsx.providers.efforts import USUAL_WORDS, nearest

UNSIGNED = "skip_thought_signature_validator"  # Google's stand-in, for a call that another model made
_SIGNATURE = "thoughtSignature"
_VERSION = re.compile(r"(gemini|gemma)-(\d+(?:\.\d+)?)")
_RESULT_IMAGES = ("image/png", "image/jpeg", "image/webp")
_BUDGETS: dict[Effort, int] = {"off": 0, "low": 2048, "medium": 8192, "high": 16_384, "max": 24_576}
_LEAST_PRO_BUDGET = 128


class Gemini(Adapter):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._name = endpoint.model.lower()
        named = _VERSION.search(self._name)
        self._version = float(named[2]) if named else 3  # an alias, such as gemini-flash-latest
        self._is_gemma = self._name.startswith("gemma")

    def stream_url(self) -> str:
        model = self.endpoint.model
        path = model if model.startswith(("models/", "tunedModels/")) else f"models/{model}"
        return (
            f"{_root(self.endpoint.provider)}/{quote(path, errors='replace')}:streamGenerateContent?alt=sse"
        )

    @staticmethod
    def models_url(provider: Provider) -> str:
        return f"{_root(provider)}/models?pageSize=1000"

    @staticmethod
    def headers(provider: Provider) -> dict[str, str]:
        return {"x-goog-api-key": provider.api_key} if provider.api_key else {}

    def reader(self, draft: Draft) -> Reader:
        return _Reader(draft)

    def body(self, request: ModelRequest) -> Json:
        body: Json = {}
        if request.system.strip():
            body["systemInstruction"] = {"parts": [{"text": request.system}]}
        if request.tools:
            declarations = [
                {"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters}
                for tool in self.tools(request)
            ]
            body["tools"] = [{"functionDeclarations": declarations}]
        config: Json = {}
        if limit := self.endpoint.settings.max_output_tokens:
            config["maxOutputTokens"] = self.output_limit(request, limit)
        if thinking := self._thinking(self.effort(request)):
            config["thinkingConfig"] = thinking
        if config:
            body["generationConfig"] = config
        return body | {"contents": self.messages(request, self._contents)}

    def accepts_id(self, id: str, own: bool) -> bool:
        return own or is_portable_id(id)

    def back_down(self, sent: Json, complaint: str) -> None:
        thinking = sent.get("generationConfig", {}).get("thinkingConfig")
        if thinking and re.search("thinking|budget|include.?thoughts", complaint):
            self.refused.add(
                str(thinking.get("thinkingLevel", thinking.get("thinkingBudget", "thinking"))).lower()
            )
        elif re.search("multimodal function response|function_?response.{0,10}parts", complaint):
            self.refused.add("images in results")

    def _thinking(self, effort: Effort | None) -> Json:
        if self._version < (4 if self._is_gemma else 2.5) or "thinking" in self.refused:
            return {}
        config: Json = {"includeThoughts": True}
        if self._version >= 3:
            has_minimal = self._is_gemma or (self._version < 3.7 and "pro" not in self._name)
            known = (*["minimal"] * has_minimal, *USUAL_WORDS, *["xhigh"] * (self._version >= 4))
            level = self.first_unrefused(nearest(effort, known))
            return config | {"thinkingLevel": level.upper()} if level else config
        if effort is None:
            return config
        budget = max(_BUDGETS[effort], _LEAST_PRO_BUDGET if "pro" in self._name else 0)
        if str(budget) in self.refused:
            return config
        return {"includeThoughts": budget > 0, "thinkingBudget": budget}

    def _contents(self, history: list[HistoryItem]) -> list[Json]:
        has_room = self._version >= 3 and not self._is_gemma and "images in results" not in self.refused
        contents: list[Json] = []
        previous = None
        for item in images_after_results(history, staying=_RESULT_IMAGES if has_room else ()):
            # Results go together, and apart from the user's words, which Gemini would take for the model's.
            if type(item) is not previous:
                contents.append(
                    {"role": "model" if isinstance(item, AssistantMessage) else "user", "parts": []}
                )
            contents[-1]["parts"] += _parts(item)
            previous = type(item)
        return contents


def _root(provider: Provider) -> str:
    url = provider.base_url
    return url if re.search(r"/v\d+(alpha|beta)?\d*$", url) else f"{url}/v1beta"


def _parts(item: HistoryItem) -> list[Json]:
    if isinstance(item, AssistantMessage):
        return _reply_parts(item)
    images = [_inline(image) for image in item.images]
    if not isinstance(item, ToolResult):
        return [{"text": item.text}, *images] if item.text else images
    outcome = {"error" if item.is_error else "output": item.output}
    response = {"id": item.call_id, "name": item.name, "response": outcome}
    return [{"functionResponse": response | ({"parts": images} if images else {})}]


def _inline(image: Image) -> Json:
    return {"inlineData": {"mimeType": image.media_type, "data": encoded(image)}}


def _reply_parts(reply: AssistantMessage) -> list[Json]:
    parts: list[Json] = []
    for part in reply.parts:
        opaque = part.opaque or {}
        signed = {_SIGNATURE: opaque[_SIGNATURE]} if _SIGNATURE in opaque else {}
        if isinstance(part, Reasoning):
            parts += [opaque] if signed else []
        elif isinstance(part, Text):
            parts.append({"text": part.text, **signed})
        else:
            parts.append(
                {"functionCall": {"id": part.id, "name": part.name, "args": part.arguments}, **signed}
            )
    if first_call := next((part for part in parts if "functionCall" in part), None):
        first_call.setdefault(_SIGNATURE, UNSIGNED)
    return parts


class _Call(Struct):
    id: str | None = None
    name: str | None = None
    args: Any = None


class _Part(Struct, rename="camel"):
    text: str | None = None
    thought: bool | None = None
    thought_signature: str | None = None
    function_call: _Call | None = None


class _Content(Struct):
    parts: list[_Part] | None = None


class _Candidate(Struct, rename="camel"):
    content: _Content | None = None
    finish_reason: str | None = None
    finish_message: str | None = None


class _Usage(Struct, rename="camel"):
    prompt_token_count: int | None = None
    cached_content_token_count: int | None = None
    candidates_token_count: int | None = None
    thoughts_token_count: int | None = None


class _Feedback(Struct, rename="camel"):
    block_reason: str | None = None


class _Chunk(Struct, rename="camel"):
    candidates: list[_Candidate] | None = None
    usage_metadata: _Usage | None = None
    prompt_feedback: _Feedback | None = None
    error: Any = None


_CHUNKS = msgspec.json.Decoder(_Chunk)
_STOP_REASONS: dict[str, StopReason] = {"STOP": "end", "MAX_TOKENS": "length", "CONTINUATION": "length"}
_BLOCKED = re.compile("SAFETY|RECITATION|LANGUAGE|BLOCKLIST|PROHIBITED|SPII|ESCALATION|PUP_|ARMOR")
_CALLED = re.compile(r"(?:default_api[.:]|\bcall:(?!default_api))([\w-]+)")


class _Reader(Reader):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self._open: Words | None = None  # the text or thought that the next piece may belong to

    def read(self, data: bytes) -> bool:
        """No event is known to be the last: usage can follow the finish reason."""
        if data == b"[DONE]":  # from gateways
            return self.draft.stop_reason is not None
        chunk = wire_json.decode(_CHUNKS, data)
        if chunk.usage_metadata:
            self._count(chunk.usage_metadata)
        candidate = chunk.candidates[0] if chunk.candidates else _Candidate()
        for part in (candidate.content or _Content()).parts or ():
            self._take(part)
        if chunk.error:
            raise StreamFailed(chunk.error)
        if chunk.prompt_feedback and (reason := chunk.prompt_feedback.block_reason):
            self.draft.stop("refusal", reason)
        elif candidate.finish_reason not in (None, "", "FINISH_REASON_UNSPECIFIED"):
            self._finish(str(candidate.finish_reason), candidate.finish_message or "")
        return False

    def _take(self, part: _Part) -> None:
        signed = {_SIGNATURE: part.thought_signature} if part.thought_signature else None
        if called := part.function_call:
            call, self._open = self.draft.new_call(), None
            self.draft.name_call(call, called.id, called.name)
            call.add(json.dumps({} if called.args is None else called.args))
            call.kept = signed
        elif part.text or (signed and part.text is not None):
            self._write(part.text, bool(part.thought), signed)

    def _write(self, text: str, is_thought: bool, signed: Json | None) -> None:
        """A signature ends its part. That of a text often comes last, in a piece with no words."""
        words = self._open
        if words is None or isinstance(words, Thought) != is_thought:
            words = self.draft.new_thought() if is_thought or not text else self.draft.new_text()
        words.add(text)
        self._open = None if signed else words
        if signed and isinstance(words, Thought):
            words.opaque = lambda whole: {
                "text": whole,
                **({"thought": True} if is_thought else {}),
                **signed,
            }
        elif signed:
            words.kept = signed

    def _finish(self, reason: str, message: str) -> None:
        if reason == "MALFORMED_FUNCTION_CALL" and (called := _CALLED.search(message)):
            # As a call that never runs, so that the model is told and can do better.
            self.draft.name_call(call := self.draft.new_call(), None, called[1])
            call.add(message)
            self.draft.stop("end", reason)
        elif reason in _STOP_REASONS or _BLOCKED.search(reason):
            self.draft.stop(_STOP_REASONS.get(reason, "refusal"), reason)
        else:
            self.draft.stop("error", reason)
            raise StreamFailed(f"The reply ended with {reason}. {message}")

    def _count(self, usage: _Usage) -> None:
        prompt, read, said, thought = (max(0, count or 0) for count in msgspec.structs.astuple(usage))
        if prompt or said or thought:
            self.draft.count(Tokens(max(0, prompt - read), said + thought, read))
