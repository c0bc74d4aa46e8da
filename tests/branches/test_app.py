"""Time travel, forks and the tree in the app, by key."""

import threading
from contextlib import closing

import pytest

from tests.branches.logs import begin, prompts, rewind, talk
from tests.support.claude_session import ClaudeSession
from tests.support.model_steps import Call, Say
from tests.ui.driver import NARROW, write_config
from zsx.core import events as ev
from zsx.core.commands import Answer
from zsx.sessions.branches.forking import fork
from zsx.sessions.host import Sessions


@pytest.fixture
def sessions(folders, server):
    with closing(Sessions(folders)) as sessions:
        yield sessions


async def test_the_past_shows_what_then_stood_and_takes_no_orders(start, server):
    hold = threading.Event()
    server.script(Say(Call("bash", command="touch x")), "First done.", Say("Streaming now", hold=hold))
    async with start() as ui:
        await ui.send("One")
        await ui.see("wants: touch x")
        ui.desk.sessions.send(ui.desk.session.id, Answer(ui.desk.session.requests[0].request.id, "allow"))
        await ui.see("First done.")
        await ui.idle()
        await ui.send("Two")
        await ui.see("Streaming now")
        await ui.press(*"draft", "f9", "g", "right")
        await ui.see("THE PAST", "prompt 1 of 2", "! bash touch x", "waiting 0s", "1 working")
        assert "First done." not in ui.text and "Streaming now" not in ui.text
        await ui.press("x", "enter", "shift+tab")
        await ui.see("this is the past")
        await ui.press("f2")
        await ui.see("as it stood at", "deferred · 0s")
        await ui.press("enter", "x", "escape")
        hold.set()
        await ui.lose("1 working")
        assert "waiting 0s" in ui.text
        await ui.press("G")
        await ui.see("prompt 2 of 2", "Streaming now")
        await ui.press("ctrl+c")
        await ui.lose("THE PAST")
        state = ui.desk.session
        assert (ui.draft, ui.desk.zone, state.mode, state.outcome) == ("draft", "composer", "ask", "success")


async def test_a_jobs_later_output_is_not_shown_in_the_past(start, sessions, project):
    (output := project / "job.log").write_text("written later\n")
    session = begin(sessions, project)
    sessions.log.append(session, [ev.JobStarted("j1", "serve", 1, str(output))])
    talk(sessions, session, "a")
    sessions.log.append(session, [ev.JobEnded("j1", 0), ev.SystemNote("job", "It ended.")])
    async with start(session=session) as ui:
        await ui.press("f9", "left", "f2")
        await ui.see("It was still running")
        assert "written later" not in ui.text and "kill" not in ui.text


async def test_a_fork_at_a_prompt_offers_it_anew(start, sessions, project, server, folders):
    write_config(folders, server, 'models."local/roomy".context_window = 100000')
    parent = begin(sessions, project, "alpha")
    sessions.log.append(parent, [ev.ModelChanged("local/roomy")])
    talk(sessions, parent, "beta")
    server.script("Other answer.")
    async with start(session=parent) as ui:
        await ui.see("Answer to beta.")
        await ui.press("tab", "k", "f")
        await ui.see("Fork 1: alpha", "forked from alpha")
        assert ui.draft == "beta" and "Answer to beta." not in ui.text
        await ui.send(" again")
        await ui.see("Other answer.")
        assert list(prompts(sessions, ui.desk.session.id)) == ["alpha", "beta again"]
        await ui.press("f9", "up", "up", "right", "f")
        await ui.see("Fork 2: alpha", "Answer to alpha.")
        assert (ui.draft, list(prompts(sessions, ui.desk.session.id))) == ("", ["alpha"])
        await ui.press("escape", "1", "f")
        await ui.see("Fork 3: alpha", "Answer to beta.")


async def test_travel_starts_at_the_cursor_skips_what_was_rewound_and_leads_to_rewind(
    start, sessions, project
):
    session = begin(sessions, project, "alpha", "lost")
    rewind(sessions, session, "lost")
    talk(sessions, session, "beta", "gamma")
    async with start(session=session, size=NARROW) as ui:
        await ui.see("Answer to gamma.")
        await ui.press("ctrl+f", *"lost")
        await ui.see("no match")
        await ui.press("escape", "tab", "k", "k", "k", "t")
        await ui.see("prompt 2 of 3")
        assert "› beta" in ui.text and "Answer to beta." not in ui.text
        await ui.press("left")
        await ui.see("prompt 1 of 3")
        assert "lost" not in ui.text
        await ui.press("down", "r")
        await ui.see("Rewind")
        assert ui.app.travel is None


async def test_a_watched_session_and_its_subagent_can_be_travelled_and_forked(start, project):
    claude = ClaudeSession(project).prompt("Audit").call("c1", "Agent", description="Find", prompt="Look")
    claude.subagent("a1").prompt("Look for TODOs").call("s1", command="grep TODO").result("s1").reply("Two.")
    claude.result("c1", agentId="a1").reply("There are two.")
    async with start(watching=True) as ui:
        await ui.see("Audit")
        await ui.press("f4")
        await ui.see("There are two.", "to go on in Claude Code")
        await ui.press("f9")
        await ui.see("THE PAST at")
        await ui.click("✓ Find")
        await ui.see("subagent Find", "THE PAST at")
        await ui.press("g", "right")
        await ui.see("Bash grep TODO", "PENDING TOOLS            1")
        await ui.press("f")
        await ui.see("is a subagent")
        await ui.press("escape", "escape")
        await ui.see("There are two.")
        await ui.send("/fork")
        await ui.see("Fork 1: Audit", "local/mock · ask mode")


async def test_the_tree_opens_and_compares_branches(start, sessions, project):
    root = begin(sessions, project, "alpha")
    left = talk(sessions, fork(sessions, root), *(f"left {number}" for number in range(40)))
    talk(sessions, fork(sessions, root), "right")
    async with start(session=root, size=NARROW) as ui:
        await ui.send("/branches")
        await ui.see("after prompt 1 › left 0", "after prompt 1 › right")
        await ui.press("j", "m", "j", "m", "d")
        await ui.see("A Fork 1: alpha", "B Fork 2: alpha", "Answer to left 0.", "Answer to right.")
        await ui.press("G")
        await ui.see("Answer to left 39.")
        await ui.press("p", "p", "p", "pageup", "g", "n", "n")
        await ui.see("turn 3 of 40")
        await ui.press("escape", "k", "enter")
        await ui.see("Answer to left 39.", "ask mode")
        assert ui.desk.session.id == left
        await ui.send("/diff nothing")
        await ui.see("No session has an id")
        await ui.press("ctrl+u")
        await ui.send("/diff")
        await ui.see("A alpha", "40 prompts")
