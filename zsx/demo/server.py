"""The demo's model, behind Chat Completions on loopback."""

import json
import re
import socketserver
import time
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

from zsx.demo.script import next_step

MODEL = "scripted"


class ScriptedModel(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, word_pause_s: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.word_pause_s = word_pause_s
        self.base_url = f"http://127.0.0.1:{self.server_address[1]}/v1"


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def do_GET(self) -> None:
        self._begin("application/json")
        self.wfile.write(json.dumps({"data": [{"id": MODEL}]}).encode())

    def do_POST(self) -> None:
        with suppress(OSError):  # the user interrupted
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self._begin("text/event-stream")
            time.sleep(self.server.word_pause_s * 20)
            for chunk in _chunks(json.loads(body)["messages"], len(body) // 4):
                self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
                time.sleep(self.server.word_pause_s)
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal belongs to the app."""

    def _begin(self, content_type: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()


def _chunks(messages: list[dict[str, Any]], prompt_tokens: int) -> Iterator[dict[str, Any]]:
    replies = sum(message["role"] == "assistant" for message in messages)
    step = next_step(_text(messages[1]), replies, _text(messages[-1]))
    for field, text in (("reasoning_content", step.reasoning), ("content", step.text)):
        for word in re.findall(r"\s*\S+|\s+", text):
            yield {"choices": [{"delta": {field: word}}]}
    for index, (name, arguments) in enumerate(step.calls):
        call = {
            "index": index,
            "id": f"call_{replies}_{index}",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        yield {"choices": [{"delta": {"tool_calls": [call]}}]}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": len(json.dumps(step)) // 4}
    yield {
        "choices": [{"delta": {}, "finish_reason": "tool_calls" if step.calls else "stop"}],
        "usage": usage,
    }


def _text(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
