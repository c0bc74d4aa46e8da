import fcntl
import json
import shutil
import time
from pathlib import Path

import pytest

from tests.support.claude_session import ClaudeSession
from tests.support.model_steps import Call
from tests.support.rig import until
from tests.watching.helpers import listed
from zsx.sessions.event_queue import Seen
from zsx.sessions.watching import glimpse


def test_a_session_is_shown_by_either_id_with_its_subagent(rig):
    claude = ClaudeSession().prompt("Audit it").call("c1", "Agent", description="Find TODOs", prompt="look")
    claude.subagent("a1").turn("look", "Two TODOs.", output=3)
    claude.result("c1", "Two TODOs.", agentId="a1", status="completed").reply("All audited.")
    shown = rig.json("show", claude.id[:13])
    assert shown == rig.json("show", shown["id"][:6])
    assert [message["role"] for message in shown["messages"]] == ["user", "assistant", "tool", "assistant"]
    (subagent,) = shown["subagents"]
    assert (subagent["status"], shown["usage"]["subagent"]["output"], shown["kind"]) == ("done", 3, "watched")
    assert "Two TODOs." in rig.zsx("show", subagent["id"])[0]
    assert rig.json("show", claude.id, "--at", str(shown["messages"][0]["seq"]))["tool_calls"]["main"] == 0


def test_status_follows_the_agent_to_its_death_and_back(rig):
    claude = ClaudeSession().prompt("Migrate").call("c1", command="make migrate")
    with claude.running() as process:
        assert rig.json("show", claude.id)["status"] == "working"
        claude.set_status("waiting")
        shown = rig.json("show", claude.id)
        assert (shown["status"], shown["requests"][0]["subject"]) == ("waiting", "make migrate")
        process.kill()
        until(lambda: listed(rig.sessions)[claude.id].status == "failed")
    shown = rig.json("show", claude.id)
    assert (shown["outcome"], shown["pending_tools"]) == ("interrupted", [])
    assert "unknown" in shown["messages"][-2]["text"]
    with claude.running("idle"):
        claude.result("c1").reply("Migrated.")
        shown = rig.json("show", claude.id)
        assert (shown["status"], len(shown["messages"])) == ("idle", 4)


def test_log_follow_prints_what_is_appended(rig):
    claude = ClaudeSession().turn("first")
    follower = rig.spawn("log", claude.id, "--follow", "--json")
    events = map(json.loads, follower.stdout)
    seen = [next(events)]
    claude.turn("second", "The end.")
    while "The end." not in json.dumps(seen[-1]):
        seen.append(next(events))
    assert seen == rig.json("log", claude.id)[: len(seen)]
    shutil.rmtree(rig.folders.cache)
    ClaudeSession().turn("another")
    claude.turn("third", "After all.")
    assert any("After all." in json.dumps(event) for event in events)
    claude.path.unlink()
    assert follower.wait(30) == 0


def test_what_the_user_does_to_a_session_outlives_the_index_and_spares_its_file(rig):
    claude = ClaudeSession(at=time.time() - 99).turn("first")
    before = claude.path.read_bytes()
    rig.zsx("rename", claude.id, "My name")
    rig.zsx("archive", claude.id)
    rig.sessions.watched.index_file.unlink()
    assert [(row["title"], row["status"]) for row in rig.json("ls")] == [("My name", "ended")]
    rig.zsx("rm", claude.id, "--yes")
    assert (rig.json("ls"), len(rig.json("ls", "--all")), claude.path.read_bytes()) == ([], 1, before)
    assert "only watches" in rig.zsx("run", "hello", "--session", claude.id, status=2)[1]
    claude.at = None
    claude.turn("back again")
    assert [(row["title"], row["status"], row["mode"]) for row in rig.json("ls")] == [
        ("My name", "idle", None)
    ]


def test_two_live_sessions_that_edit_one_file_are_warned_of(rig, project):
    claude = ClaudeSession(project).prompt("Edit").edit(project / "app.py").reply("Edited.")
    earlier = (
        ClaudeSession(project, at=time.time() - 600).prompt("Edit").edit(project / "app.py").reply("Ok.")
    )
    assert [row["conflicts"] for row in rig.json("ls")] == [[], []]
    with claude.running("idle"):
        rig.turn("Write it", Call("write", path="app.py", content="b"), "Written.")
        rows = {row["native_id"]: row for row in rig.json("ls")}
        assert rows[claude.id]["conflicts"] == [{"path": str(project / "app.py"), "session": rig.session}]
        assert [each["session"] for each in rows[None]["conflicts"]] == [rows[claude.id]["id"]]
        assert rows[earlier.id]["conflicts"] == [] and "both editing" in rig.zsx("ls")[1]


def test_an_agent_that_has_long_gone_clashes_with_none(rig, project):
    living, _ = (ClaudeSession(project, at=time.time() - 300).prompt("Edit").edit("app.py") for _ in range(2))
    with living.running():
        assert [row["conflicts"] for row in rig.json("ls")] == [[], []]


def test_today_has_hidden_sessions_and_no_later_day(rig):
    hidden = ClaudeSession().turn("now")
    ClaudeSession(at=time.time() + 3 * 86400).turn("from a clock that is wrong")
    rig.zsx("rm", hidden.id, "--yes")
    rig.sessions.queue.put(Seen(rig.sessions.watched.runtimes(), []))
    rig.board.drain()
    assert rig.json("status")["today"]["tokens"] == rig.board.spent_today(time.time() * 1000).total == 110


def test_an_import_does_not_clash_with_its_original(rig, project):
    claude = ClaudeSession(project, at=time.time() - 99).prompt("Edit").edit(project / "app.py").reply("Ok.")
    with claude.running("idle"):
        rig.zsx("import", str(claude.path))
        assert [row["conflicts"] for row in rig.json("ls")] == [[], []]


@pytest.mark.parametrize(
    "arguments",
    [
        ["ls", "--all", "--json"],
        ["status", "--format", "x", "--format={idle} {cost}"],
        ["search", "hel", "--agent", "claude", "--project=shop", "--json"],
        ["usage"],
        ["usage", "--by=model", "--csv", "--since", "2020-01-01", "--agent", "pi", "--agent", "claude"],
        ["usage", "--json", "--project", "shop", "--until", "today"],
    ],
    ids=" ".join,
)
def test_a_call_that_does_without_typer_gives_what_typer_would(rig, arguments):
    ClaudeSession(at=1_750_000_000).turn("hello")
    assert rig.zsx(*arguments) == rig.zsx(*arguments, "--")


@pytest.mark.parametrize(
    ("call", "said"),
    [
        ("ls x", "does not expect"),
        ("status --format", "needs a value"),
        ("usage --by hour", "must be one of"),
    ],
)
def test_a_wrong_call_is_left_to_typer(rig, call, said):
    assert said in rig.zsx(*call.split(), status=2)[1]


def test_folders_come_from_the_agents_variable_and_from_config(rig, monkeypatch):
    for name in (".claude", "moved", "work/claude"):
        ClaudeSession(root=Path.home() / name).turn(name)
    rig.configure(sources={"claude": {"folders": ["~/work/claude", "~/nowhere"]}})
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(Path.home() / "moved"))
    assert sorted(row["title"] for row in rig.json("ls")) == ["moved", "work/claude"]
    assert f"{Path.home()}/nowhere does not exist" in rig.zsx("doctor")[0]
    rig.configure(sources={"claude": {"enabled": False}, "claud": {}})
    assert rig.json("ls") == [] and "[sources.claud]" in rig.zsx("doctor", status=1)[0]


def test_the_status_line_counts_every_agents_sessions(rig):
    assert rig.zsx("status")[0] == "today $0.00\n"
    ClaudeSession(at=1_750_000_000).turn("long ago")
    asking, busy = (ClaudeSession().prompt("go").call("c1", command="make") for _ in range(2))
    ClaudeSession().turn("finished")
    with asking.running("waiting"), busy.running():
        assert rig.zsx("status")[0] == "! 1 waiting · ● 1 working · + 1 unread · today $0.001\n"
        report = rig.json("status")
        assert (report["waiting"], report["failed"], report["today"]["tokens"]) == (1, 0, 330)
        template = "{{{working}}} {failed?gone }{waiting?#[fg=red]{waiting}/{tokens}}"
        assert rig.zsx("status", "--format", template)[0] == "{1} #[fg=red]1/330\n"
        assert rig.json("status", "--format", "{idle}")["line"] == "0"
    assert rig.zsx("status", "--format={working} {waiting} {failed}")[0] == "0 0 2\n"


@pytest.mark.parametrize(
    ("template", "said"), [("{wating}", "Use waiting, "), ("a {", "stray"), ("{}", "stray")]
)
def test_a_wrong_format_is_explained(rig, template, said):
    assert said in rig.zsx("status", "--format", template, status=2)[1]


def test_status_does_without_what_is_slow_to_import(rig, monkeypatch):
    ClaudeSession().turn("finished")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imported = {line.rpartition("|")[2].strip() for line in rig.zsx("status")[1].splitlines()}
    assert "msgspec" in imported and not imported & {"typer", "rich", "asyncio", "filelock", "subprocess"}


def test_status_leaves_a_long_first_scan_to_a_process(rig):
    for _ in range(600):
        ClaudeSession().turn("hello")
    assert rig.zsx("status")[0].endswith(" …\n")
    lock = rig.sessions.watched.cache / "indexing.lock"
    with lock.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
    assert rig.sessions.watched.using_index(lambda index: len(index.sessions())) == 600
    assert rig.json("status")["reading"] == 0


def test_status_sees_files_come_change_and_go_once_it_looks_only_for_changes(rig, monkeypatch):
    def tokens():
        rig.sessions.watched.refresh_briefly()
        return sum(state.usage.total.total for state in rig.sessions.watched.runtimes())

    def changed():
        built_at = rig.sessions.watched.using_index(lambda index: index.clock()[1])
        return glimpse.Glimpse(rig.sessions.watched.cache / "complete", built_at).changed(agents)

    agents, first, other = (
        rig.sessions.watched.registry.agents,
        ClaudeSession().turn("a"),
        ClaudeSession("/b").turn("b"),
    )
    assert (changed(), tokens()) == (None, 220)
    first.turn("more")
    other.path.unlink()
    ClaudeSession("/c").turn("c").subagent("s").turn("d")
    assert tokens() == 440
    monkeypatch.setattr(glimpse, "_CLOCK_SLACK_NS", 0)
    assert [path for path in changed() if ".claude/" in path] == []
    until(lambda: first.append(b"\n") and str(first.path) in changed())


def test_a_session_that_has_waited_for_days_still_counts(rig):
    asking, _ = (ClaudeSession(at=1_750_000_000).prompt("go").call("c1", command="make") for _ in range(2))
    with asking.running("waiting"):
        assert [rig.zsx("status")[0] for _ in range(2)] == ["! 1 waiting · today $0.00\n"] * 2
