"""Other agents in the app, over the Agent Client Protocol."""

import os
from functools import partial
from pathlib import Path

import pytest

from tests.reviews.helpers import REVIEW, TWO
from tests.support.acp_agent import ScriptedAgent, edit, say, shell, wait_for
from tests.support.claude_session import ClaudeSession
from tests.support.rig import protocol, rig  # noqa: F401
from tests.ui.driver import NARROW, running
from tests.ui.terminal import Terminal


@pytest.fixture
def start(rig, monkeypatch):  # noqa: F811
    monkeypatch.setenv("PATH", os.defpath)  # whatever agents the machine has, none is found
    return partial(running, rig.folders, rig.project)


@pytest.fixture
def agent(rig):  # noqa: F811
    return ScriptedAgent(rig, settings={"label": "Fake"})


async def test_a_newcomer_with_no_model_is_led_to_the_agent_that_is_installed(start, agent, folders):
    config = folders.config_file
    config.write_text(config.read_text().replace('model = "local/scripted"', "", 1))
    agent.script("hi", wait_for("go"), shell("make", asks=True), say("Built."))
    async with start(size=NARROW) as ui:
        await ui.see("Found Fake", "enter to choose an agent")
        await ui.press("enter", "down")
        await ui.see("not installed", "npm install -g @agentclientprotocol/claude-agent-acp")
        await ui.press("up", "enter")
        await ui.see("What should Fake do?")
        assert 'agent = "fake"' in config.read_text()
        await ui.send("hi")
        await ui.see("fake is working", "Fake · Small · Careful")
        Path(ui.desk.session.cwd, "go").touch()
        await ui.see("wants: make")
        await ui.press("ctrl+t", "s")
        await ui.see("Fake wants to run", "keeps its own rules")
        assert "and save" not in ui.text
        await ui.press("y")
        await ui.see("Built.")


async def test_a_long_stderr_leaves_the_cause_of_a_failure_in_view(start, agent):
    agent.script("hi", {"stderr": f"{'chatter ' * 20}\n" * 9 + "last words"}, {"exit": 9})
    async with start(size=NARROW) as ui:
        await ui.send("/agent fake")
        await ui.send("hi")
        await ui.see("exited with status 9", "more lines", "last words")


async def test_the_agents_own_modes_models_and_commands_are_used(start, agent, folders):
    async with start() as ui:
        await ui.send("/agent fakr")
        await ui.see('no agent called "fakr"')
        await ui.press("ctrl+u")
        await ui.send("/agent fake")
        await ui.send("hi")
        await ui.see("Noted.", "Careful")
        assert "agent =" not in folders.config_file.read_text()
        await ui.press(*["shift+tab"] * 3)  # round, past the one that asks for nothing
        await ui.send("/mode edit")
        await ui.until(lambda: agent.heard("session/set_mode")[-1]["modeId"] == "edits")
        assert "wild" not in [each["modeId"] for each in agent.heard("session/set_mode")]
        await ui.press("ctrl+l", "down", "enter")
        await ui.see("Fake · Large · Edits")
        await ui.press(*"/rev")
        await ui.see("/review [PROVIDER/MODEL]", "//review what")
        await ui.press("ctrl+u")
        await ui.send("//review all")
        await ui.until(lambda: agent.prompts() == ["hi", "/review all"])
        for line, why in (
            ("/rewind", "keeps the conversation"),
            ("!ls", "no !command"),
            ("/nope", "no command"),
        ):
            await ui.send(line)
            await ui.see(why)
            await ui.press("ctrl+u")
        await ui.press("ctrl+n")
        await ui.send("/mode plan")
        await ui.send("/model large")
        await ui.send("again")
        await ui.see("Noted.", "Fake · Large · Plan")
        await ui.send("/agent zsx")
        await ui.see("Type a task", "local/scripted · ask mode")


async def test_findings_go_to_the_agent_as_a_prompt(start, agent, rig):  # noqa: F811
    (rig.project / "a.py").write_text("start = 1\nstray = 2\n")
    agent.script("count", edit(rig.project / "a.py", "", "start = 1\nstray = 2\n"))
    rig.script(TWO, when=REVIEW)
    rig.configure(agent="fake")
    async with start() as ui:
        await ui.send("count")
        await ui.idle()
        await ui.send("/review")
        await ui.see("2 findings", "ctrl+s send")
        await ui.press("ctrl+s")
        await ui.lose("ctrl+s send")
        await ui.until(lambda: "Off by one." in agent.prompts()[-1])


@pytest.mark.parametrize("key", ["ctrl+backslash", "enter"])
async def test_one_key_continues_a_watched_session_that_has_ended(start, rig, key):  # noqa: F811
    agent = ScriptedAgent(rig, "claude")
    claude = ClaudeSession(rig.project).turn("Migrate", "Migrated.")
    async with start(watching=True) as ui:
        with claude.running("idle") as process:
            await ui.click("Migrate")
            await ui.see("Reply in Claude Code")
            await ui.send("and then")
            await ui.see("still has this session open")
            process.kill()
            await ui.until(lambda: not ui.desk.session.agent_open)
        await ui.press(key)
        await ui.until(lambda: ui.desk.session.kind == "acp")
        if key != "enter":
            assert ui.draft == "and then" and not agent.prompts()
            await ui.press("enter")
        await ui.see("Migrated.", "Noted.")
        assert agent.heard("session/load")[0]["sessionId"] == claude.id and agent.prompts() == ["and then"]
        assert len(ui.desk.roster.current) == 1 and not ui.draft


def test_the_command_line_names_the_agent(agent, project):
    with Terminal(project, "--agent", "fake") as terminal:
        terminal.see("What should Fake do?")
    with Terminal(project, "--agent", "fakr") as terminal:
        assert terminal.exit_status() == 2 and 'no agent called "fakr"' in terminal.text
