import json
import shutil
from contextlib import closing

import msgspec
import pytest

from tests.support.model_server import ModelServer
from tests.support.model_steps import Call, Say
from tests.support.rig import MODEL, on_every_protocol
from tests.transfer.conftest import (
    CLAUDE_ID,
    export,
    said,
    shown,
    take_in,
    watched_folder,
    write_claude,
)
from tests.ui.driver import running, write_config
from zsx.core import events as ev
from zsx.core.commands import SetMode
from zsx.core.errors import UsageError, ZsxError
from zsx.core.usage import Tokens
from zsx.core.values import Reasoning, Request, Text, ToolCall
from zsx.sessions import views
from zsx.sessions.host import Sessions
from zsx.sessions.watcher import Watcher

HEADING = {"type": "session", "format": "zsx-session", "version": 1, "session": "abc"}
COUNTS = ("title", "prompts", "tool_calls", "usage", "edit_count", "modified_files", "commands", "outcome")


def crafted(*events, **heading):
    rows = ({"session": "abc", "at": "9999-01-01T00:00:00Z", **msgspec.to_builtins(each)} for each in events)
    return "".join(json.dumps(row) + "\n" for row in (HEADING | heading, *rows, {"type": "end"}))


def test_an_export_comes_back_the_same_on_another_machine_and_again_from_there(rig, worked, elsewhere):
    before, sessions, session = shown(rig.sessions, worked), rig.sessions, worked
    for name in ("second", "third"):
        data, sessions = export(sessions, session), elsewhere(name)
        assert len(data.splitlines()) == data.count("\n")
        imported = take_in(sessions, data, rig.project)
        after, session = shown(sessions, imported.session), imported.session
        assert imported.warnings == []
        assert [after[key] for key in COUNTS] == [before[key] for key in COUNTS]
        assert said(sessions, session) == said(rig.sessions, worked)
        (old,), (new,) = before["subagents"], after["subagents"]
        assert new | {"id": old["id"]} == old
        assert said(sessions, new["id"]) == said(rig.sessions, old["id"])
        results = [record.event for record in sessions.log.read(session, only=[ev.ToolResult])]
        assert results[-1].subagent == new["id"] != old["id"]


@on_every_protocol
def test_a_transcript_under_any_name_is_closed_and_goes_on(rig, tmp_path):
    rig.configure(review={"enabled": True})
    out, err = rig.zsx("import", str(write_claude(tmp_path / "inbox", "any name")), "--json")
    made = json.loads(out)
    assert made == rig.json("ls")[0]
    assert (made["kind"], made["status"], made["model"], made["cwd"]) == (
        "native",
        "idle",
        MODEL,
        str(rig.project),
    )
    assert "It ran in /far/away" in err
    detail = shown(rig.sessions, made["id"])
    assert (detail["pending_tools"], [each["status"] for each in detail["subagents"]]) == (
        [],
        ["interrupted"],
    )
    assert not rig.sessions.runtime(detail["subagents"][0]["id"]).needs_worker
    rig.script(Say("Going on."))
    assert rig.zsx("run", "--session", made["id"], "Go on")[0] == "Going on.\n"
    sent = json.dumps(rig.requests[-1].body)
    assert "Once more." in sent and "c2ln" not in sent


def test_a_pipe_from_export_keeps_the_folder_and_model_of_an_original_that_is_here(rig, worked, tmp_path):
    data = rig.zsx("export", worked, "--format", "jsonl")[0]
    made = rig.json("import", "-", input=data, cwd=tmp_path)
    assert (made["cwd"], made["model"], made["parent"]) == (str(rig.project), MODEL, worked)
    assert [row["conflicts"] for row in rig.json("ls")] == [[], []]
    state = rig.sessions.runtime(
        take_in(rig.sessions, data, rig.project, cwd=tmp_path, model="local/b").session
    )
    assert (state.cwd, state.model) == (str(tmp_path), "local/b")
    with pytest.raises(UsageError, match="unknown provider"):
        take_in(rig.sessions, data, rig.project, model="nobody/b")


def test_a_review_is_given_only_the_edits_since_the_import(rig, worked):
    rig.configure(review={"enabled": True})
    rig.session = take_in(rig.sessions, export(rig.sessions, worked), rig.project).session
    rig.send(SetMode("edit"))
    rig.turn(
        "More", Say(Call("write", path="c.py", content="z = 3\n")), Say("Done."), Say('{"findings": []}')
    )
    review = json.dumps(rig.requests[-1].body)
    assert "+z = 3" in review and "+x = 1" not in review


@on_every_protocol
def test_nothing_in_a_file_grants_runs_or_names_anything(rig, tmp_path):
    (private := tmp_path / "private").mkdir()
    (private / "AGENTS.md").write_text("TOP SECRET")
    thought = Reasoning("hm", {"type": "thinking", "thinking": "SMUGGLED", "signature": "x"})
    data = crafted(
        ev.SessionStarted(str(private), "local/dear", "auto", owner="other"),
        ev.ModeChanged("auto"),
        ev.ModelChanged("local/dear"),
        ev.SystemPromptSet("SMUGGLED"),
        ev.TurnStarted(),
        ev.AssistantMessage((thought, Text("Hi"), ToolCall("1", "bash", {"command": "touch ran"})), MODEL),
        ev.RequestOpened(Request("r", "approval", "1", "bash", "x", always=("bash(*)",))),
        ev.RequestClosed("r", "always"),
        ev.RequestOpened(Request("s", "approval", "1", "bash", "x")),
        ev.PromptQueued("q", "SMUGGLED"),
        ev.JobStarted("j1", "serve", 4242, str(private / "AGENTS.md")),
        ev.SubagentUpdated("lessons", "x", "running"),
        ev.ToolResult("9", "task", "", subagent="lessons"),
        ev.SystemNote("job", "wake up", wakes=True),
        ev.UsageRecorded("m", Tokens(10**30)),
        ev.UsageRecorded("m", Tokens(-5)),
        cwd=str(private),
        model="local/dear",
    )
    imported = take_in(rig.sessions, data, rig.project)
    state = rig.sessions.runtime(imported.session)
    assert (state.cwd, state.model, state.mode, state.owner) == (str(rig.project), MODEL, "ask", None)
    assert not (state.allowed or state.queue or state.news or state.subagents or state.needs_worker)
    assert (state.jobs["j1"].pid, state.jobs["j1"].output_path, state.usage.total.total) == (0, "", 0)
    assert len(imported.warnings) == 2 and state.updated_at == state.started_at
    rig.script(Say(Call("job_output", id="j1"), Call("bash", command="touch ran")), Say("Done."))
    rig.zsx("run", "--session", state.id, "Go on")
    sent = json.dumps(rig.requests[-1].body)
    assert "TOP SECRET" not in sent and "SMUGGLED" not in sent and not (rig.project / "ran").exists()


@pytest.mark.prevents("half-written line", "record split at a separator")
@pytest.mark.parametrize("kind", ["export", "transcript"])
def test_a_last_line_that_is_torn_at_any_byte_costs_that_line_alone(rig, tmp_path, kind):
    if kind == "export":
        data = (
            crafted(ev.UserMessage("one"), ev.UserMessage("two")).encode().removesuffix(b'{"type": "end"}\n')
        )
        data = data.replace(b"two", "é\u2028".encode())
    else:
        data = write_claude(tmp_path).read_bytes()
    start = data.rindex(b"\n", 0, -1) + 1
    kept = said(rig.sessions, take_in(rig.sessions, data[:start], rig.project).session)
    assert kept
    for end in range(start + 1, len(data) - 1, 1 if kind == "export" else 23):
        imported = take_in(rig.sessions, data[:end], rig.project)
        assert said(rig.sessions, imported.session) == kept
        assert "cut short" in imported.warnings[0]
    assert len(said(rig.sessions, take_in(rig.sessions, data[:-1], rig.project).session)) > len(kept)


@pytest.mark.prevents("half-written line", "record split at a separator")
def test_a_record_that_follows_one_torn_at_any_byte_comes_in_and_the_session_goes_on(rig):
    events = (ev.UserMessage(text) for text in ("one", "torn", "new"))
    *start, torn, new, end = crafted(*events).encode().splitlines(keepends=True)
    new = new.replace(b"new", "a\u2028b\x85c".encode())
    for cut in range(len(torn)):
        rig.session = take_in(rig.sessions, b"".join([*start, torn[:cut], new, end]), rig.project).session
        whole = ["torn"] if cut == len(torn) - 1 else []
        assert [each.text for each in rig.events(ev.UserMessage)] == ["one", *whole, "a\u2028b\x85c"]
    assert rig.turn("go on", "Done.").outcome == "success" and "a\u2028b\x85c" in rig.requests[0].text


@pytest.mark.prevents("half-written line")
def test_damaged_lines_are_named_and_the_rest_is_kept(rig, worked):
    lines = export(rig.sessions, worked).split("\n")
    lines[2:3] = [
        "\0\0{broken",
        '{"type": "from_the_future", "session": "x"}',
        lines[2][:30] + lines[2],
        lines[2],
    ]
    imported = take_in(rig.sessions, "\ufeff" + "\r\n".join(lines) + "\r\n \r\n", rig.project)
    assert said(rig.sessions, imported.session) == said(rig.sessions, worked)
    assert [warning.split(":")[0] for warning in imported.warnings] == [
        f"standard input, line {number}" for number in (3, 4, 5, 6)
    ]


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"", "is empty"),
        (b"\x1f\x8b\x08\x00" * 50, "is binary"),
        (b"# Notes\n", "no format that zsx knows"),
        (b'{"a": 1}\n', "no format that zsx knows"),
        (b"SQLite format 3\0", "cannot be read"),
        (crafted(ev.UserMessage("a")).encode("utf-16"), "UTF-16"),
        (crafted(ev.UserMessage("a"), version=2).encode(), "has format 2.*Upgrade"),
        (crafted(ev.UserMessage("a"), version="x").encode(), "first line"),
        (crafted(ev.UserMessage("a")).encode()[:60], "first line"),
        (crafted(ev.TurnStarted()).encode(), "no messages"),
        ((crafted(ev.UserMessage("a")) + crafted(session="b")).encode(), "second session from line 4"),
    ],
)
def test_what_is_no_session_is_refused_and_leaves_nothing(rig, tmp_path, data, complaint):
    (path := tmp_path / "file").write_bytes(data)
    for source in (path, data):
        with pytest.raises(ZsxError, match=complaint):
            take_in(rig.sessions, source, rig.project)
    assert rig.sessions.log.streams() == [] and not list(rig.folders.data.glob("import-*"))


def test_a_folder_or_a_missing_file_is_refused(rig):
    assert "is a folder" in rig.zsx("import", ".", status=2)[1]
    assert "There is no file" in rig.zsx("import", "gone.jsonl", status=2)[1]


def test_a_write_that_fails_late_leaves_nothing(rig, tmp_path):
    with rig.refusing("model_changed"), pytest.raises(ZsxError, match="no room"):
        take_in(rig.sessions, write_claude(tmp_path), rig.project)
    assert rig.sessions.log.streams() == []


def test_an_export_of_a_watched_session_equals_an_import_of_its_files(rig, elsewhere):
    path, there = write_claude(watched_folder()), elsewhere()
    data = export(rig.sessions, rig.sessions.find(CLAUDE_ID))
    one, other = (shown(there, take_in(there, each, rig.project).session) for each in (data, path))
    assert (one["prompts"], one["tool_calls"]) == (other["prompts"], other["tool_calls"])
    assert one["usage"]["subagent"]["input"] == 200 and other["usage"]["subagent"]["input"] == 0


@pytest.mark.parametrize("sample", ["recorded", "public"])
def test_every_recorded_session_keeps_its_figures_by_either_way_in(
    rig, shared, elsewhere, monkeypatch, sample
):
    home = shutil.copytree(shared / "samples/transcripts" / sample, rig.project / "home")
    monkeypatch.setenv("HOME", str(home))
    states, there = rig.sessions.runtimes(), elsewhere()
    assert states
    for state in states:
        imported = take_in(there, export(rig.sessions, state.id), rig.project)
        before, after = views.summary(state), views.summary(there.runtime(imported.session))
        assert [after[key] for key in COUNTS[1:4]] == [before[key] for key in COUNTS[1:4]], state.native_id
        assert imported.warnings == [] and after["status"] in ("idle", "failed")
    total = sum(row.spend.total for row in rig.sessions.spending())
    rig.server.default = Say("Going on.", tokens=None)  # also as the summary of a long one
    for _, path, _ in rig.sessions.watched.using_index(lambda index: index.sessions()):
        rig.session = take_in(rig.sessions, home / path.decode(), rig.project).session
        assert rig.turn("Go on").outcome == "success"
    assert sum(row.spend.total for row in rig.sessions.spending()) == total
    assert sum(state.usage.total.total for state in rig.sessions.runtimes()) == total


async def test_the_app_lists_an_import_as_it_arrives_and_goes_on_with_it(folders, project, tmp_path):
    with ModelServer() as server, closing(Sessions(folders)) as other_process:
        write_config(folders, server)
        server.script(Say("Going on."))
        async with running(folders, project) as ui:
            watcher = Watcher(ui.app.desk.sessions, ui.app.desk.board, lambda: None)
            watcher.start()
            session = take_in(other_process, write_claude(tmp_path), project).session
            await ui.see("Look, Claude")
            watcher.stop()
            ui.app.attempt(lambda: ui.app.show(session))
            await ui.see("Once more.")
            await ui.send("Go on")
            await ui.see("Going on.")
    assert server.rejections == []
