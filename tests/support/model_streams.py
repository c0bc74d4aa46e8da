"""A `Say` as each protocol's server-sent events, in three stages: the words, the calls, the finish."""

import json

from tests.support.model_requests import signature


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


def _pieces(text):
    size = max(3, len(text) // 40)
    return [text[start : start + size] for start in range(0, len(text), size)]


class ChatStream:
    ping = b": ping\n\n"

    def __init__(self, say, body):
        self._say = say
        self.tokens = say.tokens if body.get("stream_options", {}).get("include_usage") else None

    @staticmethod
    def error(status, message):
        return {"error": {"message": message, "type": "error", "code": None}}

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

    def __init__(self, say, body):
        self._say = say
        self._model = body["model"]
        self._index = -1
        self.tokens = say.tokens

    @staticmethod
    def error(status, message):
        kind = {401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}
        usual = "api_error" if status >= 500 else "invalid_request_error"
        return {"type": "error", "error": {"type": kind.get(status, usual), "message": message}}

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
            deltas.append({"type": "signature_delta", "signature": signature(self._model, thinking)})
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


STREAMS = {"openai-chat": ChatStream, "anthropic": AnthropicStream}
