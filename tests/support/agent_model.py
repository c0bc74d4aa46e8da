"""A scripted model for other makers' agents, on OpenAI's Responses protocol and on Anthropic's.

Unlike `ModelServer`, it takes any request: those agents use more of each protocol than zsx does, and make
requests of their own, as for titles.
"""

import itertools
import json
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.model_steps import Say
from tests.support.model_streams import AnthropicStream, sse

_CODEX_NAMESPACES = {"exec": "functions", "spawn_agent": "collaboration", "wait_agent": "collaboration"}


class AgentModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.numbers = itertools.count(1)
        self._replies = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def script(self, prompt, *replies):
        """What to say, in order, in a conversation whose latest scripted prompt is this one."""
        self._replies[prompt] = deque(replies)

    def reply(self, items, is_aside):
        heard = json.dumps([item for item in items if _is_prompt(item)])
        latest = max((prompt for prompt in self._replies if prompt in heard), key=heard.rfind, default=None)
        replies = self._replies.get(latest)
        return Say(replies.popleft() if replies and not is_aside else "Noted.")


def _is_prompt(item):
    return item.get("role") == "user" or item.get("type") == "agent_message"


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        stream = {"/v1/messages": _messages, "/v1/responses": _responses}.get(self.path.partition("?")[0])
        with suppress(OSError):  # the agent was killed
            if stream is None:
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            self.wfile.write(stream(self.server, body))


def _messages(model, body):
    stream = AnthropicStream(model.reply(body["messages"], is_aside=not body.get("tools")), body)
    events = b"".join([*stream.words(), *stream.calls(model.numbers), *stream.finish()])
    return events.replace(b'"msg_1"', b'"msg_%d"' % next(model.numbers))


def _responses(model, body):
    say = model.reply(body["input"], is_aside="format" in body.get("text", {}))
    number = next(model.numbers)
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": say.text}]}
    for call in say.calls:
        item = {"name": call.name, "namespace": _CODEX_NAMESPACES[call.name], "call_id": f"call_{number}"}
        if call.name == "exec":
            item |= {"type": "custom_tool_call", "input": call.raw_arguments}
        else:
            item |= {"type": "function_call", "arguments": call.raw_arguments}
    prompt, output = say.tokens.prompt, say.tokens.output
    usage = {"input_tokens": prompt, "output_tokens": output, "total_tokens": prompt + output}
    return sse(
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "output_index": 0, "item": {"id": f"item_{number}", **item}},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    )
