import os
import signal
import time

import pytest

from tests.acp.helpers import finished, said, start, turn
from tests.support.acp_agent import ScriptedAgent, say, wait_for
from tests.support.claude_session import ClaudeSession
from tests.support.repositories import commit
from tests.support.rig import is_gone, until
from zsx.agent.configuration import layers_at
from zsx.config.settings import parse_settings
from zsx.config.toml_files import ConfigError
from zsx.core.commands import Prompt
from zsx.core.errors import UsageError
from zsx.sessions.agents import continue_session, known_agents
from zsx.sessions.workers.locks import holder
from zsx.sessions.worktrees.making import create_in_worktree


def test_agents_lists_what_is_installed_and_how_to_get_the_rest(rig):
    ScriptedAgent(rig, settings={"label": "The fake"})
    rig.configure(agent="fake", agents={"codex": {"command": "no-such-program"}})
    agents = {each["name"]: each for each in rig.json("agents")}
    assert list(agents) == ["zsx", "claude", "codex", "gemini", "opencode", "fake"]
    assert [agents["fake"][key] for key in ("label", "installed", "default")] == [
        "The fake",
        True,
        True,
    ]
    assert not agents["codex"]["installed"] and agents["codex"]["how_to_get"].startswith("npm install")


def test_a_foreground_run_uses_the_default_agent_and_leaves_nothing_running(rig):
    agent = ScriptedAgent(rig)
    rig.configure(agent="fake")
    assert rig.zsx("run", "hi")[0] == "Noted.\n"
    assert is_gone(agent.process["pid"]) and agent.heard("session/set_model") == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(("--agent", "fak"), '"fake"'), (("--agent", "fake", "--max-cost", "1"), "--max-cost cannot hold")],
)
def test_a_run_that_cannot_be_honoured_makes_no_session(rig, arguments, words):
    ScriptedAgent(rig)
    assert words in rig.zsx("run", *arguments, "hi", status=2)[1]
    assert rig.sessions.log.streams() == []


def test_a_killed_worker_takes_its_agent_along_and_loses_nothing(rig):
    agent = ScriptedAgent(rig, loads="resume")
    agent.script("go", say("Half of"), wait_for("never"))
    rig.session = rig.json("run", "--agent", "fake", "--detach", "go")["id"]
    until(lambda: rig.sessions.log.partial_reply(rig.session))
    os.kill(holder(rig.folders, rig.session), signal.SIGKILL)
    until(lambda: is_gone(agent.process["pid"]))
    until(lambda: rig.sessions.runtime(rig.session).outcome == "interrupted")
    turn(rig, "again")
    assert (said(rig), agent.prompts()) == (["go", "Half of", "again", "Noted."], ["go", "again"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('agent = "cluade"', '"claude"'),
        ("[agents.mine]", "agents.mine needs a command"),
        ('agents.zsx.command = "x"', "agents.zsx: a name"),
        ('agents.mine.command = "./x"', "starts with / or ~"),
        ('agents.claude.env = { "a b" = "x" }', "not a valid name"),
    ],
)
def test_a_wrong_table_is_refused(tmp_path, text, words):
    with pytest.raises(ConfigError) as error:
        parse_settings(text, tmp_path)
    assert words in str(error.value)


def test_a_repositorys_agents_wait_for_trust(rig):
    (rig.project / ".zsx").mkdir()
    text = 'agent = "own"\nagents.own.command = "sh"\nagents.claude.modes.ask = "bypassPermissions"'
    (rig.project / ".zsx" / "config.toml").write_text(text)
    layers = layers_at(rig.folders, rig.project)
    assert (layers.settings.agent, layers.settings.agents, len(layers.waiting)) == ("zsx", {}, 3)
    assert "own" not in [each.name for each in known_agents(layers.settings)]


def test_variables_are_filled_in_and_a_change_of_settings_starts_it_afresh(rig, monkeypatch):
    monkeypatch.setenv("LOGIN", "made-up")
    agent = ScriptedAgent(rig, loads="resume")
    start(rig)
    turn(rig, "one")
    rig.configure(agents={"fake": agent.table | {"env": {"OTHER": "${LOGIN}!"}}})
    turn(rig, "two")
    assert [agent.process["env"][name] for name in ("LOGIN", "OTHER")] == ["made-up", "made-up!"]


def test_a_worktree_is_set_up_first_and_the_agent_hears_of_a_failure(rig):
    agent = ScriptedAgent(rig)
    commit(rig.project, {"a.py": ""})
    rig.configure(worktrees={"setup": "echo no compiler; exit 4"})
    rig.session = create_in_worktree(rig.sessions, rig.project, "", "ask", "Mend it", agent="fake")
    assert "failed with status 4" in turn(rig, "Mend it").outcome_detail
    state = turn(rig, "Go on")
    (prompt,) = agent.prompts()
    assert prompt.startswith("Mend it\n\nGo on\n\n[Note from zsx: ") and prompt.endswith("no compiler]")
    assert agent.heard("session/new")[0]["cwd"] == state.worktree.path == agent.process["env"]["ZSX_WORKTREE"]


def watched(rig, transcript):
    return rig.sessions.runtime(rig.sessions.find(transcript.id))


def test_a_watched_session_goes_on_with_its_history_and_takes_in_later_turns(rig):
    agent = ScriptedAgent(rig, "claude", loads="resume")
    transcript = ClaudeSession(rig.project, at=time.time() - 60).turn("Name it", "Walrus.")
    assert "empty" in rig.zsx("continue", transcript.id, "-", input="\n", status=2)[1]
    assert not rig.sessions.own_runtimes()
    out, _ = rig.zsx("continue", transcript.id[:8], "Again")
    (row,) = rig.json("ls")
    rig.session = row["id"]
    assert (out, row["kind"], row["title"], agent.prompts()) == ("Noted.\n", "acp", "Name it", ["Again"])
    assert agent.heard("session/prompt")[0]["sessionId"] == transcript.id
    assert continue_session(rig.sessions, watched(rig, transcript)) == rig.session

    turn(rig, "Third")
    pid, transcript.at = agent.process["pid"], None
    transcript.turn("Said elsewhere", "Heard.")
    rig.send(Prompt("Fourth"))
    finished(rig, 5)
    expected = [
        "Name it",
        "Walrus.",
        "Again",
        "Noted.",
        "Third",
        "Noted.",
        "Said elsewhere",
        "Heard.",
        "Fourth",
    ]
    assert said(rig)[:-1] == expected
    assert (is_gone(pid), agent.prompts()) == (True, ["Again", "Third", "Fourth"])


def test_a_session_that_is_still_open_or_has_no_agent_here_is_not_continued(rig):
    rig.configure(agents={"claude": {"command": "no-such-program"}})
    transcript = ClaudeSession(rig.project).turn("Name it")
    with transcript.running("idle"), pytest.raises(UsageError, match="still has this session open"):
        continue_session(rig.sessions, watched(rig, transcript))
    assert "npm install" in rig.zsx("continue", transcript.id, status=2)[1]
    assert rig.sessions.own_runtimes() == []
