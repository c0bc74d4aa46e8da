"""A `Say` as each protocol's server-sent events, in three stages: the words, the calls, the finish."""

import itertools
import json

from tests.support.model_checks import signature
from zsx.core.nesting import is_too_deep
from zsx.core.text import valid_text
from zsx.core.usage import Tokens


def sse(*payloads):
    """Events with these JSON payloads. One that has a type is named after it, as Anthropic's are."""
    return b"".join(
        (f"event: {payload['type']}\n" if "type" in payload else "").encode()
        + f"data: {json.dumps(payload)}\n\n".encode()
        for payload in payloads
    )


def chat_chunk(finish_reason=None, **delta):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return {"id": "chatcmpl-1", "object": "chat.completion.chunk", "choices": [choice]}


def gemini_chunk(*parts, **ending):
    return {"candidates": [{"content": {"role": "model", "parts": list(parts)}, "index": 0, **ending}]}


def _pieces(text):
    size = max(3, len(text) // 40)
    return [text[start : start + size] for start in range(0, len(text), size)]


def _openai_overflow(message, param):
    kind = {"type": "invalid_request_error", "param": param, "code": "context_length_exceeded"}
    return {"error": {"message": message, **kind}}


class ChatStream:
    ping = b": ping\n\n"

    def __init__(self, say, body, model=None):
        self._say = say
        self.tokens = say.tokens if body.get("stream_options", {}).get("include_usage") else None

    @staticmethod
    def error(status, message):
        return {"error": {"message": message, "type": "error", "code": None}}

    @staticmethod
    def overflow(size, window):
        message = (
            f"This model's maximum context length is {window} tokens. However, your messages resulted in "
            f"{size} tokens. Please reduce the length of the messages."
        )
        return _openai_overflow(message, "messages")

    def words(self):
        yield sse(chat_chunk(role="assistant", content=""))
        yield from (sse(chat_chunk(reasoning_content=piece)) for piece in _pieces(self._say.reasoning))
        yield from (sse(chat_chunk(content=piece)) for piece in _pieces(self._say.text))

    def calls(self, numbers):
        for index, call in enumerate(self._say.calls):
            id = f"call_{next(numbers)}" if call.id is None else call.id
            start = {"index": index, "id": id, "type": "function", "function": {"name": call.name}}
            yield sse(chat_chunk(tool_calls=[start]))
            for piece in _pieces(call.raw_arguments):
                yield sse(chat_chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}]))

    def finish(self):
        stop = {None: "tool_calls" if self._say.calls else "stop", "refusal": "content_filter"}
        yield sse(chat_chunk(stop.get(self._say.stop, self._say.stop)))
        if tokens := self.tokens:
            usage = {
                "prompt_tokens": tokens.prompt,
                "completion_tokens": tokens.output,
                "total_tokens": tokens.prompt + tokens.output,
                "prompt_tokens_details": {
                    "cached_tokens": tokens.cache_read,
                    "cache_write_tokens": tokens.cache_write,
                },
            }
            yield sse({"choices": [], "usage": usage})
        yield b"data: [DONE]\n\n"


class AnthropicStream:
    ping = sse({"type": "ping"})

    def __init__(self, say, body, model=None):
        self._say = say
        self._model = body["model"]
        self._index = -1
        self.tokens = say.tokens

    @staticmethod
    def error(status, message):
        kind = {401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}
        usual = "api_error" if status >= 500 else "invalid_request_error"
        return {"type": "error", "error": {"type": kind.get(status, usual), "message": message}}

    @classmethod
    def overflow(cls, size, window):
        return cls.error(400, f"prompt is too long: {size} tokens > {window} maximum")

    def words(self):
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": self._model, "content": []}
        if tokens := self.tokens:
            message["usage"] = {
                "input_tokens": tokens.input,
                "output_tokens": min(1, tokens.output),
                "cache_read_input_tokens": tokens.cache_read,
                "cache_creation_input_tokens": tokens.cache_write,
                "cache_creation": {
                    "ephemeral_5m_input_tokens": tokens.cache_write - tokens.cache_write_1h,
                    "ephemeral_1h_input_tokens": tokens.cache_write_1h,
                },
            }
        yield sse({"type": "message_start", "message": message})
        if thinking := self._say.reasoning:
            deltas = [{"type": "thinking_delta", "thinking": piece} for piece in _pieces(thinking)]
            deltas.append(
                {"type": "signature_delta", "signature": signature(self._model, valid_text(thinking))}
            )
            yield from self._block({"type": "thinking", "thinking": "", "signature": ""}, deltas)
        if self._say.text:
            deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(self._say.text)]
            yield from self._block({"type": "text", "text": ""}, deltas)

    def calls(self, numbers):
        for call in self._say.calls:
            id = f"toolu_{next(numbers)}" if call.id is None else call.id
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in _pieces(call.raw_arguments)]
            yield from self._block({"type": "tool_use", "id": id, "name": call.name, "input": {}}, deltas)

    def finish(self):
        stop = {
            None: "tool_use" if self._say.calls else "end_turn",
            "length": "max_tokens",
            "pause": "pause_turn",
        }
        event = {"type": "message_delta", "delta": {"stop_reason": stop.get(self._say.stop, self._say.stop)}}
        if self.tokens:
            event["usage"] = {"output_tokens": self.tokens.output}
        yield sse(event)
        yield sse({"type": "message_stop"})

    def _block(self, block, deltas):
        self._index += 1
        yield sse({"type": "content_block_start", "index": self._index, "content_block": block})
        yield from (sse({"type": "content_block_delta", "index": self._index, "delta": d}) for d in deltas)
        yield sse({"type": "content_block_stop", "index": self._index})


class ResponsesStream:
    """`output` has the items that were finished."""

    ping = sse({"type": "keepalive"})
    error = staticmethod(ChatStream.error)
    _numbers = itertools.count(1)

    def __init__(self, say, body, model=None):
        self._say, self._body = say, body
        self._number = f"{next(self._numbers)}{'r' if say.reasoning else ''}"
        self.id = f"resp_{self._number}"
        self.output = []
        tokens = say.tokens
        self.tokens = tokens and Tokens(tokens.input, tokens.output, tokens.cache_read, tokens.cache_write)

    @staticmethod
    def overflow(size, window):
        message = (
            "Your input exceeds the context window of this model. Please adjust your input and try again."
        )
        return _openai_overflow(message, "input")

    def words(self):
        yield sse(
            {"type": "response.created", "response": {"id": self.id, "status": "in_progress", "output": []}}
        )
        if thought := self._say.reasoning:
            start = {"type": "reasoning", "id": self._id("rs"), "summary": []}
            rest = {"summary": [{"type": "summary_text", "text": valid_text(thought)}]}
            if "reasoning.encrypted_content" in self._body.get("include", []):
                start["encrypted_content"] = "unfinished"
                rest["encrypted_content"] = signature(self._body["model"], [start["id"], rest["summary"]])
            yield from self._item(start, "reasoning_summary_text", thought, rest)
        if text := self._say.text:
            start = {"type": "message", "id": self._id("msg"), "role": "assistant", "content": []}
            content = [{"type": "output_text", "text": valid_text(text), "annotations": []}]
            yield from self._item(start, "output_text", text, {"content": content})

    def calls(self, numbers):
        for call in self._say.calls:
            id = f"call_{next(numbers)}" if call.id is None else call.id
            start = {
                "type": "function_call",
                "id": self._id("fc"),
                "call_id": id,
                "name": call.name,
                "arguments": "",
            }
            yield from self._item(
                start, "function_call_arguments", call.raw_arguments, {"arguments": call.raw_arguments}
            )

    def finish(self):
        reason = {"length": "max_output_tokens", "refusal": "content_filter"}.get(
            self._say.stop, self._say.stop
        )
        status = "incomplete" if reason else "completed"
        response = {
            "id": self.id,
            "status": status,
            "store": self._body.get("store", True),
            "output": self.output,
        }
        response["incomplete_details"] = reason and {"reason": reason}
        if tokens := self.tokens:
            details = {"cached_tokens": tokens.cache_read, "cache_write_tokens": tokens.cache_write}
            counts = {"input_tokens": tokens.prompt, "output_tokens": tokens.output}
            response["usage"] = counts | {"input_tokens_details": details}
        yield sse({"type": f"response.{status}", "response": response})

    def _id(self, kind):
        return f"{kind}_{self._number}_{len(self.output)}"

    def _item(self, start, stream, text, rest):
        index = {"output_index": len(self.output)}
        yield sse({"type": "response.output_item.added", **index, "item": start})
        for piece in _pieces(text):
            yield sse({"type": f"response.{stream}.delta", **index, "item_id": start["id"], "delta": piece})
        self.output.append(start | rest)
        yield sse({"type": "response.output_item.done", **index, "item": self.output[-1]})


class GeminiStream:
    """Calls come whole or not at all, and have no id unless the script gives one."""

    ping = b": ping\r\n\r\n"

    def __init__(self, say, body, model=None):
        self._say, self._model = say, model
        self._malformed = None
        tokens = say.tokens
        self.tokens = tokens and Tokens(tokens.input + tokens.cache_write, tokens.output, tokens.cache_read)

    @staticmethod
    def error(status, message):
        names = {400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}
        return {"error": {"code": status, "message": message, "status": names.get(status, "UNKNOWN")}}

    @classmethod
    def overflow(cls, size, window):
        message = f"The input token count ({size}) exceeds the maximum number of tokens allowed ({window})."
        return cls.error(400, message)

    def words(self):
        yield from (sse(gemini_chunk({"text": p, "thought": True})) for p in _pieces(self._say.reasoning))
        yield from (sse(gemini_chunk({"text": piece})) for piece in _pieces(self._say.text))

    def calls(self, numbers):
        is_first = True
        for call in self._say.calls:
            try:
                arguments = dict(**json.loads(call.raw_arguments or "{}"))
                json.dumps(arguments, allow_nan=False)
                if is_too_deep(arguments):
                    raise RecursionError
            except (ValueError, TypeError, RecursionError):
                self._malformed = f"Malformed function call: default_api.{call.name}({call.raw_arguments})"
                return
            part = {
                "functionCall": {"name": call.name, "args": arguments} | ({"id": call.id} if call.id else {})
            }
            if is_first:
                part["thoughtSignature"], is_first = signature(self._model, call.name), False
            yield sse(gemini_chunk(part))

    def finish(self):
        say, last = self._say, {"text": ""}
        if say.reasoning and say.text and not say.calls:
            last["thoughtSignature"] = signature(self._model, "")
        stop = {None: "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"}.get(say.stop, say.stop)
        chunk = gemini_chunk(last, finishReason=stop)
        if self._malformed and not say.stop:
            chunk = gemini_chunk(finishReason="MALFORMED_FUNCTION_CALL", finishMessage=self._malformed)
        if tokens := self.tokens:
            chunk["usageMetadata"] = {
                "promptTokenCount": tokens.prompt,
                "cachedContentTokenCount": tokens.cache_read,
                "candidatesTokenCount": tokens.output - tokens.output // 2,
                "thoughtsTokenCount": tokens.output // 2,
            }
        yield sse(chunk)


STREAMS = {
    "openai-chat": ChatStream,
    "anthropic": AnthropicStream,
    "openai-responses": ResponsesStream,
    "gemini": GeminiStream,
}
