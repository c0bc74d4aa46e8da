"""Measures what idle panes cost, and how soon a pane's status is on the app's screen. Linux only.

    python -m bench panes [--panes N ...] [--seconds N] [--agents FOLDER] [--runs N]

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
from functools import partial
from pathlib import Path
from statistics import median

import psutil

from bench.figures import Figures, compare
from bench.scratch import ZSX
from bench.terminal import App
from tests.support import mock_claude
from tests.support.agent_model import AgentModel
from tests.support.multiplexers import private_tmux, tmux
from tests.support.real_agents import HELD, Claude
from tests.support.rig import until
from zsx.config.folders import Folders
from zsx.sessions.host import Sessions

_IDLERS = ("their worker and its commands", "tmux", "the app")


def zsx(*arguments: str) -> str:
    return subprocess.check_output([ZSX, *arguments], env=os.environ, text=True, stderr=subprocess.DEVNULL)


def idle(sessions: list[str], seconds: float) -> Figures:
    keeper = psutil.Process(json.loads(zsx("show", sessions[0], "--json"))["worker_pid"])
    server = psutil.Process(int(tmux("display-message", "-p", "#{pid}")))
    with App([ZSX, "open", sessions[0]], dict(os.environ)) as app:
        app.drain(10)

        def used() -> list[float]:
            return [sum(keeper.cpu_times()[:4]), sum(server.cpu_times()[:2]), app.cpu_seconds()]

        before = used()
        app.drain(seconds)
        shares = [(after - earlier) / seconds for after, earlier in zip(used(), before, strict=True)]
    figures = {f"idle CPU of {name}, %": 100 * share for name, share in zip(_IDLERS, shares, strict=True)}
    return figures | {"their worker, PSS MB": keeper.memory_full_info().pss / 1e6}


def status(session: str, shown: str, model: AgentModel | None) -> Figures:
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
    return {
        f"a key in the pane to {name}, {how} s": figure(times)
        for name, times in delays.items()
        for how, figure in (("median", median), ("at worst", max))
    }


def trial(count: int, seconds: float, agents: Path | None, search_path: str) -> Figures:
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, AgentModel() as model:
        home = Path(folder)
        programs = agents or mock_claude.install(home / "bin")
        path = f"{programs}{os.pathsep}{search_path}"
        os.environ.clear()
        os.environ |= {"HOME": folder, "ZSX_HOME": f"{folder}/zsx", "TMUX_TMPDIR": folder, "PATH": path}
        os.environ |= {"LANG": "C.UTF-8", "TERM": "xterm-256color"}
        (project := home / "project").mkdir()
        os.chdir(project)
        for script in ("free.sh", "guarded.sh"):
            Path(script).write_text(HELD)
        command = Claude().set_up(project, model.url) if agents else ["claude"]
        with private_tmux():
            try:
                sessions = []
                for number in range(count):
                    sessions.append(zsx("pane", "start", "--", *command).strip())
                    zsx("run", "--session", sessions[-1], f"Say hello to pane {number}")
                return idle(sessions, seconds) | status(sessions[-1], sessions[0], model if agents else None)
            finally:
                zsx("stop", "--all")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--panes", type=int, nargs="+", default=[20])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--agents", type=lambda name: Path(name).absolute())
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    rest = options.seconds, options.agents, os.environ["PATH"]
    compare("In tmux", {f"{n} panes": partial(trial, n, *rest) for n in options.panes}, options.runs)


if __name__ == "__main__":
    main()
