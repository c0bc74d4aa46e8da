"""A scripted model behind the real wire protocols, as strict as the hosted services."""

import copy
import itertools
import json
import re
import selectors
import socket
import threading
from collections import deque
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote

from tests.support.model_checks import Received, Rejected
from tests.support.model_requests import read_request
from tests.support.model_steps import USUAL_TOKENS, Call, Fail, Raw, RawCall, Say
from tests.support.model_streams import STREAMS
from zsx.core.usage import Tokens

__all__ = ["PROTOCOLS", "Call", "Fail", "ModelServer", "Raw", "RawCall", "Received", "Say"]

PROTOCOLS = tuple(STREAMS)
_ROUTES = {
    "/v1/chat/completions": "openai-chat",
    "/v1/messages": "anthropic",
    "/v1/responses": "openai-responses",
}
_GEMINI_ROUTE = re.compile(r"/v1beta/models/(.+):streamGenerateContent\?alt=sse")


class ModelServer:
    def __init__(self):
        self.requests = []  # those that passed the checks
        self.rejections = []
        self.ledger = []
        self.window = None  # in tokens: a larger request is refused, and usage is what the server counted
        self.overflows = 0  # requests refused for their size, which are in neither list above
        self.default = None  # a step, or a function from the request to one, for when no script matches
        self.stored = {}  # the items up to the end of each stored response, by its id
        self.hangups = 0  # held or pinging streams that the client left
        self.models = ["scripted"]  # what GET …/models lists, or a function from its path to a step
        self._queues = []
        self._call_numbers = itertools.count(1)
        self._changed = threading.Condition()
        self._closing = False
        self._connections = set()

    def __enter__(self):
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=128)
        self.port = self._listener.getsockname()[1]
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()
        return self

    def __exit__(self, *_):
        self._closing = True
        # Closing a listening socket does not wake accept() on every system; a connection does.
        with suppress(OSError):
            socket.create_connection(("127.0.0.1", self.port)).close()
        self._acceptor.join()
        self._listener.close()
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def base_url(self, protocol="openai-chat"):
        return f"http://127.0.0.1:{self.port}" + ("/v1" if protocol.startswith("openai") else "")

    def script(self, *steps, when=None):
        """Add a queue of steps. `when` is a test of the request, or text in its first user message."""
        matches = (lambda received: when in received.first_prompt) if isinstance(when, str) else when
        with self._changed:
            self._queues.append((matches, deque(steps)))
            self._queues.sort(key=lambda queue: queue[0] is None)

    def wait_for_requests(self, count, timeout=20):
        """Blocks: in an event loop, use asyncio.to_thread."""
        self._wait(lambda: len(self.requests) >= count, timeout, f"{count} requests")
        return self.requests

    def wait_for_hangups(self, count, timeout=20):
        self._wait(lambda: self.hangups >= count, timeout, f"{count} hang-ups")

    def _wait(self, condition, timeout, wanted):
        with self._changed:
            arrived = self._changed.wait_for(condition, timeout)
        assert arrived, f"waited for {wanted}: {len(self.requests)} requests, rejections {self.rejections}"

    def _accept(self):
        while True:
            connection, address = self._listener.accept()
            if self._closing:
                connection.close()
                return
            self._connections.add(connection)
            threading.Thread(target=self._serve, args=(connection, address), daemon=True).start()

    def _serve(self, connection, address):
        with connection, suppress(OSError):
            _Handler(connection, address, self)
        self._connections.discard(connection)

    def _step_for(self, protocol, raw, headers, model):
        try:
            received = read_request(protocol, raw, headers, model, self.stored)
            if self.window and received.size > self.window:
                with self._changed:
                    self.overflows += 1
                return Fail(400, body=STREAMS[protocol].overflow(received.size, self.window)), None
            step = self._take(received)
            while callable(step):
                step = step(received)
        except Exception as error:
            reason = str(error) if isinstance(error, Rejected) else f"the script raised {error!r}"
            self.rejections.append(reason)
            return Fail(400, reason), None
        step = Say(step) if isinstance(step, str | RawCall) else step
        if self.window and isinstance(step, Say) and step.tokens is USUAL_TOKENS:
            step = copy.copy(step)
            said = step.reasoning + step.text + "".join(call.name + call.raw_arguments for call in step.calls)
            step.tokens = Tokens(received.size, len(said.encode(errors="replace")) // 4 + 1)
        return step, received

    def _take(self, received):
        with self._changed:
            self.requests.append(received)
            self._changed.notify_all()
            for matches, steps in self._queues:
                if steps and (matches is None or matches(received)):
                    return steps.popleft()
            if self.default is None:
                raise Rejected("script exhausted")
            return self.default

    def _note_hangup(self):
        with self._changed:
            self.hangups += 1
            self._changed.notify_all()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        protocol = "anthropic" if "anthropic-version" in self.headers else "openai-chat"
        models, path = self.server.models, self.path.partition("?")[0]
        if path not in ("/v1/models", "/v1beta/models"):
            step = Fail(404)
        elif callable(models):
            step = models(self.path)
        elif path == "/v1beta/models":
            step = Fail(200, body={"models": [{"name": f"models/{model}"} for model in models]})
        else:
            step = Fail(200, body={"data": [{"id": model} for model in models], "has_more": False})
        self._respond(step, protocol)

    def do_POST(self):
        length = int(self.headers.get("content-length", 0))
        raw = self.rfile.read(length)
        if len(raw) < length:  # the client left while it was sending
            return
        named = _GEMINI_ROUTE.fullmatch(self.path)
        if not (protocol := "gemini" if named else _ROUTES.get(self.path)):
            self.server.rejections.append(f"no such path: {self.path}")
            self._respond(Fail(404), "openai-chat")
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        step, received = self.server._step_for(protocol, raw, headers, named and unquote(named[1]))
        if isinstance(step, Say):
            self._say(step, received)
        else:
            self._respond(step, protocol)

    def _respond(self, step, protocol):
        if isinstance(step, Raw):
            pieces = step.pieces
            self._begin(step.status, "text/event-stream", step.headers)
        else:
            phrase = next((status.phrase for status in HTTPStatus if status == step.status), "Error")
            body = STREAMS[protocol].error(step.status, step.message or phrase)
            body = body if step.body is None else step.body
            body = body if isinstance(body, bytes | str) else json.dumps(body)
            pieces = [body if isinstance(body, bytes) else body.encode()]
            self._begin(step.status, "application/json", step.headers)
        self._send(pieces, last=True)

    def _say(self, say, received):
        stream = STREAMS[received.protocol](say, received.body, received.model)
        self._begin(200, "text/event-stream", {})
        self._send(stream.words())
        if say.hold is not None:
            self._linger(say.hold.is_set)
        self._send(stream.calls(self.server._call_numbers))
        if say.ending == "ping":
            self._linger(lambda: self._send([stream.ping]))
        if say.ending == "close":
            self.close_connection = True
            return
        if stream.tokens is not None:
            self.server.ledger.append(stream.tokens)
        if received.protocol == "openai-responses" and received.body.get("store", True):
            self.server.stored[stream.id] = received.items + stream.output
        self._send(stream.finish(), last=True)

    def _linger(self, done):
        """A client sends nothing while it reads a reply, so a readable socket is a closed one."""
        try:
            with selectors.DefaultSelector() as selector:
                selector.register(self.connection, selectors.EVENT_READ)
                while not done():
                    if selector.select(0.01):
                        raise ConnectionResetError
        except OSError:
            self.server._note_hangup()
            raise

    def _begin(self, status, content_type, headers):
        self.send_response_only(status)
        own = {name.lower(): value for name, value in headers.items()}
        for name, value in {"content-type": content_type, "transfer-encoding": "chunked", **own}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _send(self, pieces, last=False):
        chunks = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces if piece)
        self.wfile.write(chunks + (b"0\r\n\r\n" if last else b""))
