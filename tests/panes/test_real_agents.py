"""The real Claude Code and Codex in tmux, driven from zsx's commands. Only the model is scripted."""

import json
import os
from pathlib import Path

import psutil
import pytest

from tests.support.agent_model import AgentModel
from tests.support.multiplexers import private_tmux
from tests.support.real_agents import HELD, Claude, Codex, comes_true

FOLDER = os.environ.get("ZSX_TEST_AGENTS", "")
AGENTS = {"claude": Claude(), "codex": Codex("--no-daemon"), "codex-daemon": Codex()}

pytestmark = [
    pytest.mark.skipif(not FOLDER, reason="set ZSX_TEST_AGENTS to a folder that holds `claude` and `codex`"),
    pytest.mark.timeout(600),
]


class Trial:
    def __init__(self, rig, agent, model):
        self.rig, self.agent, self.model = rig, agent, model
        self.command = agent.set_up(rig.project, model.url)
        self.id = json.loads(rig.zsx("pane", "start", "--json", "--", *self.command)[0])["id"]

    def shown(self):
        return self.rig.json("show", self.id)

    def expect(self, condition):
        is_true = comes_true(lambda: condition(self.shown()), 60)
        shown = self.shown()
        assert is_true, (
            f"{shown}\n{self.rig.zsx('pane', 'screen', self.id)[0] if shown['pane']['open'] else ''}"
        )
        return shown

    def send(self, prompt, *replies):
        self.model.script(prompt.splitlines()[0], *replies)
        self.rig.zsx("send", self.id, prompt)

    def ends_with(self, reply):
        return self.expect(lambda it: it["status"] == "idle" and it["messages"][-1]["text"] == reply)

    def asked(self, command):
        self.expect(lambda it: it["status"] == "waiting")
        (request,) = self.rig.json("inbox")
        assert (request["kind"], request["subject"]) == ("approval", command)

    def has_started(self, name):
        return (self.rig.project / f"{name}.started").exists()


@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
def test_a_prompt_an_approval_a_denial_an_interrupt_and_a_resume(agent, rig, need, monkeypatch):
    need("tmux")
    monkeypatch.setenv("PATH", f"{Path(FOLDER).absolute()}{os.pathsep}{os.environ['PATH']}")
    project = rig.project
    for script in ("free.sh", "guarded.sh"):
        (project / script).write_text(HELD)
    rig.defer(private_tmux())
    trial = Trial(rig, agent, rig.defer(AgentModel()))

    prompts = ["Say hello\nin three lines: 日本語, `$(date)`;\nand no more"]
    trial.send(prompts[0], "Hello.")
    native_id = trial.ends_with("Hello.")["native_id"]

    prompts.append("Ask me first")
    (project / "ask").touch()
    trial.send(prompts[-1], agent.shell("sh guarded.sh ask", guarded=True), "Thank you.")
    trial.asked("sh guarded.sh ask")
    assert not trial.has_started("ask")
    rig.zsx("answer", trial.id, "allow")
    trial.ends_with("Thank you.")
    assert trial.has_started("ask")

    prompts.append("Ask in vain")
    trial.send(prompts[-1], agent.shell("sh guarded.sh no", guarded=True))
    trial.asked("sh guarded.sh no")
    rig.zsx("answer", trial.id, "deny")
    trial.expect(lambda it: it["status"] == "idle" and not it["pending_tools"])
    assert not trial.has_started("no")

    prompts.append("Run for long")
    trial.send(prompts[-1], agent.shell("sh free.sh long"))
    assert comes_true(lambda: trial.has_started("long"), 60)
    assert trial.shown()["status"] == "working"
    rig.zsx("stop", trial.id)
    (project / "long").touch()
    pane = trial.expect(lambda it: (it["status"], it["outcome"]) == ("idle", "cancelled"))["pane"]

    process = psutil.Process(pane["pid"])
    for each in (*process.children(), process):
        each.kill()
    trial.expect(lambda it: it["status"] == "ended")
    prompts.append("Are you back?")
    trial.send(prompts[-1], "I am back.")
    shown = trial.ends_with("I am back.")
    assert shown["native_id"] == native_id and shown["pane"]["pid"] != pane["pid"]
    assert [each["text"] for each in shown["messages"] if each["role"] == "user"] == prompts

    (listed,) = rig.json("ls")
    assert (listed["id"], listed["kind"], listed["agent"]) == (trial.id, "pane", agent.name)
    (spent,) = rig.json("usage", "--by", "session")["rows"]
    assert spent["output"] == listed["usage"]["main"]["output"] > 0
