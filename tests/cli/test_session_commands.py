import json
import os
import pty
import re

import pytest

from tests.support.model_server import Call, Say
from tests.support.rig import MODEL, ZSX
from zsx import __version__
from zsx.core.commands import RunShell

TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
LESSON_COUNTERS = "total user feedback project reference active stale contradicted human verified unverified"


def spend(calls):
    return {"input": 100 * calls, "output": 20 * calls, "cache_read": 0, "cache_write": 0} | {
        "cost_usd": 6 * calls / 10_000
    }


@pytest.fixture
def worked(rig):
    rig.script(Call("glob", pattern="*"), "Report.", when="child")
    calls = (
        Call("write", path="a", content="x\n"),
        Call("bash", command="exit 3"),
        Call("task", prompt="child"),
        Call("decide", summary="Keep it", rationale="It works"),
    )
    return rig.turn("Fix it", Say("On it.", *calls), "Done.")


def test_ls_gives_summaries_newest_first(rig, worked, project):
    newer = rig.start()
    first, row = rig.json("ls")
    assert first["id"] == newer and first["usage"]["main"] == spend(0) | {"cost_usd": None}
    assert TIME.fullmatch(row.pop("started_at")) and TIME.fullmatch(row.pop("updated_at"))
    assert row == {
        "id": worked.id,
        "kind": "native",
        "agent": "zsx",
        "native_id": None,
        "title": "Fix it",
        "cwd": str(project),
        "model": MODEL,
        "mode": "auto",
        "status": "idle",
        "outcome": "success",
        "attention": None,
        "worktree": None,
        "agent_mode": None,
        "pane": None,
        "host": None,
        "limit": None,
        "parent": None,
        "prompts": 1,
        "tool_calls": {"main": 4, "subagent": 1},
        "usage": {
            "main": spend(2),
            "subagent": spend(2),
            "by_model": {MODEL: spend(4)},
            "by_role": {"general": spend(2) | {"by_model": {MODEL: spend(2)}}},
            "incomplete": False,
        },
        "conflicts": [],
    }
    assert re.search(
        rf"\n{worked.id[:8]} +zsx +idle +\d+s ago +480 +\$0.002 +project +Fix it\n", rig.zsx("ls")[0]
    )


def test_show_gives_the_whole_session_or_an_earlier_state(rig, worked):
    rig.send(RunShell("exit 5"))
    rig.settle()
    shown = rig.json("show", worked.id[:6])
    roles = [message["role"] for message in shown["messages"]]
    assert roles == ["user", "assistant", "tool", "tool", "tool", "decision", "tool", "assistant", "note"]
    _, reply, _, failed, *_ = shown["messages"]
    call = {"id": failed["call_id"], "name": "bash", "arguments": {"command": "exit 3"}}
    assert (reply["text"], reply["tool_calls"][1], failed["is_error"]) == ("On it.", call, True)
    ((job,), (child,)) = shown["jobs"], shown["subagents"]
    assert TIME.fullmatch(job.pop("started_at")) and job.pop("id")
    assert job == {"command": "exit 5", "running": False, "exit_code": 5, "orphaned": False}
    assert (child["name"], child["status"], child["usage"]) == ("child", "done", spend(2))
    expected = {
        "pending_tools": [],
        "lessons": dict.fromkeys(LESSON_COUNTERS.split(), 0),
        "reviews": {"count": 0, "consecutive_empty": 0, "findings": []},
        "context": {"tokens": 120, "window": 50_000, "compactions": 0},
        "outcome": "success",
        "stop_reason": "end",
        "edit_count": 1,
        "modified_files": ["a"],
        "commands": ["exit 3"],
        "warnings": [],
        "turn_durations_ms": worked.turn_durations_ms,
        "subagent_queue": 0,
        "hive_mind_converged": False,
    }
    assert {key: shown[key] for key in expected} == expected

    earlier = rig.json("show", worked.id, "--at", str(reply["seq"]))
    assert (earlier["status"], len(earlier["messages"]), len(earlier["pending_tools"])) == ("working", 2, 4)
    assert "cannot be" in rig.zsx("show", worked.id, "--at", "9" * 30, status=2)[1]
    text = rig.zsx("show", worked.id)[0]
    assert all(
        part in text for part in ("> Fix it", "✓ write a", "+x", "✗ bash exit 3", "[decision] Keep it")
    )
    assert "Report." in rig.zsx("show", child["id"])[0]


def test_log_follows_until_the_session_is_removed(rig):
    process = rig.spawn("log", rig.start(), "--follow", "--json")
    assert json.loads(process.stdout.readline())["type"] == "session_started"
    rig.sessions.rename(rig.session, "new")
    assert json.loads(process.stdout.readline()).items() >= {"seq": 2, "title": "new"}.items()
    assert rig.zsx("log", rig.session)[0].endswith('session_renamed title="new"\n')
    rig.sessions.remove(rig.session)
    assert process.wait() == 0


@pytest.mark.prevents("invalid Unicode")
def test_rename_archive_and_rm(rig):
    session = rig.start()
    assert rig.json("rename", session, "two", "words\udcff")["title"] == "two words\ufffd"
    assert rig.json("archive", session, "--reason", "shipped")["status"] == "ended"
    assert "Add --yes" in rig.zsx("rm", session, status=2)[1]
    assert rig.sessions.runtime(session).ended_reason == "shipped"
    assert rig.json("rm", session, "--yes")["id"] == session and rig.json("ls") == []


@pytest.mark.parametrize(("answer", "status", "left"), [(b"y\n", 0, 0), (b"\n", 130, 1)])
def test_rm_asks_on_a_terminal(rig, answer, status, left):
    terminal, theirs = pty.openpty()
    os.write(terminal, answer)
    out, err = rig.zsx("rm", rig.start(), "--json", stdin=theirs, status=status)
    os.close(theirs)
    os.close(terminal)
    assert "for good?" in err and len(rig.sessions.runtimes()) == left and out[:1] == ("" if left else "{")


def test_the_shell_completes_ids(rig):
    assert (
        "_ZSX_COMPLETE=complete_bash"
        in rig.zsx("--show-completion", program=("bash", "-c", '"$@"; true', "-", *ZSX))[0]
    )
    session = rig.start()
    words = {"_ZSX_COMPLETE": "complete_bash", "COMP_WORDS": f"zsx show {session[:3]}", "COMP_CWORD": "2"}
    assert rig.zsx(env=os.environ | words)[0].split() == [session]


@pytest.mark.parametrize(("command", "printed"), [("ls", "STATUS"), ("--version", f"zsx {__version__}\n")])
def test_quick_commands_import_nothing_heavy(rig, command, printed):
    rig.start()
    process = rig.spawn(command, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    out, err = process.communicate()
    imported = {line.rpartition("|")[2].strip() for line in err.splitlines()}
    assert printed in out and "zsx.cli" in imported and not imported & {"textual", "httpx2", "asyncio"}
