import json
import sys
from datetime import UTC, datetime

import pytest

from tests.sources.helpers import read, read_all, transcripts_of, write_rows
from zsx.core import events as ev
from zsx.core.usage import TICKS_PER_DOLLAR
from zsx.sources.pi import PiSource

SOURCE = PiSource()
START = 1_780_000_000
NAME = "2026-05-28T20-26-40-000Z_{}.jsonl"


def at(second):
    return datetime.fromtimestamp(START + second, UTC).isoformat()


def header(id="one", second=0, **more):
    return {"type": "session", "version": 3, "id": id, "timestamp": at(second), "cwd": "/work/x-y", **more}


def message(role, **fields):
    return {"type": "message", "message": {"role": role, **fields}}


def user(text, **more):
    return message("user", content=text, **more)


def reply(*blocks, output=10, stop="stop", **more):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    usage = {"input": 100, "output": output, "cacheRead": 7, "cacheWrite": 3, "cost": {"total": 0.5}}
    return message("assistant", content=content, model="m", usage=usage, stopReason=stop, **more)


def call(id, name, **arguments):
    return {"type": "toolCall", "id": id, "name": name, "arguments": arguments}


def result(id, text="done", **more):
    return message("toolResult", toolCallId=id, content=[{"type": "text", "text": text}], **more)


def linked(*entries, first=1):
    return [
        {"id": f"e{n}", "parentId": f"e{n - 1}" if n > 1 else None, "timestamp": at(n), **entry}
        for n, entry in enumerate(entries, first)
    ]


def saved(home, rows, id="one"):
    return write_rows(home / ".pi/agent/sessions/--work-x-y--" / NAME.format(id), rows)


def session(home, *entries):
    saved(home, [header(), *linked(*entries)])
    (found,) = read_all(SOURCE, home)
    assert found.problems == []
    return found


def test_a_turn_with_a_failing_command(tmp_path):
    found = session(
        tmp_path,
        {"type": "model_change", "modelId": "m"},
        message("system", content="", sections={"preamble": "Be brief."}),
        user([{"type": "text", "text": "Look\u2028here"}, {"type": "image", "data": "AAAA"}]),
        reply({"type": "thinking", "thinking": "Test."}, call("a", "bash", command="make"), stop="toolUse"),
        result("a", "no rule\n\nCommand exited with code 2", isError=True),
        reply("It fails."),
        {"type": "session_info", "name": "The build"},
    )
    state, (ran,) = found.state, found.events(ev.ToolResult)
    assert (state.native_id, state.cwd, state.title, state.status) == (
        "one",
        "/work/x-y",
        "The build",
        "idle",
    )
    assert found.events(ev.UserMessage) == [ev.UserMessage("Look\u2028here\n[image]")]
    assert (ran.subject, ran.exit_code, ran.is_error) == ("make", 2, True)
    spend = state.usage.main
    assert (spend.input, spend.output, spend.cache_read, spend.cache_write) == (200, 20, 14, 6)
    assert spend.cost_ticks == TICKS_PER_DOLLAR


def test_an_edit_keeps_its_line_numbers(tmp_path):
    numbered = "    ...\n  9 a\n+10 new\n 10 b\n    ...\n 40 c\n-41 old\n+42 newer\n    ..."
    found = session(
        tmp_path,
        user("Edit"),
        reply(call("a", "edit", path="f.py", edits=[]), call("b", "write", path="/g", content="x\n")),
        result("a", details={"diff": numbered}),
        result("b"),
        reply(call("c", "edit", path="h.py", oldText="x", newText="y")),
        result("c", "No match.", isError=True),
    )
    edit, write, failed = found.events(ev.ToolResult)
    assert (
        edit.diff.split("\n", 2)[2] == "@@ -9,2 +9,3 @@\n a\n+new\n b\n@@ -40,2 +41,2 @@\n c\n-old\n+newer\n"
    )
    assert write.diff.endswith("+x\n")
    assert failed.diff is None
    assert list(found.state.modified_files) == ["/work/x-y/f.py", "/g"]


def test_an_abandoned_branch_was_billed(tmp_path):
    found = session(
        tmp_path, user("1"), reply("1"), user("2"), reply("2"), user("3") | {"parentId": "e2"}, reply("3")
    )
    assert (found.state.prompts, found.state.usage.main.output) == (3, 30)
    assert [note.message[:9] for note in found.events(ev.SystemNote)] == ["Went back"]


def test_a_fork_counts_only_its_own_even_without_its_origin(tmp_path):
    copied = linked(user("Old"), reply(call("a", "read", path="f")), result("a"), reply("Read."))
    own = linked(user("New"), reply("Yes.", output=1), first=11)
    saved(tmp_path, [header("two", 10, parentSession=f"/gone/{NAME.format('one')}"), *copied, *own], "two")
    (found,) = read_all(SOURCE, tmp_path)
    state = found.state
    assert (state.prompts, state.tool_calls, state.usage.main.output, state.title) == (1, 0, 1, "New")
    assert (found.thread.parent, len(found.events(ev.UserMessage))) == ("one", 2)


@pytest.mark.parametrize(("origin", "counted"), [({}, 11), ({"branchedFrom": NAME.format("zero")}, 1)])
def test_version_1_has_no_ids_and_a_late_header(tmp_path, origin, counted):
    def entry(body, written, sent):
        body["message"]["timestamp"] = (START + sent) * 1000
        return body | {"timestamp": at(written)}

    first = header(second=5, modelId="m", **origin)
    del first["version"]
    rows = [entry(user("A"), 5, 1), entry(reply("a"), 5, 2), entry(user("B"), 8, 8)]
    saved(tmp_path, [first, *rows, entry(reply("b", output=1), 9, 9)])
    (found,) = read_all(SOURCE, tmp_path)
    assert (found.state.usage.main.output, found.problems) == (counted, [])


@pytest.mark.parametrize(
    ("last", "status", "outcome"),
    [
        (reply(stop="error", errorMessage="529 Overloaded"), "failed", "failed"),
        (reply("Half", call("a", "bash"), stop="aborted"), "idle", "cancelled"),
        (reply("Long", stop="length"), "idle", "success"),
        (reply(call("a", "bash", command="sleep 9"), stop="toolUse"), "working", None),
    ],
)
def test_how_a_turn_ends(tmp_path, last, status, outcome):
    state = session(tmp_path, user("Go"), last).state
    assert (state.status, state.outcome) == (status, outcome)


def test_steering_joins_the_turn(tmp_path):
    steering = user("Not so", timestamp=(START + 2) * 1000)
    found = session(tmp_path, user("Go"), reply(call("a", "ls")), result("a"), steering, reply("Right."))
    assert [end.outcome for end in found.events(ev.TurnEnded)] == ["success"]


def test_only_what_was_typed_is_a_prompt(tmp_path):
    found = session(
        tmp_path,
        message("bashExecution", command="ls", output="f"),
        {"type": "custom_message", "content": "Hidden", "display": False},
        message("hookMessage", content="Shown", display=True),
        {"type": "custom", "data": {"usage": 3}},
        user('<skill name="pdf" location="/s">\nA long manual\n</skill>\n\nmerge them'),
    )
    assert found.events(ev.UserMessage) == [ev.UserMessage("/skill:pdf merge them")]
    assert [(note.kind, note.message) for note in found.events(ev.SystemNote)] == [
        ("shell", "ls"),
        ("note", "Shown"),
    ]


def test_usage_outside_replies_counts(tmp_path):
    found = session(
        tmp_path,
        user("Go"),
        reply("Done."),
        {"type": "usage", "model": "warm", "usage": {"cacheWrite": 9, "cacheWrite1h": 9}},
        {"type": "compaction", "summary": "So far", "usage": {"output": 5}},
    )
    spent = [
        (use.model, use.tokens.output, use.tokens.cache_write_1h) for use in found.events(ev.UsageRecorded)
    ]
    assert spent == [("m", 10, 0), ("warm", 0, 9), ("m", 5, 0)]
    assert found.events(ev.Compacted) == [ev.Compacted("So far")]


@pytest.mark.prevents("invalid Unicode")
def test_damage_costs_only_its_own_line(tmp_path):
    lines = [json.dumps(row) for row in linked(user("Cut \ud83d"), {"type": "novel"}, reply("Fine."))]
    saved(tmp_path, []).write_text("\r\n".join(['{"type":"sess', *lines, lines[-1], ""]))
    (found,) = read_all(SOURCE, tmp_path)
    assert (found.state.native_id, found.state.prompts, found.state.usage.main.output) == ("one", 1, 10)
    assert (len(found.events(ev.AssistantMessage)), [each.line for each in found.problems]) == (1, [1, 3])


@pytest.mark.prevents("invalid Unicode")
@pytest.mark.skipif(sys.platform == "darwin", reason="macOS refuses such names")
def test_a_name_that_is_not_utf8(tmp_path):
    saved(tmp_path, [header(), *linked(user("Go"))], id="caf\udce9")
    assert [found.state.prompts for found in read_all(SOURCE, tmp_path)] == [1]


def test_where_sessions_are_found(tmp_path):
    moved = write_rows(tmp_path / "moved/sessions/--a--/a.jsonl", [])
    flat, chosen = (write_rows(tmp_path / folder / "b.jsonl", []) for folder in ("flat", "chosen"))
    (tmp_path / "moved/settings.json").write_text('{"sessionDir": "~/chosen"}')

    def found(**environment):
        return [each.path for each in transcripts_of(SOURCE, tmp_path, environment)]

    assert found() == []
    assert found(PI_CODING_AGENT_DIR="~/moved") == [str(moved), str(chosen)]
    assert found(PI_CODING_AGENT_SESSION_DIR=str(flat.parent)) == [str(flat)]
    for extra in ("moved", "moved/sessions"):
        assert [place.path for place in SOURCE.places(str(tmp_path / extra))] == [str(moved.parents[1])]


def test_a_file_is_recognised_anywhere(tmp_path):
    path = write_rows(tmp_path / "mailed.txt", [header(), *linked(user("Hello"))])
    (transcript,) = SOURCE.recognise(str(path), path.read_bytes())
    assert read(SOURCE, transcript)[0].state.native_id == "one"
    assert SOURCE.recognise(str(path), b'{"type":"session_meta","payload":{"id":"a","cwd":"/"}}') == []
