"""OpenAI's Responses protocol."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from zsx.config.endpoints import Endpoint
from zsx.core.events import AssistantMessage, ToolResult
from zsx.core.model import HistoryItem, ModelRequest, Reply
from zsx.core.usage import Tokens
from zsx.core.values import Image, Reasoning, StopReason, Text
from zsx.providers import wire_json
from zsx.providers.adapter import Json, Reader, StreamFailed
from zsx.providers.chains import Link, next_link
from zsx.providers.conversation import is_portable_id, sendable
from zsx.providers.draft import CallDraft, Draft, Thought, Words
from zsx.providers.efforts import openai_words
from zsx.providers.openai_api import OpenAIAdapter, data_url

_LEAST_OUTPUT = 16
_OPTIONAL_FIELDS = {
    "include": r"\binclude\b|encrypted.content",
    "prompt_cache_key": "prompt_cache_key",
    "max_output_tokens": "max_output_tokens",
}


class OpenAIResponses(OpenAIAdapter):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._refused_ids: set[str] = set()

    def stream_url(self) -> str:
        return f"{self.endpoint.provider.base_url}/responses"

    def reader(self, draft: Draft) -> Reader:
        return _Reader(draft)

    def body(self, request: ModelRequest) -> Json:
        link, known_efforts = self._link(request), openai_words(self.endpoint.model)
        body: Json = {"model": self.endpoint.model, "stream": True, "store": link.stores}
        if request.system.strip():
            body["instructions"] = request.system
        if request.tools:
            body["tools"] = [
                {"type": "function", "strict": False, **msgspec.structs.asdict(t)}
                for t in self.tools(request)
            ]
        if limit := self.endpoint.settings.max_output_tokens:
            body["max_output_tokens"] = max(_LEAST_OUTPUT, self.output_limit(request, limit))
        if known_efforts != ():
            body["include"] = ["reasoning.encrypted_content"]
        effort = self.first_unrefused(self.effort_words(request))
        reasoning = {"effort": effort} if effort else {}
        if (effort or known_efforts) and effort != "none" and "summary" not in self.refused:
            reasoning["summary"] = "auto"
        if reasoning:
            body["reasoning"] = reasoning
        history = sendable(request.messages[link.start :], self.endpoint.name, _accepts_id)
        if link.previous_id:
            body["previous_response_id"] = link.previous_id
            history = history[1:]
        body |= self.cache_key(request) | {"input": [item for entry in history for item in _items(entry)]}
        return {field: value for field, value in body.items() if field not in self.refused}

    def back_down(self, sent: Json, complaint: str) -> None:
        reasoning = sent.get("reasoning", {})
        named = {
            name for name, words in _OPTIONAL_FIELDS.items() if name in sent and re.search(words, complaint)
        }
        if "summary" in reasoning and "summar" in complaint:
            self.refused.add("summary")
        elif reasoning and re.search("reasoning|effort|thinking", complaint):
            self.refused.add(reasoning.get("effort", "summary"))
        elif named:
            self.refused |= named
        elif "previous_response_id" in sent:  # servers have many words for this, and full history is safe
            self._refused_ids.add(sent["previous_response_id"])

    def finished(self, request: ModelRequest, reply: Reply) -> Reply:
        """The provider also stores what history leaves out, such as a call that was cut off."""
        is_whole = reply.stop_reason in ("end", "tool_calls")
        return replace(
            reply, response_id=self._link(request).id_to_keep(reply.response_id) if is_whole else None
        )

    def _link(self, request: ModelRequest) -> Link:
        if not self.endpoint.provider.chain:
            return Link(stores=False)
        return next_link(request.messages, self.endpoint.name, self._refused_ids)


def _accepts_id(id: str, own: bool) -> bool:
    return (own and 0 < len(id) <= 64) or is_portable_id(id)


def _items(entry: HistoryItem) -> list[Json]:
    if isinstance(entry, AssistantMessage):
        return _reply_items(entry)
    if isinstance(entry, ToolResult):
        output = _content(entry.output, entry.images)
        return [{"type": "function_call_output", "call_id": entry.call_id, "output": output}]
    return [{"role": "user", "content": _content(entry.text, entry.images)}]


def _content(text: str, images: Sequence[Image]) -> str | list[Json]:
    words = [{"type": "input_text", "text": text}] if text else []
    pictures = [{"type": "input_image", "image_url": data_url(image), "detail": "auto"} for image in images]
    return words + pictures if pictures else text


def _reply_items(reply: AssistantMessage) -> list[Json]:
    """An item's id binds it to the reasoning before it, so ids are sent only together with that reasoning."""
    items: list[Json] = []
    has_reasoning = False
    for part in reply.parts:
        opaque = part.opaque or {}
        id = {"id": opaque["id"]} if has_reasoning and "id" in opaque else {}
        if isinstance(part, Reasoning):
            if opaque.get("type") == "reasoning":
                items.append(opaque)
                has_reasoning = True
        elif isinstance(part, Text):
            message: Json = {"type": "message", "role": "assistant", "content": part.text}
            if id:
                content = [{"type": "output_text", "text": part.text, "annotations": []}]
                message |= {**id, "status": "completed", "content": content}
            items.append(message | ({"phase": opaque["phase"]} if "phase" in opaque else {}))
        else:
            call = {
                "call_id": part.id,
                "name": part.name,
                "arguments": wire_json.encode(part.arguments).decode(),
            }
            items.append({"type": "function_call", **id, **call})
    while items[-1]["type"] == "reasoning":  # it is refused without the item that followed it
        items.pop()
    return items


class _InputDetails(Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Usage(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    input_tokens_details: _InputDetails | None = None
    cost_in_usd_ticks: int | None = None


class _Incomplete(Struct):
    reason: str | None = None


class _Response(Struct):
    id: str | None = None
    status: str | None = None
    store: bool | None = None
    output: list[Json] | None = None
    usage: _Usage | None = None
    incomplete_details: _Incomplete | None = None
    error: Any = None


class _Event(Struct):
    """Fields that other kinds of event may use in other ways take anything."""

    type: str = ""
    output_index: int | None = None
    item_id: str | None = None
    summary_index: int | None = None
    delta: Any = None
    item: Any = None
    response: _Response | None = None
    error: Any = None
    code: Any = None
    message: Any = None
    param: Any = None


_EVENTS = msgspec.json.Decoder(_Event)
_DELTAS = {
    "response.output_text.delta": "message",
    "response.refusal.delta": "message",
    "response.reasoning_summary_text.delta": "reasoning",
    "response.reasoning_text.delta": "reasoning",
    "response.function_call_arguments.delta": "function_call",
}
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_STOP_REASONS: dict[str, StopReason] = {"content_filter": "refusal", "steered": "pause"}


class _Output:
    """One item of the response."""

    def __init__(self, kind: str, words: Words, index: int | None) -> None:
        self.kind, self.words, self.index = kind, words, index
        self.ids: set[str] = set()
        self.summary_index: int | None = None
        self.is_done = False


class _Reader(Reader):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self._outputs: list[_Output] = []
        self._refused = False

    def read(self, data: bytes) -> bool:
        if data == b"[DONE]":  # from gateways
            return False
        event = wire_json.decode(_EVENTS, data)
        if event.type in _DELTAS and isinstance(event.delta, str):
            output = self._output(_DELTAS[event.type], event.output_index, {event.item_id or ""})
            if output.summary_index not in (None, event.summary_index):
                output.words.add("\n\n")
            output.summary_index = event.summary_index
            output.words.add(event.delta)
            self._refused |= event.type == "response.refusal.delta"
        elif event.type in ("response.output_item.added", "response.output_item.done"):
            self.draft.progress += 1
            if isinstance(event.item, dict):
                self._take(event.item, event.output_index, is_done=event.type.endswith("done"))
        elif event.type in _ENDINGS:
            self._finish(event.type.removeprefix("response."), event.response or _Response())
            return True
        elif event.type == "error" or (event.error and not event.type):
            raise StreamFailed(
                event.error or {"message": event.message, "code": event.code, "param": event.param}
            )
        return False

    def _output(self, kind: str, index: int | None, ids: set[str], *, is_new: bool = False) -> _Output:
        """Some servers give no index, some no id, and some a new id in every event."""
        ids.discard("")
        for output in () if is_new else reversed(self._outputs):
            if output.kind != kind:
                continue
            if index is not None and output.index is not None:
                if index == output.index and not output.is_done:
                    return output
            elif not output.is_done and (ids & output.ids or not (ids and output.ids)):
                return output
        draft = self.draft
        start = {"message": draft.new_text, "reasoning": draft.new_thought}.get(kind, draft.new_call)
        self._outputs.append(output := _Output(kind, start(), index))
        output.ids |= ids
        return output

    def _take(self, item: Json, index: int | None, *, is_done: bool) -> None:
        """The finished item is trusted over its deltas."""
        if (kind := item.get("type")) not in ("message", "reasoning", "function_call"):
            return
        id, call_id = _string(item, "id"), _string(item, "call_id")
        output = self._output(kind, index, {id, call_id}, is_new=not is_done)
        output.is_done, words = is_done, output.words
        if isinstance(words, CallDraft):
            self.draft.name_call(words, call_id or id, _string(item, "name"))
        if not is_done:
            return
        if isinstance(words, Thought):
            words.settle("\n\n".join(_texts(item.get("summary")) or _texts(item.get("content"))))
            if item.get("encrypted_content") or item.get("content"):  # else only a store could give it back
                whole = {key: value for key, value in item.items() if value and key != "status"}
                words.opaque = lambda _: {"summary": [], **whole}
            return
        arguments = item.get("arguments")
        if isinstance(words, CallDraft):
            words.settle(
                wire_json.encode(arguments).decode()
                if isinstance(arguments, dict)
                else _string(item, "arguments")
            )
        else:
            refusals = _texts(item.get("content"), "refusal")
            words.settle("".join(_texts(item.get("content")) + refusals))
            self._refused |= bool(refusals)
        keys = ("id", "phase") if any(other.kind == "reasoning" for other in self._outputs) else ("phase",)
        words.kept = {key: value for key in keys if (value := _string(item, key))} or None

    def _finish(self, ending: str, response: _Response) -> None:
        if usage := response.usage:
            details = usage.input_tokens_details or _InputDetails()
            read, written = max(0, details.cached_tokens or 0), max(0, details.cache_write_tokens or 0)
            uncached, output = (
                max(0, (usage.input_tokens or 0) - read - written),
                max(0, usage.output_tokens or 0),
            )
            if uncached or read or written or output:
                self.draft.count(Tokens(uncached, output, read, written))
            if usage.cost_in_usd_ticks is not None:
                self.draft.billed_ticks = max(0, usage.cost_in_usd_ticks)
        if not any(output.is_done for output in self._outputs):  # some servers finish their items only here
            for index, item in enumerate(response.output or ()):
                self._take(item, index, is_done=True)
        status = response.status if response.status in ("incomplete", "failed") else ending
        if status == "failed" or response.error:
            raise StreamFailed(response.error or "The response failed.")
        if status == "incomplete":
            reason = (response.incomplete_details or _Incomplete()).reason or status
            self.draft.stop(_STOP_REASONS.get(reason, "length"), reason)
        else:
            self.draft.stop("refusal" if self._refused else "end", status)
        self.draft.response_id = None if response.store is False else response.id


def _string(item: Json, key: str) -> str:
    return value if isinstance(value := item.get(key), str) else ""


def _texts(parts: object, key: str = "text") -> list[str]:
    found = (
        (_string(part, key) for part in parts if isinstance(part, dict)) if isinstance(parts, list) else ()
    )
    return [text for text in found if text]
