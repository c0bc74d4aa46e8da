"""Measures the app beside many detached workers, and the workers themselves. Linux only.

    python -m bench workers [--sessions N ...] [--subagents N ...] [--keys N] [--runs N]

Everything runs in a scratch HOME, with no keys, against a mock model on loopback. Each session streams
Markdown at 100 tokens/s for three seconds, runs a command and reads a file, and starts again. So does
each subagent of the one session that starts many. An option with no count leaves its part out.
"""

import argparse
import json
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, cycle
from pathlib import Path

import psutil

from bench.figures import Figures, compare, spread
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

    def waking(self) -> Figures:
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
        return spread("Enter to the turn on screen", shown) | spread("Enter to the model's request", asked)

    def one_worker(self) -> Figures:
        session = self.zsx("run", "alone", "--detach").strip()
        with App([ZSX, "open", session], self.environment) as app:
            app.drain(7)
            figures = memory_of([worker := self.worker(session)])
            worker.kill()
            return figures | {"a killed worker on screen, s": app.time_until("interrupted")}

    def crowd(self, size: int, keys: int) -> Figures:
        sessions = [self.zsx("run", f"task mark{number:02}", "--detach").strip() for number in range(size)]
        workers, steps = list(map(self.worker, sessions)), count(1)
        with App([ZSX, "open", sessions[0]], self.environment) as app:

            def switch() -> float:
                start = app.age
                app.send(NEXT_SESSION)
                shown = app.wait_for(f"MARK{next(steps) % size:02}")
                app.drain(0.15)
                return (shown - start) * 1000

            app.drain(5)
            figures = under_load(app, workers, size, lambda: app.presses(app.echo, keys))
            figures |= spread("switching session", app.presses(switch, keys // 2))
            return figures | memory_of(workers) | {"the app, PSS MB": app.megabytes()}

    def swarm(self, size: int, keys: int) -> Figures:
        session = self.zsx("run", str(size), "--detach").strip()
        workers, moves = [self.worker(session)], cycle([(DOWN, 1), (UP, 0)])
        with App([ZSX, "open", session], self.environment) as app:

            def move_cursor() -> float:
                """The panel takes no text."""
                key, row = next(moves)
                start = app.age
                app.send(key)
                return (app.wait_for(f"▸ ● task mark{row:02}", across_styles=True) - start) * 1000

            app.drain(5)
            figures = under_load(app, workers, size, lambda: app.presses(app.echo, keys))
            app.send(PANELS)
            app.wait_for("next panel")
            app.drain(1)
            figures |= spread("a key in their panel", app.presses(move_cursor, keys // 2))
            app.send("\r")
            app.wait_for("MARK0")
            figures |= spread("key echo with one open", app.presses(app.echo, keys // 2))
            return figures | memory_of(workers)


def under_load(
    app: App, workers: list[psutil.Process], streams: int, typing: Callable[[], list[float]]
) -> Figures:
    def totals() -> list[float]:
        workers_cpu = sum(sum(worker.cpu_times()[:4]) for worker in workers)
        return [app.age, Model.tokens_sent / streams, 100 * app.cpu_seconds(), 100 * workers_cpu]

    before, echoes, after = totals(), typing(), totals()
    elapsed, *used = (later - earlier for earlier, later in zip(before, after, strict=True))
    names = ["tokens/s of each, tools included", "CPU of the app, %", "CPU of the workers, %"]
    return {name: each / elapsed for name, each in zip(names, used, strict=True)} | spread("key echo", echoes)


def memory_of(workers: list[psutil.Process]) -> Figures:
    largest = max((worker.memory_full_info() for worker in workers), key=lambda memory: memory.pss)
    return {"a worker, PSS MB": largest.pss / 1e6, "a worker, RSS MB": largest.rss / 1e6}


@contextmanager
def serving_model() -> Iterator[int]:
    """Gives its port."""
    ThreadingHTTPServer.request_queue_size = 256  # all subagents connect at once
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port


def afresh(port: int, trial: Callable[..., Figures], *arguments: int) -> Figures:
    with tempfile.TemporaryDirectory() as home:
        bench = Bench(Path(home), port)
        try:
            return trial(bench, *arguments)
        finally:
            bench.zsx("stop", "--all")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sessions", type=int, nargs="*", default=[2, 20])
    parser.add_argument("--subagents", type=int, nargs="*", default=[3, 32])
    parser.add_argument("--keys", type=int, default=200)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with serving_model() as port:
        if arguments.sessions:
            for title, trial in (("At work", Bench.one_worker), ("With no worker", Bench.waking)):
                compare(title, {"one session": partial(afresh, port, trial)}, arguments.runs)
        for unit, many in (("sessions", Bench.crowd), ("subagents", Bench.swarm)):
            if sizes := getattr(arguments, unit):
                contest = {f"{n} {unit}": partial(afresh, port, many, n, arguments.keys) for n in sizes}
                compare("All streaming", contest, arguments.runs)


if __name__ == "__main__":
    main()
