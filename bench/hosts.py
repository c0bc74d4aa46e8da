"""Measures the app beside ten other machines with 100 sessions each. Linux only; it needs OpenSSH's sshd.

    python -m bench.hosts [--hosts N] [--sessions N] [--streaming N] [--keys N] [--nice N]

Each machine is a scratch HOME behind a real sshd on loopback, with its own relay and workers, so they all
take their CPU from the machine that the app is measured on, unless --nice makes the relays give way.
Every session is recent, and so has a row. The streaming ones work as in workers.py.
"""

import argparse
import os
import random
import shlex
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from http.server import ThreadingHTTPServer
from pathlib import Path
from statistics import median

import tomlkit

from bench.scratch import ZSX
from bench.terminal import App
from bench.workers import NEXT_SESSION, Bench, Model, spread
from tests.support.sshd import Sshd
from zsx.config.folders import Folders
from zsx.core import events as ev
from zsx.core.usage import Tokens
from zsx.core.values import Text
from zsx.sessions.host import Sessions

READY = "the agent do?"
DIFF = "@@ -1 +1 @@\n-old\n+new\n"


def fill(home: Path, count: int) -> None:
    """Sessions of five turns in five projects, each of which has edited three files."""
    with closing(Sessions(Folders.under(home / "zsx"))) as sessions:
        for number in range(count):
            (folder := home / f"project{number % 5}").mkdir(exist_ok=True)
            session, events = sessions.create(folder, "local/mock", "auto", f"Task {number}"), []
            for turn in range(5):
                events += turn_of(f"file{number}-{turn % 3}.py")
            sessions.log.append(session, [*events, ev.SessionRead(0)])


def turn_of(path: str) -> list[ev.StoredEvent]:
    return [
        ev.TurnStarted(),
        ev.UserMessage(f"Change {path}"),
        ev.UsageRecorded("local/mock", Tokens(9000, 300), 10**8),
        ev.ToolResult("c1", "edit", "Done", subject=path, path=path, diff=DIFF),
        ev.AssistantMessage((Text("It is changed."),)),
        ev.TurnEnded("success"),
    ]


def typing(app: App, goes_on: Callable[[int], bool], what: str) -> None:
    start, cpu, echoes, pauses = app.age, app.cpu_seconds(), list[float](), random.Random(1)
    while goes_on(len(echoes)):
        echoes.append(app.echo())
        app.drain(pauses.uniform(0.05, 0.15))
    share = (app.cpu_seconds() - cpu) / (app.age - start)
    print(
        f"{what}: {len(echoes)} keys, ms: {spread(echoes)}. App {share:.0%} CPU, load {os.getloadavg()[0]:.1f}"
    )


def starting(here: Bench, what: str, *options: str) -> None:
    shown, left = [], []
    for _ in range(5):
        with App([ZSX, *options], here.environment) as app:
            shown.append(app.wait_for(READY) * 1000)
            app.drain(0.7)
            asked = app.age
        left.append((app.age - asked) * 1000)
    print(f"{what}: first paint {median(shown):.0f} ms, quitting {median(left):.0f} ms")


def measure(here: Bench, machines: list[tuple[Sshd, Bench]], arguments: argparse.Namespace) -> None:
    streaming, keys = arguments.streaming, arguments.keys
    starting(here, "No hosts")
    with (Path(here.environment["ZSX_HOME"]) / "config.toml").open("a") as config:
        command = {"command": f"nice -n {arguments.nice} {shlex.quote(ZSX)}"}
        tables = {f"box{number}": sshd.table | command for number, (sshd, _) in enumerate(machines)}
        tomlkit.dump({"hosts": tables}, config)
    starting(here, "With hosts")
    with App([ZSX], here.environment) as app:
        app.wait_for(READY)
        all_listed = f"idle {len(machines) * arguments.sessions}"
        typing(app, lambda count: count < 5 or not app.has_shown(all_listed), "While all connect")
        print(f"All were listed after {app.age:.1f} s")
        typing(app, lambda count: count < keys, "At rest")
        sessions = [
            there.zsx("run", f"task mark{number:02}", "--detach").strip()
            for number, (_, there) in enumerate(machines)
            for _ in range(streaming)
        ]
        app.wait_for(f"{len(sessions)} working")
        typing(app, lambda count: count < keys, f"{len(sessions)} streaming")
        app.send("\x10mark00")  # the palette
        app.drain(1)
        app.send("\r")
        app.wait_for("MARK00")
        typing(app, lambda count: count < keys, f"{len(sessions)} streaming, one of them open")
        for number, (sshd, _) in enumerate(machines):
            sshd.cut() if number % 2 else sshd.holds.update(("up", "down"))
        typing(app, lambda count: count < keys, "Half of them frozen, the open one too, and half dead")
        switches = []
        for _ in range(40):
            start = app.age
            app.send(NEXT_SESSION)
            app.echo()
            switches.append((app.age - start) * 1000)
            app.drain(0.1)
        print(
            f"Switching session and typing there, ms: {spread(switches)}. The app: {app.megabytes():.0f} MB"
        )
    for _, there in machines:
        there.zsx("stop", "--all")
    starting(here, "With frozen and dead hosts")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, default in (("hosts", 10), ("sessions", 100), ("streaming", 1), ("keys", 300), ("nice", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Model))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        machines = []
        for number in range(arguments.hosts):
            sshd = stack.enter_context(Sshd(root / f"box{number}"))
            machines.append((sshd, there := Bench(sshd.home, server.server_port)))
            stack.callback(there.zsx, "stop", "--all")
            fill(sshd.home, arguments.sessions)
        (root / "here").mkdir()
        measure(Bench(root / "here", server.server_port), machines, arguments)


if __name__ == "__main__":
    main()
