"""`zsx fork`, and what forks mean to the other commands."""

import json
import shutil
import threading
from pathlib import Path

import pytest

from tests.branches.logs import before, begin, prompts, rewind, talk
from tests.support.claude_session import ClaudeSession
from tests.support.model_steps import Call, Say
from tests.support.repositories import commit
from zsx.core import events as ev
from zsx.core.errors import UsageError
from zsx.core.values import Request
from zsx.sessions.branches.forking import fork
from zsx.sessions.branches.timeline import fork_point


def found(rig, text):
    return [hit["session"] for hit in rig.json("search", text)]


def spent(rig):
    return sum(row.spend.total for row in rig.sessions.spending())


def test_a_fork_goes_on_from_its_position_and_counts_only_its_own(rig):
    rig.turn("First", Say(Call("bash", command="echo hi")), "One.")
    parent = rig.turn("Latter", "Two.")
    total = spent(rig)
    made = rig.json("fork", parent.id[:8], "--at", str(before(rig.sessions, parent.id, "Latter")))
    assert (made["title"], made["parent"], made["prompts"]) == ("Fork 1: First", parent.id, 0)
    assert made["usage"]["by_model"] == {} and spent(rig) == total
    rig.session = made["id"]
    child = rig.turn("Other", "Three.")
    sent = json.dumps(rig.requests[-1].body)
    assert "One." in sent and "Other" in sent and "Latter" not in sent and "Forked from" not in sent
    assert (child.prompts, child.tool_calls, child.usage.total.calls) == (1, 0, 1)
    assert spent(rig) == total + child.usage.total.total
    assert rig.json("show", child.id)["commands"] == []
    assert rig.sessions.runtime(parent.id).usage == parent.usage
    assert rig.json("fork", child.id, "--model", "local/other")["title"] == "Fork 2: First"


def test_a_running_session_is_forked_with_nothing_left_open(rig):
    hold = threading.Event()
    rig.script(Say("Writing", hold=hold))
    parent = rig.start("Go")
    rig.streamed("Writing")
    rig.session = fork(rig.sessions, parent)
    assert rig.turn("Instead", "Fine.").outcome == "success"
    assert rig.sessions.runtime(parent).in_turn
    hold.set()


def test_a_fork_at_a_message_takes_its_results_and_leaves_a_prompt_out(rig):
    calls = Call("bash", command="echo a"), Call("bash", command="echo b")
    state = rig.turn("First", Say("Both.", *calls), "Done.")
    prompt, asking, one, two, done = (record.seq for record in state.messages)
    assert fork_point(rig.sessions, state.id, prompt) == (prompt - 1, "First")
    assert {fork_point(rig.sessions, state.id, seq).at for seq in (asking, one, two)} == {two}
    assert rig.sessions.runtime(state.id, fork_point(rig.sessions, state.id, done).at).outcome == "success"


@pytest.mark.parametrize(
    ("then", "now", "expected"), [("auto", "ask", "ask"), ("edit", "plan", "plan"), ("ask", "auto", "ask")]
)
def test_a_fork_is_never_freer_than_its_parent(rig, then, now, expected):
    parent, request = rig.start(mode=then), Request("r", "approval", "c", "bash", "ls", always=("bash(*)",))
    events = [ev.RequestOpened(request), ev.RequestClosed("r", "always"), ev.ModeChanged(now)]
    rig.sessions.log.append(parent, events)
    child = rig.sessions.runtime(fork(rig.sessions, parent, 3))
    assert (child.mode, child.allowed) == (expected, [])


def test_bad_forks_are_refused_and_leave_nothing(rig):
    state = rig.turn("Go", Say(Call("task", prompt="Look")), "Seen.", "Done.")
    assert f"Fork its session, {state.id}" in rig.zsx("fork", next(iter(state.subagents)), status=2)[1]
    assert "--at cannot be" in rig.zsx("fork", state.id, "--at", str(10**30), status=2)[1]
    assert "--at cannot be" in rig.zsx("show", state.id, "--at", str(10**30), status=2)[1]
    for arguments in ({"at": 0}, {"model": "nowhere/x"}):
        with pytest.raises(UsageError):
            fork(rig.sessions, state.id, **arguments)
    assert len(rig.sessions.runtimes()) == 1


def test_show_at_gives_the_conversation_as_it_then_was(rig, project):
    sessions = rig.sessions
    parent = begin(sessions, project, "a", "b")
    end = sessions.runtime(parent).seq
    rewind(sessions, parent, "b")
    child = talk(sessions, fork(sessions, talk(sessions, parent, "c")), "d")

    def asked(*at):
        shown = rig.json("show", child, *at)
        return shown["id"], [message["text"] for message in shown["messages"] if message["role"] == "user"]

    assert [asked("--at", str(end)), asked()] == [(child, ["a", "b"]), (child, ["a", "c", "d"])]


def test_shared_text_is_found_once_wherever_it_lives_on(rig, project):
    sessions = rig.sessions
    parent = begin(sessions, project, "alpha", "beta", "gamma")
    short, long = fork(sessions, parent, before(sessions, parent, "beta")), fork(sessions, parent)
    assert found(rig, "Answer to") == [parent] * 3
    rewind(sessions, parent, "gamma")
    assert found(rig, "Answer to gamma") == [long]
    assert "Its 2 forks keep" in rig.zsx("rm", parent, "--yes")[1]
    hits = rig.json("search", "Answer to")
    assert sorted(hit["snippet"] for hit in hits) == [f"Answer to {it}." for it in ("alpha", "beta", "gamma")]
    assert {hit["session"] for hit in hits} <= {short, long}


def test_a_fork_is_exported_whole_and_imported(rig, project):
    rig.turn("First", "One.")
    rig.session = fork(rig.sessions, parent := rig.session)
    child = rig.turn("Other", "Two.")
    text = rig.zsx("export", child.id, "--format", "jsonl")[0]
    for session in (parent, child.id):
        rig.sessions.remove(session)
    copy = rig.json("import", "-", input=text)
    assert list(prompts(rig.sessions, copy["id"])) == ["First", "Other"]
    assert (copy["prompts"], spent(rig)) == (1, child.usage.total.total)


def test_another_agents_conversation_goes_on_after_its_files_are_gone(rig, project):
    claude = ClaudeSession(project).prompt("Audit with sk-ant-api03-" + "a" * 40)
    claude.call("c1", "Agent", description="Find", prompt="Look")
    claude.subagent("a1").turn("Look for needles", "Two needles.")
    claude.result("c1", agentId="a1").reply("Found them.").prompt("Fix them").call("c2", command="make")
    claude.result("c2").reply("All fixed.")
    original, total = rig.json("show", claude.id), spent(rig)
    open_call = next(each["seq"] for each in original["messages"][::-1] if each.get("tool_calls"))
    made = rig.json("fork", claude.id, "--at", str(open_call), cwd=project.parent)
    assert (made["kind"], made["cwd"], made["parent"]) == ("native", str(project), original["id"])
    assert (made["prompts"], made["status"], spent(rig)) == (0, "idle", total)
    assert found(rig, "Found them") == found(rig, "Two needles") == [original["id"]]
    compared = rig.json("diff", claude.id, made["id"])
    assert (compared["compared_by"], compared["common_prompts"]) == ("content", 2)
    assert compared["turns"][0]["a"]["steps"][-1]["text"] == "All fixed."
    assert [each["shared_prompts"] for each in rig.json("branches", claude.id)] == [None, 2]
    shutil.rmtree(claude.root)
    assert found(rig, "Found them") == found(rig, "Two needles") == [made["id"]]
    rig.session = made["id"]
    assert rig.turn("Go on", "Going.").outcome == "success"
    sent = json.dumps(rig.requests[-1].body)
    assert "a" * 40 in sent and "Fix them" in sent and "All fixed." not in sent


def test_a_watched_session_from_a_folder_that_is_gone_goes_on_here(rig, project):
    claude = ClaudeSession("/nowhere/shop").turn("Audit")
    assert "zsx fork" in rig.zsx("send", claude.id, "More", status=2)[1]
    out, said = rig.zsx("fork", claude.id, "--json")
    assert json.loads(out)["cwd"] == str(project) and "/nowhere/shop" in said


def test_a_worktree_is_not_pulled_from_under_a_fork(rig, project, need):
    need("git")
    commit(project, {"a": "one\n"})
    rig.script("Done.")
    parent = rig.json("run", "--worktree", "--mode", "auto", "Tidy up")
    child = fork(rig.sessions, parent["id"])
    assert rig.sessions.runtime(child).cwd == parent["cwd"]
    assert f"Session {child[:8]}" in rig.zsx("worktree", "rm", parent["id"], "--yes", status=1)[1]
    rig.sessions.archive(child, "later")
    rig.zsx("worktree", "rm", parent["id"], "--yes")
    assert not Path(parent["cwd"]).exists()
    for session in (child, fork(rig.sessions, parent["id"], parent["seq"])):
        state = rig.sessions.runtime(session)
        assert (state.cwd, state.mode) == (str(project), "ask")
        assert any("main checkout" in note.message for note in rig.events(ev.SystemNote, session))
