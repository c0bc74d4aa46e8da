"""Measures the app beside many detached workers, and the workers themselves. Linux only.

    python -m bench.workers [--sessions N] [--subagents N] [--keys N]

Everything runs in a scratch HOME, with no keys, against a mock model on loopback. Each session streams
Markdown at 100 tokens/s for three seconds, runs a command and reads a file, and starts again. So does
each subagent of the one session that starts many. A count of 0 leaves its part out.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, cycle
from pathlib import Path
from statistics import median, quantiles

import psutil

from bench.scratch import ZSX, environment
from bench.terminal import App

TOKENS_A_SECOND = 100
TOKENS_A_STEP = 300
NEXT_SESSION = "\x1bOS"  # F4
UP, DOWN = "\x1b[A", "\x1b[B"
PANELS = "\x1bOQ"  # F2, which opens on the subagents while they work
PARAGRAPH = (
    "The **{mark}** handler reads `config.toml` and {mark} checks each key against the schema of {mark}.\n\n"
    "- {mark} first item\n- {mark} second item\n\n```python\ndef load(path):\n    return parse(path)  # {mark}\n```\n\n"
)
CALLS = [("bash", {"command": "seq 200"}), ("read", {"path": "notes.txt"})]


class Model(BaseHTTPRequestHandler):
    """A session's first prompt is its mark, which its replies repeat. "quick" gets a short reply.

    A number gets so many subagents.
    """

    asked = threading.Event()
    tokens_sent = 0
    call_numbers = count()

    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        length = int(self.headers["content-length"])
        if len(raw := self.rfile.read(length)) < length:  # it was stopped while it sent
            return
        body = json.loads(raw)
        Model.asked.set()
        mark = body["messages"][1]["content"].split()[-1]
        self.send_response(200)
        self.end_headers()
        with suppress(OSError):
            if mark == "quick":
                self._send({"content": f"Reply{len(body['messages'])}."}, "stop")
            elif mark.isdigit():
                self._call([("task", {"prompt": f"task mark{number:02}"}) for number in range(int(mark))])
            else:
                self._work(mark.upper())
            self.wfile.write(b"data: [DONE]\n\n")

    def _work(self, mark: str) -> None:
        words = PARAGRAPH.format(mark=mark).split(" ")
        start = time.monotonic()
        for number in range(TOKENS_A_STEP - TOKENS_A_STEP % len(words)):
            time.sleep(max(0, start + number / TOKENS_A_SECOND - time.monotonic()))
            self._send({"content": words[number % len(words)] + " "})
            Model.tokens_sent += 1
        self._call(CALLS)

    def _call(self, calls: list[tuple[str, dict[str, str]]]) -> None:
        for index, (name, arguments) in enumerate(calls):
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"index": index, "id": f"c{next(self.call_numbers)}", "function": function}
            self._send({"tool_calls": [call]})
        self._send({}, "tool_calls")

    def _send(self, delta: dict[str, object], finish: str | None = None) -> None:
        chunk = {"choices": [{"delta": delta, "finish_reason": finish}]}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())


class Bench:
    def __init__(self, home: Path, port: int) -> None:
        self.environment = environment(home)
        (home / "zsx").mkdir()
        (home / "zsx" / "config.toml").write_text(
            f'model = "local/mock"\nmode = "auto"\nlimits.max_steps = 10000\nlimits.max_subagents = 1000\n'
            "limits.repeat_warning = 1000\nlimits.repeat_limit = 1000\n"  # every step makes the same calls
            f'providers.local.base_url = "http://127.0.0.1:{port}/v1"\n'
        )
        (home / "notes.txt").write_text("A line of notes.\n" * 40)
        os.chdir(home)

    def zsx(self, *arguments: str) -> str:
        return subprocess.check_output(
            [ZSX, *arguments], env=self.environment, text=True, stderr=subprocess.DEVNULL
        )

    def worker(self, session: str) -> psutil.Process:
        return psutil.Process(json.loads(self.zsx("show", session, "--json"))["worker_pid"])

    def waking(self) -> None:
        session = self.zsx("run", "quick", "--detach").strip()
        self.zsx("wait", session)
        shown, asked = [], []
        with App([ZSX, "open", session], self.environment) as app:
            app.wait_for("Reply2.")
            for number in range(2, 12):
                app.send("again")
                app.drain(1)
                Model.asked.clear()
                start = app.age
                app.send("\r")
                shown.append((app.wait_for("working") - start) * 1000)
                Model.asked.wait()
                asked.append((app.age - start) * 1000)
                app.wait_for(f"Reply{2 * number}.")
        print(f"With no worker, Enter to the turn on screen, ms: {spread(shown)}")
        print(f"With no worker, Enter to the model's request, ms: {spread(asked)}")

    def one_worker(self) -> None:
        session = self.zsx("run", "alone", "--detach").strip()
        with App([ZSX, "open", session], self.environment) as app:
            app.drain(10)
            worker = self.worker(session)
            memory = worker.memory_full_info()
            print(f"A worker alone: PSS {memory.pss / 1e6:.1f} MB, RSS {memory.rss / 1e6:.1f} MB")
            worker.kill()
            print(f"A killed worker on screen: {app.time_until('interrupted'):.2f} s")
        self.zsx("rm", session, "--yes")

    def crowd(self, size: int, keys: int) -> None:
        sessions = [self.zsx("run", f"task mark{number:02}", "--detach").strip() for number in range(size)]
        workers, pauses = list(map(self.worker, sessions)), random.Random(1)
        with App([ZSX, "open", sessions[0]], self.environment) as app:
            app.drain(5)
            start, tokens, cpu = app.age, Model.tokens_sent, app.cpu_seconds()
            workers_cpu = sum(sum(worker.cpu_times()[:4]) for worker in workers)
            echoes = []
            for _ in range(keys):
                echoes.append(app.echo())
                app.drain(pauses.uniform(0.05, 0.15))
            elapsed = app.age - start
            workers_cpu = sum(sum(worker.cpu_times()[:4]) for worker in workers) - workers_cpu
            print(
                f"{size} sessions at {(Model.tokens_sent - tokens) / elapsed / size:.0f} tokens/s, tools included"
            )
            print(
                f"CPU: app {(app.cpu_seconds() - cpu) / elapsed:.0%}, all workers {workers_cpu / elapsed:.0%}"
            )
            print(f"Key echo, ms: {spread(echoes)}")
            switches = []
            for step in range(1, 5 * size + 1):
                start = app.age
                app.send(NEXT_SESSION)
                switches.append((app.wait_for(f"MARK{step % size:02}") - start) * 1000)
                app.drain(pauses.uniform(0.2, 0.4))
            print(f"Switching session, ms: {spread(switches)}")
            memories = [worker.memory_full_info() for worker in workers]
            pss, rss = (max(getattr(each, name) for each in memories) / 1e6 for name in ("pss", "rss"))
            print(
                f"The largest worker: PSS {pss:.1f} MB, RSS {rss:.1f} MB. The app: PSS {app.megabytes():.0f} MB"
            )

    def swarm(self, size: int, keys: int) -> None:
        session = self.zsx("run", str(size), "--detach").strip()
        worker, pauses, moves = self.worker(session), random.Random(1), cycle([(DOWN, 1), (UP, 0)])
        with App([ZSX, "open", session], self.environment) as app:
            app.drain(5)

            def measure(where: str, press: Callable[[], float]) -> None:
                start, tokens, cpu = app.age, Model.tokens_sent, app.cpu_seconds()
                worker_cpu, echoes = sum(worker.cpu_times()[:2]), []
                for _ in range(keys):
                    echoes.append(press())
                    app.drain(pauses.uniform(0.05, 0.15))
                elapsed = app.age - start
                print(
                    f"{size} subagents at {(Model.tokens_sent - tokens) / elapsed / size:.0f} tokens/s, {where}."
                    f" Key echo, ms: {spread(echoes)}. CPU: app {(app.cpu_seconds() - cpu) / elapsed:.0%},"
                    f" worker {(sum(worker.cpu_times()[:2]) - worker_cpu) / elapsed:.0%}"
                )

            def move_cursor() -> float:
                """The panel takes no text."""
                key, row = next(moves)
                start = app.age
                app.send(key)
                return (app.wait_for(f"▸ ● task mark{row:02}", across_styles=True) - start) * 1000

            measure("their session open", app.echo)
            app.send(PANELS)
            app.wait_for("next panel")
            app.drain(1)
            measure("their panel open", move_cursor)
            app.send("\r")
            app.wait_for("MARK0")
            measure("one of them open", app.echo)
            memory = worker.memory_full_info()
            print(f"Their worker: PSS {memory.pss / 1e6:.1f} MB, RSS {memory.rss / 1e6:.1f} MB")


def spread(values: list[float]) -> str:
    cuts = quantiles(values, n=100, method="inclusive")
    return f"median {median(values):.0f}, p90 {cuts[89]:.0f}, p99 {cuts[98]:.0f}, at worst {max(values):.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sessions", type=int, default=20)
    parser.add_argument("--subagents", type=int, default=32)
    parser.add_argument("--keys", type=int, default=400)
    arguments = parser.parse_args()
    ThreadingHTTPServer.request_queue_size = 256  # all subagents connect at once
    with tempfile.TemporaryDirectory() as home, ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        bench = Bench(Path(home), server.server_port)
        try:
            if arguments.sessions:
                bench.one_worker()
                bench.crowd(arguments.sessions, arguments.keys)
                bench.zsx("stop", "--all")
                bench.waking()
            if arguments.subagents:
                bench.swarm(arguments.subagents, arguments.keys)
        finally:
            bench.zsx("stop", "--all")


if __name__ == "__main__":
    main()
