"""Measures what idle panes cost, and how soon a pane's status is on the app's screen. Linux only.

    python -m bench.panes [--panes N] [--seconds N] [--agents FOLDER]

Everything runs in a scratch HOME, with no keys, on a tmux server of its own. The panes hold the tests' mock
of Claude Code, or with --agents the real one from that folder, on a scripted model.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import psutil

from bench.scratch import ZSX
from bench.terminal import App
from tests.support import mock_claude
from tests.support.agent_model import AgentModel
from tests.support.multiplexers import private_tmux, tmux
from tests.support.real_agents import HELD, Claude
from tests.support.rig import until
from zsx.config.folders import Folders
from zsx.sessions.host import Sessions


def zsx(*arguments: str) -> str:
    return subprocess.check_output([ZSX, *arguments], env=os.environ, text=True, stderr=subprocess.DEVNULL)


def idle(sessions: list[str], seconds: float) -> None:
    keeper = psutil.Process(json.loads(zsx("show", sessions[0], "--json"))["worker_pid"])
    server = psutil.Process(int(tmux("display-message", "-p", "#{pid}")))
    with App([ZSX, "open", sessions[0]], dict(os.environ)) as app:
        app.drain(10)

        def used() -> list[float]:
            return [sum(keeper.cpu_times()[:4]), sum(server.cpu_times()[:2]), app.cpu_seconds()]

        before = used()
        app.drain(seconds)
        shares = [(after - earlier) / seconds for after, earlier in zip(used(), before, strict=True)]
    print(
        f"{len(sessions)} idle panes: {sum(shares):.2%} CPU (their worker and its commands {shares[0]:.2%},"
        f" tmux {shares[1]:.2%}, the app {shares[2]:.2%}). Worker: PSS {keeper.memory_full_info().pss / 1e6:.0f} MB"
    )


def status(session: str, shown: str, model: AgentModel | None) -> None:
    """From a key that is pressed in the pane itself, with another session open."""
    with closing(Sessions(Folders.from_environment())) as sessions:
        pane = sessions.runtime(session).driven.pane
    assert pane
    delays: dict[str, list[float]] = {"working": [], "waiting": [], "at rest": []}
    pauses = random.Random(1)
    with App([ZSX, "open", shown], dict(os.environ)) as app:

        def press(key: str, name: str, awaited: str) -> None:
            app.drain(pauses.uniform(1, 2))
            tmux("send-keys", "-t", pane.id, key)
            delays[name].append(app.time_until(awaited))

        for number in range(10):
            prompt = f"{'approve' if number % 2 else 'hold'} {number}"
            if model:
                model.script(prompt, Claude().shell(f"sh {'guarded' if number % 2 else 'free'}.sh {number}"))
            tmux("send-keys", "-t", pane.id, "-l", prompt)
            if number % 2:
                press("Enter", "waiting", "wants")
            else:
                press("Enter", "working", "1 working")
            app.drain(pauses.uniform(1, 2))
            start = time.monotonic()
            tmux("send-keys", "-t", pane.id, "Escape")
            with closing(Sessions(Folders.from_environment())) as sessions:
                until(lambda: not sessions.logged_runtime(session).in_turn)
            delays["at rest"].append(time.monotonic() - start)
    for name, times in delays.items():
        print(f"A key in the pane to {name}: {median(times):.2f} s, at worst {max(times):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--panes", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=130)
    parser.add_argument("--agents", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, AgentModel() as model:
        home = Path(folder)
        programs = options.agents.absolute() if options.agents else mock_claude.install(home / "bin")
        path = f"{programs}{os.pathsep}{os.environ['PATH']}"
        os.environ.clear()
        os.environ |= {"HOME": folder, "ZSX_HOME": f"{folder}/zsx", "TMUX_TMPDIR": folder, "PATH": path}
        os.environ |= {"LANG": "C.UTF-8", "TERM": "xterm-256color"}
        (project := home / "project").mkdir()
        os.chdir(project)
        for script in ("free.sh", "guarded.sh"):
            Path(script).write_text(HELD)
        command = Claude().set_up(project, model.url) if options.agents else ["claude"]
        with private_tmux():
            try:
                sessions = []
                for number in range(options.panes):
                    sessions.append(zsx("pane", "start", "--", *command).strip())
                    zsx("run", "--session", sessions[-1], f"Say hello to pane {number}")
                idle(sessions, options.seconds)
                status(sessions[-1], sessions[0], model if options.agents else None)
            finally:
                zsx("stop", "--all")


if __name__ == "__main__":
    main()
