"""A model that speaks Chat Completions and Responses, in a process of its own, on loopback."""

import json
import multiprocessing
import time
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

LONG_PROMPT = "atlength"
SHORT_REPLY = "Hello there."
_FORK = multiprocessing.get_context("fork")


class Model(ThreadingHTTPServer):
    """It answers LONG_PROMPT with `tokens`, an event for each, and anything else with SHORT_REPLY."""

    def __init__(self, tokens: list[str], rate: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.tokens, self.rate = tokens, rate
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.has_begun = _FORK.Event()
        # When the last token is due, and not when it is taken: a slow reader's wait is its own lag.
        self.last_due = _FORK.Value("d", 0.0)
        self.process = _FORK.Process(target=self.serve_forever, daemon=True)
        self.process.start()

    def server_close(self) -> None:
        self.process.kill()
        self.process.join()
        super().server_close()

    def paced(self) -> Iterator[str]:
        first = time.monotonic()
        self.last_due.value = first + (len(self.tokens) - 1) / self.rate
        self.has_begun.set()
        for number, token in enumerate(self.tokens):
            if (wait := first + number / self.rate - time.monotonic()) > 0:
                time.sleep(wait)
            yield token


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True
    server: Model

    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        self._whole({"object": "list", "data": [{"id": "mock", "object": "model"}], "models": []})

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        is_for_a_title = not body.get("tools") or (body.get("text") or {}).get("format")
        is_long = LONG_PROMPT in str(body.get("messages", body.get("input"))[-2:]) and not is_for_a_title
        tokens = self.server.paced() if is_long else iter([SHORT_REPLY])
        if not body.get("stream"):
            message = {"role": "assistant", "content": SHORT_REPLY}
            self._whole({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})
            return
        self._begin("text/event-stream")
        with suppress(OSError):  # the program was stopped
            (self._responses if self.path.endswith("/responses") else self._chat)(tokens)

    def _chat(self, tokens: Iterator[str]) -> None:
        chunk, count = {"id": "c1", "object": "chat.completion.chunk", "created": 1, "model": "mock"}, 0
        for token in tokens:
            delta, count = {"role": "assistant", "content": token}, count + 1
            self._send(chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]})
        usage = {"prompt_tokens": 10, "completion_tokens": count, "total_tokens": count + 10}
        self._send(chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}], "usage": usage})
        self.wfile.write(b"data: [DONE]\n\n")

    def _responses(self, tokens: Iterator[str]) -> None:
        item, sent = {"type": "message", "id": "m1", "role": "assistant", "content": []}, []
        self._event("created", response={"id": "r1"})
        self._event("output_item.added", output_index=0, item=item)
        for token in tokens:
            self._event("output_text.delta", item_id="m1", output_index=0, content_index=0, delta=token)
            sent.append(token)
        content = [{"type": "output_text", "text": "".join(sent)}]
        self._event("output_item.done", output_index=0, item=item | {"content": content})
        usage = {"input_tokens": 10, "output_tokens": len(sent), "total_tokens": len(sent) + 10}
        self._event("completed", response={"id": "r1", "usage": usage})

    def _event(self, name: str, **fields: Any) -> None:
        self._send({"type": f"response.{name}", **fields}, f"event: response.{name}\n")

    def _send(self, data: dict[str, Any], head: str = "") -> None:
        self.wfile.write(f"{head}data: {json.dumps(data)}\n\n".encode())

    def _whole(self, data: dict[str, Any]) -> None:
        self._begin("application/json")
        self.wfile.write(json.dumps(data).encode())

    def _begin(self, kind: str) -> None:
        self.send_response(200)
        self.send_header("content-type", kind)
        self.end_headers()
