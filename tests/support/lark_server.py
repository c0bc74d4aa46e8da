"""FakeLark on loopback, as the SDK meets it: REST with a token, and the long connection's protobuf frames."""

import base64
import itertools
import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.support.lark_service import OWNER, FakeLark
from tests.support.rig import until

APP, SECRET, TICKET, TOKEN = "cli_test", "made-up-secret", "made-up-ticket", "t-made-up"


def _field(number, data):
    length, size = bytearray(), len(data)
    while size > 127:
        length.append(size & 127 | 128)
        size >>= 7
    return bytes([number << 3 | 2, *length, size]) + data


def _frame(payload, **headers):
    pairs = (_field(5, _field(1, key.encode()) + _field(2, value.encode())) for key, value in headers.items())
    return b"\x08\x00\x10\x00\x18\x01\x20\x01" + b"".join(pairs) + _field(8, payload)  # its method is 1: data


class _Rest(BaseHTTPRequestHandler):
    def do_POST(self):
        lark, size = self.server.lark, int(self.headers.get("Content-Length", 0))
        body = json.loads(self.rfile.read(size) or "{}")
        if self.path.endswith("/tenant_access_token/internal"):
            is_known = (body["app_id"], body["app_secret"]) == (APP, SECRET)
            answer = {"code": 0, "tenant_access_token": TOKEN, "expire": 7200}
            answer = answer if is_known else {"code": 10014, "msg": "app secret invalid"}
        elif self.path == "/callback/ws/endpoint" and body["AppSecret"] == SECRET:
            config = {"ReconnectCount": -1, "ReconnectInterval": 1, "ReconnectNonce": 0, "PingInterval": 120}
            answer = {"code": 0, "data": {"URL": lark.socket_url, "ClientConfig": config}}
        elif self.headers["Authorization"] == f"Bearer {TOKEN}":
            answer = lark.answer(self.command, self.path, body)
        else:
            answer = {"code": 99991663, "msg": "Invalid access token"}
        with suppress(OSError):
            self.send_response(400 if answer["code"] else 200)
            self.send_header("Content-Type", "application/json; charset=utf-8")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    do_GET = do_PATCH = do_POST

    def log_message(self, *_):
        pass


class LarkServer(FakeLark):
    def __enter__(self):
        self.connections, self._acks, self._events = [], {}, itertools.count(1)
        self._rest, self._sockets = (
            ThreadingHTTPServer(("127.0.0.1", 0), _Rest),
            serve(self._hear, "127.0.0.1", 0),
        )
        self._rest.lark, self.url = self, f"http://127.0.0.1:{self._rest.server_port}"
        port = self._sockets.socket.getsockname()[1]
        self.socket_url = f"ws://127.0.0.1:{port}/ws?device_id=1&service_id=1&ticket={TICKET}"
        threading.Thread(target=self._rest.serve_forever, args=(0.02,), daemon=True).start()
        threading.Thread(target=self._sockets.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._sockets.shutdown()
        self._rest.shutdown()
        self._rest.server_close()

    def send(self, event, kind="im.message.receive_v1", frame="event"):
        """Gives what its acknowledgement holds."""
        id = f"event{next(self._events):04}"
        payload = json.dumps(
            {"schema": "2.0", "header": {"event_id": id, "event_type": kind}, "event": event}
        )
        self.connections[-1].send(
            _frame(payload.encode(), type=frame, message_id=id, trace_id=id, sum="1", seq="0")
        )
        ack = until(lambda: self._acks.get(id))
        assert ack["code"] == 200
        return json.loads(base64.b64decode(ack["data"])) if "data" in ack else None

    def press(self, button, user=OWNER, frame="event"):
        event = {"operator": {"open_id": user}, "action": {"tag": "button", "value": button["value"]}}
        return self.send(event, "card.action.trigger", frame)["toast"]["content"]

    def _hear(self, connection):
        self.connections.append(connection)
        with suppress(ConnectionClosed):
            for frame in connection:
                if found := re.search(rb'(?s)(event\d{4}).*?(\{"code".*\})', frame):
                    self._acks[found[1].decode()] = json.loads(found[2])
