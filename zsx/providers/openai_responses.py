"""OpenAI's Responses protocol."""

import re
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from zsx.config.endpoints import Endpoint
from zsx.core.events import AssistantMessage, ToolResult
from zsx.core.model import HistoryItem, ModelRequest, Reply
from zsx.core.values import Image, Reasoning, Text
from zsx.providers import wire_json
from zsx.providers.adapter import Json, Reader
from zsx.providers.chains import Link, next_link
from zsx.providers.conversation import is_portable_id, sendable
from zsx.providers.draft import Draft
from zsx.providers.efforts import gpt_version, openai_words
from zsx.providers.openai_api import OpenAIAdapter, data_url
from zsx.providers.responses_reader import ResponsesReader

_LEAST_OUTPUT = 16
_INSTRUCTIONS_LAST_SINCE = (6, 2)  # these read `instructions` after the input, where nothing is cached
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
        return ResponsesReader(draft)

    def body(self, request: ModelRequest) -> Json:
        link, known_efforts = self._link(request), openai_words(self.endpoint.model)
        body: Json = {"model": self.endpoint.model, "stream": True, "store": link.stores}
        opening: list[Json] = []
        if request.system.strip():
            # A chain would store the message, and keep it after the system prompt has changed.
            if gpt_version(self.endpoint.model) >= _INSTRUCTIONS_LAST_SINCE and not link.stores:
                opening = [{"role": "developer", "content": request.system}]
            else:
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
        if link.previous_id:
            body["previous_response_id"] = link.previous_id
            news = sendable(request.messages[link.start :], self.endpoint.name, self.accepts_id, set())
            items = _input(news[1:])
        else:
            items = opening + self.messages(request, _input)
        body |= self.cache_key(request) | {"input": items}
        return {field: value for field, value in body.items() if field not in self.refused}

    def accepts_id(self, id: str, own: bool) -> bool:
        return (own and 0 < len(id) <= 64) or is_portable_id(id)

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


def _input(history: list[HistoryItem]) -> list[Json]:
    return [item for entry in history for item in _items(entry)]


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
