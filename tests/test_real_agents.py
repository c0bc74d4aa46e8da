"""The real Claude Code and Codex, watched from the app. Only the model is scripted.

What the app showed at each stage is kept in the test's temporary folder, under screens/.
"""

import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.agent_model import AgentModel
from tests.support.real_agents import HELD, Claude, Codex, Window, comes_true, tmux_server
from tests.support.rig import ZSX
from zsx.sources.signals import read_signals

FOLDER = os.environ.get("ZSX_TEST_AGENTS", "")
SET_UPS = {  # the agent, and whether it has the hooks
    "claude": (Claude(), False),
    "claude-hooks": (Claude(), True),
    "codex-hooks": (Codex("--no-daemon"), True),
    "codex-daemon": (Codex(), True),
}
GLYPHS = {"working": "●", "waiting": "!", "idle": "○", "failed": "✗"}

pytestmark = [
    pytest.mark.skipif(not FOLDER, reason="set ZSX_TEST_AGENTS to a folder that holds `claude` and `codex`"),
    pytest.mark.timeout(900),
]


def zsx(*arguments):
    return json.loads(subprocess.run([*ZSX, *arguments, "--json"], check=True, capture_output=True).stdout)


class Trial:
    def __init__(self, agent, has_hooks, project, folders, stack):
        self.agent, self.has_hooks, self.project, self._signals = agent, has_hooks, project, folders.signals
        self.untrue = []
        self._screens = project.parent / "screens"
        self._screens.mkdir()
        self._tmux = stack.enter_context(tmux_server())
        self.model = stack.enter_context(AgentModel())
        self.command = agent.set_up(project, self.model.url)
        if has_hooks:
            zsx("hooks", "install", agent.name, "--yes")
        self.app = self.open("zsx", *ZSX)
        self.terminal = self.open("agent", *self.command)

    def open(self, name, *command):
        return Window(self._tmux, name, self.project, *command)

    def asked(self):
        """Claude Code runs its hook only once the question has gone unanswered for some seconds."""
        self.terminal.see(self.agent.asks)
        if self.has_hooks:
            assert comes_true(self._is_signalled, 60), "the hook did not run"

    def _is_signalled(self):
        return any(signal.waiting for signal in read_signals(str(self._signals)).values())

    def prompt(self, text, *replies):
        self.model.script(text, *replies)
        self.terminal.submit(text)

    def started(self, name):
        assert comes_true((self.project / f"{name}.started").exists, 60), self.terminal.screen()

    def release(self, name):
        (self.project / name).touch()

    def expect(self, stage, status, *shown, **open_counts):
        """A fault does not end the trial, so that one run names them all."""
        wanted = {"status": status, "jobs": 0, "subagents": 0} | open_counts

        def is_shown():
            screen = self.app.screen()
            return screen.splitlines()[-1].startswith(f" {GLYPHS[status]} ") and all(
                text in screen for text in shown
            )

        if not comes_true(is_shown, 10):
            self.untrue.append(f"{stage}: the app does not show {status} and {shown}\n{self.app.screen()}")
        if not comes_true(lambda: self._listed() == wanted, 10):
            self.untrue.append(f"{stage}: `zsx show` has {self._listed()}, not {wanted}")
        number = len(list(self._screens.iterdir()))
        (self._screens / f"{number:02} {stage}.ansi").write_text(self.app.screen("-e", "-N"))

    def _listed(self):
        (listed,) = zsx("ls")
        session = zsx("show", listed["id"])
        return {
            "status": session["status"],
            "jobs": sum(job["running"] for job in session["jobs"]),
            "subagents": sum(subagent["status"] == "running" for subagent in session["subagents"]),
        }


@pytest.fixture(params=SET_UPS.values(), ids=SET_UPS)
def trial(request, project, folders, need, monkeypatch):
    agent, has_hooks = request.param
    need("tmux")
    monkeypatch.setenv("PATH", f"{Path(FOLDER).absolute()}{os.pathsep}{os.environ['PATH']}")
    for script in ("free.sh", "guarded.sh"):
        (project / script).write_text(HELD)
    with ExitStack() as stack:
        trial = Trial(agent, has_hooks, project, folders, stack)
        agent.get_ready(trial.terminal)
        trial.app.see("new session")
        if has_hooks:
            assert {each["agent"]: each["state"] for each in zsx("hooks")}[agent.name] == "installed"
        yield trial


def test_the_status_is_true_at_every_stage(trial):
    for stage in STAGES:
        stage(trial)
    if trial.untrue:
        pytest.fail("\n".join(trial.untrue), pytrace=False)


def a_tool_call(trial):
    trial.prompt("Run the tool", trial.agent.shell("sh free.sh tool"), "The tool has run.")
    trial.started("tool")
    trial.app.see("1 working")
    trial.app.press("F4")
    trial.expect("tool runs", "working", "Run the tool", "sh free.sh tool")
    trial.release("tool")
    trial.expect("tool is done", "idle", "The tool has run.")


def an_approval(trial):
    trial.prompt("Ask me first", trial.agent.shell("sh guarded.sh ask", guarded=True), "Thank you.")
    trial.asked()
    trial.expect("approval is asked", "waiting", "1 needs you", "wants: sh guarded.sh ask")
    trial.terminal.press("Enter")
    trial.started("ask")
    trial.expect("approval is given", "working", "1 working")
    trial.release("ask")
    trial.expect("approved tool is done", "idle", "Thank you.")


def a_refusal(trial):
    trial.prompt("Ask in vain", trial.agent.shell("sh guarded.sh no", guarded=True))
    trial.asked()
    trial.expect("approval is asked again", "waiting", "wants: sh guarded.sh no")
    trial.terminal.press("Escape")
    trial.expect("approval is refused", "idle")


def a_subagent(trial):
    steps = trial.agent.shell("sh free.sh look"), trial.agent.shell("sh guarded.sh dig", guarded=True)
    trial.model.script("Look around", *steps, "All is well.")
    trial.prompt("Send a scout", *trial.agent.delegate("scout", "Look around"), "The scout was sent.")
    trial.started("look")
    trial.expect("subagent runs", "working", "scout", subagents=1)
    trial.release("look")
    trial.asked()
    trial.expect("subagent asks", "waiting", "wants: sh guarded.sh dig", subagents=1)
    trial.terminal.press("Enter")
    trial.started("dig")
    trial.expect("subagent is approved", "working", subagents=1)
    trial.release("dig")
    trial.expect("subagent is done", "idle", "The scout was sent.")


def a_refused_subagent(trial):
    trial.model.script("Dig deeper", trial.agent.shell("sh guarded.sh deep", guarded=True), "I may not.")
    trial.prompt("Send a digger", *trial.agent.delegate("digger", "Dig deeper"), "The digger was sent.")
    trial.asked()
    trial.expect("second subagent asks", "waiting", "wants: sh guarded.sh deep", subagents=1)
    trial.terminal.press("Escape")
    if trial.agent.waits_for_subagents:
        trial.expect("subagent is refused", "working")
        trial.terminal.press("Escape")
    trial.expect("refused subagent is over", "idle")


def a_background_shell(trial):
    trial.prompt("Start a job", trial.agent.shell("sh free.sh job", background=True), "The job runs.")
    trial.started("job")
    trial.expect("job runs", "idle", "The job runs.", "jobs 1", jobs=1)
    trial.release("job")
    trial.expect("job is done", "idle", "jobs 0")


def an_interruption(trial):
    trial.prompt("Run for long", trial.agent.shell("sh free.sh long"))
    trial.started("long")
    trial.expect("long tool runs", "working")
    trial.terminal.press("Escape")
    trial.release("long")
    trial.expect("tool is interrupted", "idle", "tools 0")


def a_kill(trial):
    trial.prompt("Run until killed", trial.agent.shell("sh free.sh last"))
    trial.started("last")
    trial.expect("last tool runs", "working")
    trial.terminal.kill(trial.agent.name)
    trial.expect("agent is killed", "failed", "tools 0")


def a_kill_while_waiting(trial):
    trial.terminal = trial.open("resumed", *trial.command, *trial.agent.resume)
    trial.terminal.see("Run until killed")
    trial.expect("session is resumed", "failed", "tools 0", "sh free.sh last")
    trial.prompt("Ask until killed", trial.agent.shell("sh guarded.sh end", guarded=True))
    trial.asked()
    trial.expect("resumed session asks", "waiting", "wants: sh guarded.sh end")
    trial.terminal.kill(trial.agent.name)
    trial.expect("asking agent is killed", "failed", "tools 0")


STAGES = (
    a_tool_call,
    an_approval,
    a_refusal,
    a_subagent,
    a_refused_subagent,
    a_background_shell,
    an_interruption,
    a_kill,
    a_kill_while_waiting,
)
