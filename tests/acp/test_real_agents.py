"""Real agents, driven over ACP by zsx's own commands. Only the model is scripted.

`-k gemini` runs one of them.
"""

import os
import shutil

import pytest

from tests.support.acp_real import AGENTS, CountingModel
from tests.support.real_agents import comes_true
from zsx.core import events as ev

FOLDERS = os.environ.get("ZSX_TEST_AGENTS", "")
pytestmark = [
    pytest.mark.skipif(
        not FOLDERS, reason="set ZSX_TEST_AGENTS to the folders that hold the agents and node"
    ),
    pytest.mark.timeout(600),
    pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS.keys()),
]


@pytest.fixture
def model(agent, rig, monkeypatch):
    monkeypatch.setenv("PATH", f"{FOLDERS}{os.pathsep}{os.environ['PATH']}")
    assert shutil.which(agent.program), f"{agent.program} is not in ZSX_TEST_AGENTS"
    model = rig.defer(CountingModel())
    for name, value in agent.environment(rig.project, model.url).items():
        monkeypatch.setenv(name, value)
    yield model
    rig.zsx("stop", "--all")


def options(agent):
    return ("--agent", agent.name, *(("--model", agent.model) if agent.model else ()))


def state(rig):
    return rig.sessions.runtime(rig.session)


def asked(rig):
    assert comes_true(lambda: state(rig).status != "working", 120)
    (request,) = (each.request for each in state(rig).requests or pytest.fail(str(state(rig).messages)))
    assert request.id in rig.zsx("inbox", "--json")[0]
    return request


def reply(rig):
    return rig.zsx("wait", rig.session)[0].strip()


def prompts(rig):
    return [message.text for message in rig.events(ev.UserMessage)]


def test_a_prompt_an_approval_a_denial_an_interrupt_and_a_resume(agent, model, rig):
    model.script("Make the first file", agent.shell("touch first", guarded=True), "It is made.")
    rig.session = rig.json("run", *options(agent), "--detach", "Make the first file")["id"]
    request = asked(rig)
    assert "touch first" in request.subject and not (rig.project / "first").exists()
    rig.zsx("answer", request.id, "allow")
    assert reply(rig) == "It is made." and (rig.project / "first").exists()

    model.script("Write a note", agent.write(rig.project / "note.txt", "hello\n"), "It is written.")
    rig.zsx("send", rig.session, "Write a note")
    request = asked(rig)
    assert "+hello" in request.diff
    rig.zsx("answer", request.id, "allow")
    assert reply(rig) == "It is written." and list(state(rig).modified_files) == ["note.txt"]

    (row,) = rig.json("ls")
    spent = state(rig).usage.total
    assert row["id"] == rig.session
    assert (spent.prompt, spent.output, spent.calls) == (
        sum(each.prompt for each in model.served),
        sum(each.output for each in model.served),
        len(model.served),
    )

    model.script("Make the second file", agent.shell("touch second", guarded=True))
    model.script("Leave it alone", "I will leave it.")
    rig.zsx("send", rig.session, "Make the second file")
    rig.zsx("answer", asked(rig).id, "Leave it alone")
    assert reply(rig).endswith("I will leave it.") and not (rig.project / "second").exists()

    model.script("Think for ever", model.HOLD)
    rig.zsx("send", rig.session, "Think for ever")
    assert model.is_holding.wait(60)
    rig.zsx("stop", rig.session)
    assert state(rig).outcome == "cancelled"

    conversation, replies = state(rig).native_id, rig.events(ev.AssistantMessage)
    rig.zsx("stop", rig.session, "--jobs")
    model.script("What was that?", "Two files.")
    assert rig.zsx("run", "--session", rig.session, "What was that?")[0] == "Two files.\n"
    assert "Make the first file" in model.heard and "It is written." in model.heard
    assert (state(rig).native_id, state(rig).warnings) == (conversation, [])
    assert rig.events(ev.AssistantMessage)[:-1] == replies and len(prompts(rig)) == 6
    assert len(rig.json("ls")) == 1


def test_a_watched_session_goes_on_in_its_own_agent(agent, model, rig, monkeypatch, tmp_path):
    model.script("Remember the walrus", agent.shell("touch walrus"), "I will.")
    with monkeypatch.context() as elsewhere:  # so that this zsx knows it by its transcript alone
        elsewhere.setenv("ZSX_HOME", str(tmp_path / "home" / "other"))
        rig.zsx("run", *options(agent), "--mode", "auto", "Remember the walrus")
    assert (rig.project / "walrus").exists()  # with nobody there to ask
    (watched,) = rig.json("ls")
    assert watched["kind"] == "watched"

    model.script("Which animal?", "The walrus.")
    assert rig.zsx("continue", watched["id"], "Which animal?", *options(agent)[2:])[0] == "The walrus.\n"
    assert "Remember the walrus" in model.heard
    (row,) = rig.json("ls")
    rig.session = row["id"]
    assert (row["kind"], prompts(rig)) == ("acp", ["Remember the walrus", "Which animal?"])
    assert state(rig).usage.total.output == sum(each.output for each in model.served)
