"""A small MCP server, over stdio or HTTP. It is written by hand, as the SDK's takes seconds to start."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Toy:
    def __init__(self, notify=lambda message: None, is_modern=False):
        """A modern one knows only the protocol of 2026, which has no handshake."""
        self.count, self.notify, self.is_modern = 0, notify, is_modern
        self.subscription = None
        self.names = ["count", "reply", "env", "hang", "wedge", "die", "grow", "odd name/ü"]

    def answer(self, message):
        """None when there is none."""
        method, params = message["method"], message.get("params", {})
        if method == "notifications/cancelled":
            Path("cancelled").touch()
        if "id" not in message:
            return None
        if method == "initialize" and self.is_modern:
            result = {"code": -32601, "message": "Method not found"}
        elif method == "server/discover":
            result = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {"listChanged": True}}}
        elif method == "subscriptions/listen":
            self.subscription = {"_meta": {"io.modelcontextprotocol/subscriptionId": message["id"]}}
            return self._tell("subscriptions/acknowledged", notifications=params["notifications"])
        elif method == "initialize":
            result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {"listChanged": True}}}
            result["serverInfo"] = {"name": "toy", "version": "1"}
        elif method == "tools/list":
            start = int(params.get("cursor", 0))
            about = {"inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
            result = {"tools": [{"name": name, **about} for name in self.names[start : start + 5]]}
            result |= {"nextCursor": str(start + 5)} if self.names[start + 5 :] else {}
        else:
            result = self._call(params["name"], params.get("arguments", {}))
        if self.is_modern:
            result |= {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        kind = "error" if result and "code" in result else "result"
        return result and {"jsonrpc": "2.0", "id": message["id"], kind: result}

    def _tell(self, what, **params):
        if self.subscription or not self.is_modern:
            params |= self.subscription or {}
            self.notify({"jsonrpc": "2.0", "method": f"notifications/{what}", "params": params})

    def _call(self, tool, arguments):
        if tool == "reply":
            return arguments
        if tool in ("hang", "wedge"):
            Path("called").touch()
            return time.sleep(300 if tool == "wedge" else 0)
        if tool == "die":
            print("out of cheese", os.environ.get("SECRET", ""), file=sys.stderr, flush=True)
            os._exit(7)
        if tool == "grow":
            self.names.append("grown")
            self._tell("tools/list_changed")
        self.count += 1
        text = json.dumps(dict(os.environ)) if tool == "env" else str(self.count)
        return {"content": [{"type": "text", "text": text}]}


def over_http(token):
    """Clear its `sessions` to make it forget its clients."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["content-length"])))
            session = self.headers["mcp-session-id"]
            if self.headers["authorization"] != f"Bearer {token}":
                return self._send(401)
            if message["method"] == "initialize":
                server.sessions[session := uuid.uuid4().hex] = Toy()
            if session not in server.sessions:
                return self._send(404)
            answer = server.sessions[session].answer(message)
            return self._send(200 if answer else 202, json.dumps(answer) if answer else "", session)

        def _send(self, status, body="", session=""):
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.send_header("mcp-session-id", session)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.sessions = {}
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    return server


def over_stdio(quirks):
    def send(message):
        print(json.dumps(message), flush=True)

    pids = [os.getpid()]
    if "stubborn" in quirks:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        pids.append(subprocess.Popen(["sleep", "300"]).pid)
    with Path("pids").open("a") as file:
        print(*pids, file=file)
    while "waits" in quirks and len(Path("pids").read_text().split()) < 2:
        time.sleep(0.01)
    toy = Toy(send, "modern" in quirks)
    for line in sys.stdin:
        if "noisy" in quirks:
            os.write(1, b'Welcome \xff\n{"half": \n{"not": "a message"}\n')
        if not (answer := toy.answer(json.loads(line))):
            continue
        if file := answer.get("result", {}).get("file"):  # the result as it stands there, however odd
            print(
                f'{{"jsonrpc": "2.0", "id": {answer["id"]}, "result": {Path(file).read_text()}}}', flush=True
            )
        else:
            send(answer)
    time.sleep(300 * ("stubborn" in quirks))


if __name__ == "__main__":
    over_stdio(sys.argv[1:])
