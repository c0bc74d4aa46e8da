"""The Chat Completions protocol, as OpenAI and the servers that imitate it speak it."""

import re

import msgspec

from zsx.config.endpoints import Endpoint
from zsx.core.events import AssistantMessage, ToolResult, UserMessage
from zsx.core.model import HistoryItem, ModelRequest
from zsx.core.urls import host
from zsx.core.values import Reasoning
from zsx.providers import wire_json
from zsx.providers.adapter import Json, Reader
from zsx.providers.chat_reader import ChatReader
from zsx.providers.conversation import images_after_results, is_portable_id
from zsx.providers.draft import Draft
from zsx.providers.gemini import UNSIGNED
from zsx.providers.openai_api import OpenAIAdapter, data_url

_UNSIGNED_FOR_GEMINI = {"google": {"thought_signature": UNSIGNED}}
_MISTRAL_MODEL = re.compile(r"(?:mi|mini|magi|dev|code)stral|mixtral|pixtral")
# Of Alibaba's models, the dated ones take no markers.
_CACHED_ON_REQUEST = re.compile(r"~?anthropic/|qwen/qwen[\d.]*(-coder)?-(max|plus|flash)$")
_REASONING_FIELDS = ("reasoning_content", "reasoning_details")
_REPLAYED_FIELDS = (*_REASONING_FIELDS, "reasoning")
_OPTIONAL_FIELDS = ("stream_options", "prompt_cache_key", *_REASONING_FIELDS)


class OpenAIChat(OpenAIAdapter):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._is_mistral = bool(
            _MISTRAL_MODEL.search(f"{host(endpoint.provider.base_url)} {endpoint.model.lower()}")
        )
        self._limit_field = "max_completion_tokens" if self.vendor == "openai" else "max_tokens"
        self._always_sends_reasoning = self.vendor == "deepseek"
        self._takes_tools_only_unthinking = False

    def stream_url(self) -> str:
        return f"{self.endpoint.provider.base_url}/chat/completions"

    def reader(self, draft: Draft) -> Reader:
        return ChatReader(draft, self.vendor)

    def body(self, request: ModelRequest) -> Json:
        body: Json = {"model": self.endpoint.model, "stream": True, "stream_options": {"include_usage": True}}
        if request.tools:
            body["tools"] = [
                {"type": "function", "function": msgspec.structs.asdict(t)} for t in self.tools(request)
            ]
        if limit := self.endpoint.settings.max_output_tokens:
            body[self._limit_field] = self.output_limit(request, limit)
        body |= self.cache_key(request) | self._reasoning_switch(request)
        messages = [{"role": "system", "content": request.system}] if request.system.strip() else []
        messages += self.messages(request, self._spelled, self._always_sends_reasoning)
        if self.vendor == "openrouter" and _CACHED_ON_REQUEST.match(self.endpoint.model):
            _mark_for_caching(messages)
        return self._without_refused(body) | {"messages": messages}

    def _without_refused(self, fields: Json) -> Json:
        for refused in self.refused.intersection(_OPTIONAL_FIELDS):
            fields.pop(refused, None)
        return fields

    def back_down(self, sent: Json, complaint: str) -> None:
        used = {field for fields in (sent, *sent["messages"]) for field in fields}
        effort = sent.get("reasoning_effort") or sent.get("reasoning", {}).get("effort")
        if "max_tokens" in sent and "max_completion_tokens" in complaint:
            self._limit_field = "max_completion_tokens"
        # Some of OpenAI's models take tools on this protocol only with reasoning turned off.
        elif effort != "none" and re.search(r"reasoning_effort to .?none", complaint):
            self._takes_tools_only_unthinking = True
        elif re.search(
            r"reasoning_content.*(passed back|is missing)|missing.{0,3}reasoning_content", complaint
        ):
            self._always_sends_reasoning = True
        elif named := {field for field in _OPTIONAL_FIELDS if field in used and field in complaint}:
            self.refused |= named
        elif effort and re.search("reasoning|effort|think", complaint):
            self.refused.add(effort)

    def _reasoning_switch(self, request: ModelRequest) -> Json:
        is_off = self.effort(request) == "off"
        words = ["none"] if self._takes_tools_only_unthinking else self.effort_words(request)
        # OpenAI has "max" only on Responses.
        effort = self.first_unrefused(word for word in words if word != "max" or self.vendor == "deepseek")
        if effort is None:
            return {}
        if self.vendor == "openrouter":
            return {"reasoning": {"effort": effort}}
        if self.vendor == "deepseek":
            return (
                {"thinking": {"type": "disabled"}}
                if is_off
                else {"thinking": {"type": "enabled"}, "reasoning_effort": effort}
            )
        return {"reasoning_effort": effort}

    def accepts_id(self, id: str, own: bool) -> bool:
        if self._is_mistral:
            return len(id) == 9 and id.isascii() and id.isalnum()
        return bool(own and id) or is_portable_id(id)  # Kimi's ids have a form that it relies on

    def _spelled(self, items: list[HistoryItem]) -> list[Json]:
        messages: list[Json] = []
        for item in images_after_results(items):
            previous = messages[-1]["role"] if messages else None
            if isinstance(item, ToolResult):
                messages.append({"role": "tool", "tool_call_id": item.call_id, "content": item.output})
            elif isinstance(item, AssistantMessage):
                messages.append(self._without_refused(self._assistant(item)))
            elif previous == "user":  # many chat templates insist that roles alternate
                _content_parts(messages[-1]).extend(_user_parts(item))
            else:
                if previous == "tool" and self._is_mistral:  # it refuses a user directly after a tool
                    messages.append({"role": "assistant", "content": "I have the results."})
                messages.append({"role": "user", "content": _user_parts(item) if item.images else item.text})
        return messages

    def _assistant(self, item: AssistantMessage) -> Json:
        message: Json = {"role": "assistant", "content": item.text or None}
        for part in item.parts:
            if isinstance(part, Reasoning) and part.opaque:
                message |= {field: part.opaque[field] for field in _REPLAYED_FIELDS if field in part.opaque}
        if self._always_sends_reasoning:
            message.setdefault("reasoning_content", "")
        calls: list[Json] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": wire_json.encode(call.arguments).decode()},
                **{key: value for key, value in (call.opaque or {}).items() if key == "extra_content"},
            }
            for call in item.tool_calls
        ]
        if calls:
            if self.vendor == "gemini":
                calls[0].setdefault("extra_content", _UNSIGNED_FOR_GEMINI)
            message["tool_calls"] = calls
        return message


def _user_parts(item: UserMessage) -> list[Json]:
    images: list[Json] = [
        {"type": "image_url", "image_url": {"url": data_url(image)}} for image in item.images
    ]
    return [{"type": "text", "text": item.text}, *images] if item.text else images


def _content_parts(message: Json) -> list[Json]:
    if isinstance(message["content"], str):
        message["content"] = [{"type": "text", "text": message["content"]}]
    parts: list[Json] = message["content"]
    return parts


def _mark_for_caching(messages: list[Json]) -> None:
    """The system prompt, the end of the previous request and the end of this one."""
    replies = (index for index in reversed(range(len(messages))) if messages[index]["role"] == "assistant")
    for index in {0, len(messages) - 1, next(replies, 0) - 1}:
        if 0 <= index < len(messages) and messages[index]["role"] != "assistant":
            _content_parts(messages[index])[-1]["cache_control"] = {"type": "ephemeral"}
