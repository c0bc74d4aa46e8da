"""Measures the app beside ten other machines and their sessions. Linux only; it needs OpenSSH's sshd.

    python -m bench hosts [--hosts N] [--sessions N ...] [--keys N] [--runs N]

Each machine is a scratch HOME behind a real sshd on loopback, with its own relay and workers, so they all
take their CPU from the machine that the app is measured on.
Every session is recent, and so has a row. The streaming ones work as in workers.py.
"""

import argparse
import shlex
import tempfile
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from statistics import median

import tomlkit

from bench.figures import Figures, compare, spread
from bench.scratch import ZSX
from bench.terminal import App
from bench.workers import Bench, serving_model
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


def starting(here: Bench, what: str) -> Figures:
    shown = []
    for _ in range(3):
        with App([ZSX], here.environment) as app:
            shown.append(app.wait_for(READY) * 1000)
    return {f"first paint {what}, ms": median(shown)}


def measure(here: Bench, machines: list[tuple[Sshd, Bench]], sessions: int, keys: int) -> Figures:
    figures = starting(here, "with no hosts")
    with (Path(here.environment["ZSX_HOME"]) / "config.toml").open("a") as config:
        command = {"command": shlex.quote(ZSX)}
        tomlkit.dump(
            {"hosts": {f"box{n}": sshd.table | command for n, (sshd, _) in enumerate(machines)}}, config
        )
    with App([ZSX], here.environment) as app:
        figures["first paint with hosts, ms"], echoes = app.wait_for(READY) * 1000, []
        while not app.has_shown(f"idle {len(machines) * sessions}"):
            echoes += app.presses(app.echo, 2)
        figures |= {"all are listed, s": app.age} | spread("key echo while they connect", echoes)
        figures |= spread("key echo at rest", app.presses(app.echo, keys // 2))
        for number, (_, there) in enumerate(machines):
            there.zsx("run", f"task mark{number:02}", "--detach")
        app.wait_for(f"{len(machines)} working")
        app.send("\x10mark00")  # the palette
        app.drain(1)
        app.send("\r")
        app.wait_for("MARK00")
        figures |= spread("key echo while each streams, with one open", app.presses(app.echo, keys))
        for number, (sshd, _) in enumerate(machines):
            sshd.cut() if number % 2 else sshd.holds.update(("up", "down"))
        figures |= spread("key echo with half frozen and half dead", app.presses(app.echo, keys // 2))
        figures["the app and its ssh, PSS MB"] = app.megabytes()
    for _, there in machines:
        there.zsx("stop", "--all")
    return figures | starting(here, "with half frozen and half dead")


def trial(port: int, hosts: int, sessions: int, keys: int) -> Figures:
    with ExitStack() as stack:
        root, machines = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        for number in range(hosts):
            sshd = stack.enter_context(Sshd(root / f"box{number}"))
            machines.append((sshd, there := Bench(sshd.home, port)))
            stack.callback(there.zsx, "stop", "--all")
            fill(sshd.home, sessions)
        (root / "here").mkdir()
        return measure(Bench(root / "here", port), machines, sessions, keys)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sessions", type=int, nargs="+", default=[100, 1000], help="on each host")
    for name, default in (("hosts", 10), ("keys", 200), ("runs", 3)):
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()
    with serving_model() as port:
        run = partial(trial, port, arguments.hosts, keys=arguments.keys)
        contest = {f"{count:,} sessions each": partial(run, count) for count in arguments.sessions}
        compare(f"{arguments.hosts} hosts", contest, arguments.runs)


if __name__ == "__main__":
    main()
