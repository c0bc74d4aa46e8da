import hashlib
import json
import os
import subprocess
import uuid
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.sources.helpers import read, read_all, transcripts_of, write_rows
from tests.sources.watched import listed
from tests.watching.helpers import in_full, read_afresh
from zsx.core import events as ev
from zsx.core.values import PlanItem, Reasoning, Text
from zsx.sessions.host import Sessions
from zsx.sources.gemini import GeminiSource
from zsx.sources.source import Presence

SOURCE = GeminiSource()
START = 1_780_000_000
CWD = "/work/my app"
HASH = hashlib.sha256(CWD.encode()).hexdigest()
STATUSES = ["scheduled", "success", "cancelled"]
TOUCHED = {"$set": {"lastUpdated": "2027-01-01T00:00:00Z"}}
REOPENED = {"$set": {"sessionId": "one"}}


def at(second):
    return datetime.fromtimestamp(START + second, UTC).isoformat()


def header(id="one", **more):
    return {"sessionId": id, "projectHash": HASH, "startTime": at(0), **more}


def message(n, type, content, second=None, **more):
    return {
        "id": str(uuid.UUID(int=n)),
        "timestamp": at(second or n),
        "type": type,
        "content": content,
        **more,
    }


def user(n, text, second=None, **more):
    return message(n, "user", [{"text": text}], second, **more)


def reply(n, text, *calls, **more):
    tokens = {"input": 100, "output": 10, "cached": 60, "thoughts": 5}
    return message(n, "gemini", text, tokens=tokens, model="m", toolCalls=list(calls), **more)


def copy(n, text, second):
    return message(n, "gemini", [{"text": text}], second)


def call(name, status="success", output="done", args=None, **more):
    response = {"functionResponse": {"id": name, "response": {"output": output}}}
    return {"id": name, "name": name, "args": args or {}, "status": status, "result": [response], **more}


def chats(home, project="app"):
    return home / ".gemini/tmp" / project / "chats"


def session(home, *rows):
    write_rows(chats(home) / "session-1.jsonl", [header(), *rows])
    (found,) = read_all(SOURCE, home)
    assert found.problems == []
    return found


def document(home, *messages, project="app"):
    path = write_rows(chats(home, project) / "session-1.json", [])
    path.write_text(json.dumps(header(messages=messages, summary="Old times"), indent=2))
    return path


def prompts(found):
    return [event.text for event in found.events(ev.UserMessage)]


def test_a_repeated_id_counts_once(tmp_path):
    thoughts = [{"subject": "Plan", "description": "List."}]
    copies = [[], [call("glob", "scheduled")], [call("glob")]]
    rows = [user(1, "Look"), reply(2, "Look") | {"tokens": None}]
    rows += [reply(2, "Looking.", *calls, thoughts=thoughts) for calls in copies]
    assert session(tmp_path, *rows[:-1]).state.pending_tools[0].call.name == "glob"
    found = session(tmp_path, *rows, reply(3, "None."), TOUCHED, {"$set": {"summary": "A look"}})
    state, spend = found.state, found.state.usage.main
    assert (spend.input, spend.output, spend.cache_read, spend.calls) == (80, 30, 120, 2)
    assert (state.tool_calls, state.status, state.title) == (1, "idle", "A look")
    assert state.updated_at == (START + 3) * 1000
    parts = [part for said in found.events(ev.AssistantMessage) for part in said.parts]
    assert parts[:3] == [Text("Look"), Reasoning("**Plan**\n\nList."), Text("ing.")]


@pytest.mark.parametrize("summary", ["<state_snapshot>So far</state_snapshot>", "So far"])
@pytest.mark.parametrize("in_one_row", [False, True])
def test_compression_adds_no_prompt_and_loses_no_usage(tmp_path, summary, in_one_row):
    kept = [user(11, summary, 9), copy(12, "Got it. Thanks for the additional context!", 9)]
    kept += [user(13, "Again", 9), copy(14, "Yes.", 9)]
    removal = {"$patch": {"removeIds": [user(1, "")["id"], reply(2, "")["id"]]}}
    rewrite = [{"$set": {"messages": kept}}] if in_one_row else [*kept, removal]
    found = session(tmp_path, user(1, "Again"), reply(2, "Yes."), REOPENED, *rewrite, user(15, "Again", 9))
    assert (prompts(found), found.state.usage.main.output) == (["Again", "Again"], 15)
    assert found.events(ev.Compacted) == [ev.Compacted("So far")]
    assert len(found.events(ev.AssistantMessage)) == 1


def test_a_rewind_keeps_what_was_spent(tmp_path):
    first = [user(1, "One"), reply(2, "1")]
    rewind = [{"$rewindTo": user(3, "")["id"]}, {"$set": {"messages": first}}]
    found = session(tmp_path, *first, user(3, "Two"), reply(4, "2"), *rewind, user(5, "Two"), reply(6, "2"))
    assert (prompts(found), found.state.usage.main.calls) == (["One", "Two", "Two"], 3)


def test_a_resume_ends_the_turn_of_a_killed_agent(tmp_path):
    killed = [user(1, "Go"), reply(2, "", call("glob", "scheduled")), REOPENED]
    assert session(tmp_path, *killed, message(9, "info", "Welcome")).state.outcome == "interrupted"
    found = session(tmp_path, *killed, user(9, "Please continue."), TOUCHED)
    assert (prompts(found), found.state.status) == (["Go", "Please continue."], "working")


def test_only_what_was_typed_is_a_prompt(tmp_path):
    shell = "I ran the following shell command:\n```sh\nls\n```\n\nThis produced the following result:\n```\nf\n```"
    found = session(
        tmp_path,
        user(1, "<session_context>Today</session_context>"),
        user(2, "<hook_context>Be kind</hook_context>"),
        user(3, shell),
        user(4, "See @f\n--- Content from referenced files ---\nlong"),
        message(5, "user", [{"functionResponse": {"id": "x", "response": {"output": "y"}}}]),
        user(6, "Please continue."),
        user(7, "A long template", displayContent=[{"text": "/review"}]),
        user(8, "User steering update:\n<user_input>\nGently\n</user_input>\nInternal instruction"),
    )
    assert prompts(found) == ["See @f", "/review", "Gently"]
    assert found.events(ev.SystemNote) == [ev.SystemNote("shell", "ls", "f")]


def test_a_start_with_no_prompt_is_no_session(tmp_path):
    rows = [header(), user(1, "<session_context>"), message(2, "info", "An update is out")]
    write_rows(chats(tmp_path) / "session-1.jsonl", rows)
    assert read_all(SOURCE, tmp_path) == []


@pytest.mark.parametrize(
    ("rows", "outcome"),
    [
        ([{"$rewindTo": "x"}, message(2, "error", "[API Error: quota]")], "failed"),
        ([message(2, "info", "Request cancelled."), {"$rewindTo": "x"}], "cancelled"),
        ([reply(2, "", call("glob", "cancelled"))], "cancelled"),
        ([reply(2, "", call("glob", "error"))], None),
        ([reply(2, "")], None),
    ],
)
def test_how_a_turn_ends(tmp_path, rows, outcome):
    assert session(tmp_path, user(1, "Go"), *rows).state.outcome == outcome


@pytest.mark.parametrize(
    ("output", "shown", "code"),
    [
        ("<untrusted_context>\nOutput: a\nError: b\nExit Code: 3\n</untrusted_context>", "a\nError: b", 3),
        ("Output: (empty)\nProcess Group PGID: 7", "", 0),
        ("Output: a\nSignal: 9\nProcess Group PGID: 7", "a\nSignal: 9", None),
        (
            "Command: x\nDirectory: (root)\nOutput: a\nError: (none)\nExit Code: 0\nSignal: 0\nBackground PIDs: (none)",
            "a",
            0,
        ),
    ],
)
def test_a_command_has_its_exit_code(tmp_path, output, shown, code):
    (ran,) = session(tmp_path, reply(1, "", call("run_shell_command", output=output))).events(ev.ToolResult)
    assert (ran.output, ran.exit_code, ran.is_error) == (shown, code, code != 0)


def test_edits_plans_jobs_and_questions(tmp_path):
    display = {"fileDiff": "Index: f\n--- f\n+++ f\n@@ -7,1 +7,1 @@\n-a\n+b\n", "filePath": "/work/f"}
    todos = [{"description": "Ship", "status": "completed"}, {"description": "Rest", "status": "cancelled"}]
    calls = [
        call("replace", args={"file_path": "f"}, resultDisplay=display),
        call("write_todos", args={"todos": todos}),
        call("run_shell_command", output="Command moved to background (PID: 42).", args={"command": "serve"}),
        call("ask_user", "scheduled", args={"questions": [{"question": "Which?"}]}),
    ]
    found = session(tmp_path, reply(1, "", *calls))
    edit, asked = found.events(ev.ToolResult)[0], found.state.pending_tools[0].call
    assert (edit.path, edit.diff) == ("/work/f", "--- a/f\n+++ b/f\n@@ -7,1 +7,1 @@\n-a\n+b\n")
    assert found.events(ev.PlanUpdated) == [ev.PlanUpdated((PlanItem("Ship", "done"),))]
    assert [(job.command, job.pid) for job in found.state.running_jobs] == [("serve", 42)]
    assert (asked.is_question, asked.subject) == (True, "Which?")
    assert not session(tmp_path, reply(1, "", *calls), REOPENED, TOUCHED).state.running_jobs


def test_a_subagent_belongs_to_its_session_wherever_the_files_lie(tmp_path):
    invoked = call("invoke_agent", args={"agent_name": "scout", "prompt": "Find it"}, agentId="kid")
    path = write_rows(tmp_path / "mailed.txt", [header(), user(1, "Go"), reply(2, "", invoked)])
    own = [user(3, "Find it"), reply(4, "", call("complete_task")), {"$set": {"summary": "{}"}}]
    write_rows(tmp_path / "one/kid.jsonl", [header("kid", kind="subagent"), *own])
    main, kid = (read(SOURCE, each)[0] for each in SOURCE.recognise(str(path), path.read_bytes()))
    said = main.state.subagents[kid.state.id]
    assert (said.name, said.role, said.status) == ("Find it", "scout", "done")
    assert (kid.state.owner, kid.state.outcome, kid.state.title) == (main.state.id, "success", "Find it")
    assert SOURCE.recognise(str(path), b'{"sessionId":"a","type":"user"}\n{"projectHash":"b"}') == []


def test_an_imported_history_was_not_spent_here(tmp_path):
    notice = message(1, "info", "Imported") | {"id": "import-1"}
    old = [user(2, "Old", -9), reply(3, "a") | {"timestamp": at(-8)}]
    state = session(tmp_path, notice, *old, user(4, "New"), reply(5, "b")).state
    assert (state.prompts, state.usage.main.calls) == (1, 1)


@pytest.mark.parametrize(
    ("project", "file", "text", "said", "cwd"),
    [
        ("app", "tmp/app/.project_root", "/marked\n", "", "/marked"),
        ("app", "projects.json", '{"projects": {"/listed": "app"}}', "", "/listed"),
        (HASH, "projects.json", json.dumps({"projects": {"/other": "x", CWD: "my-app"}}), "", CWD),
        (HASH, "projects.json", "{", f"Wrote /etc/x and\n{CWD}/src/a.py.", CWD),
        (HASH, "projects.json", "{}", "Wrote /work/other/a.py", ""),
    ],
)
def test_the_folder_of_a_session(tmp_path, project, file, text, said, cwd):
    document(tmp_path, reply(1, said), project=project)
    (tmp_path / ".gemini" / file).write_text(text)
    assert read_all(SOURCE, tmp_path)[0].state.cwd == cwd


def test_a_document_is_read_up_to_its_damage(tmp_path):
    path = document(tmp_path, user(1, "Go"), reply(2, "Cut \ud83d", call("glob")), reply(3, "Last"))
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes())
    (whole,) = read(SOURCE, *SOURCE.recognise(str(path), path.read_bytes()))
    assert (whole.state.title, whole.state.usage.main.calls, whole.problems) == ("Old times", 2, [])
    path.write_bytes(path.read_bytes().partition(b"Last")[0])
    (cut,) = read_all(SOURCE, tmp_path)
    assert (cut.state.prompts, cut.state.tool_calls, cut.state.usage.main.calls, len(cut.problems)) == (
        1,
    ) * 4


@pytest.mark.prevents("stale index")
def test_a_session_in_both_formats_counts_once(tmp_path):
    home, old = tmp_path / "home", [user(1, "Old"), reply(2, "", call("glob")), reply(3, "a")]
    document(home, *old)
    write_rows(chats(home) / "session-1.jsonl", [header(), *old, REOPENED, user(8, "New"), reply(9, "b")])
    (listed,) = json.loads(subprocess.run(["zsx", "ls", "--json"], capture_output=True, check=True).stdout)
    assert (listed["prompts"], listed["tool_calls"]["main"], listed["usage"]["main"]["output"]) == (2, 1, 45)


@pytest.mark.prevents("stale index")
def test_both_formats_are_listed_side_by_side_and_either_may_be_rewritten_shorter(tmp_path, folders):
    home, rows = tmp_path / "home", [user(1, "First"), reply(2, "a"), user(3, "Second"), reply(4, "b")]
    others = [user(5, "First"), reply(6, "a"), user(7, "Second"), reply(8, "b")]
    for turns in (2, 1):
        document(home, *rows[: 2 * turns])
        write_rows(chats(home) / "session-2.jsonl", [header("two"), *others[: 2 * turns]])
        assert {id: state.prompts for id, state in listed(folders).items()} == {"one": turns, "two": turns}
        with closing(Sessions(folders)) as sessions:
            assert in_full(sessions) == read_afresh()


@pytest.mark.prevents("stale index")
def test_where_sessions_are_found(tmp_path):
    folder = chats(tmp_path / "moved", "tmp")
    wanted = [
        write_rows(folder / name, []) for name in ("one/kid.jsonl", "session-1.json", "session-2.jsonl")
    ]
    for name in ("logs.json", "logs/session-1.jsonl", "chats/session-2.jsonl.tmp-9"):
        write_rows(folder.parent / name, [])
    assert transcripts_of(SOURCE, tmp_path) == []
    found = transcripts_of(SOURCE, tmp_path, {"GEMINI_CLI_HOME": str(tmp_path / "moved")})
    assert [each.path for each in found] == list(map(os.fspath, wanted))
    for extra in folder.parents[1:4]:
        assert [place.path for place in SOURCE.places(str(extra))] == [str(folder.parents[1])]


ROWS = st.one_of(
    st.builds(user, st.integers(1, 4), st.sampled_from(["Go", "<state_snapshot>", "<session_context>"])),
    st.builds(
        reply, st.integers(5, 8), st.just("a"), st.builds(call, st.just("glob"), st.sampled_from(STATUSES))
    ),
    st.builds(copy, st.integers(9, 12), st.just("a"), st.just(1)),
    st.sampled_from([TOUCHED, REOPENED, {"$rewindTo": "x"}, {"$patch": {}}]),
)


@given(st.lists(ROWS, max_size=12))
def test_in_any_order_each_request_counts_once(tmp_path, rows):
    found = session(tmp_path, user(20, "First"), *rows)
    assert found.state.usage.main.calls == len({row["id"] for row in rows if "tokens" in row})


def test_a_job_ends_with_its_process_though_no_record_says_so(folders, monkeypatch):
    monkeypatch.setattr(GeminiSource, "presence", lambda *_: {"one": Presence()})
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as job:
        output = f"Command moved to background (PID: {job.pid})."
        rows = [
            header(),
            user(1, "Go"),
            reply(2, "", call("run_shell_command", output=output)),
            reply(3, "Ok"),
        ]
        write_rows(Path.home() / ".gemini/tmp/app/chats/session-1.jsonl", rows)
        assert len(listed(folders)["one"].running_jobs) == 1
    assert listed(folders)["one"].running_jobs == []


def test_a_replaced_reply_whose_prompt_is_split_otherwise_counts_once(tmp_path):
    uncached = reply(1, "Hi") | {"tokens": {"input": 100, "output": 10}}
    assert session(tmp_path, uncached, reply(1, "Hi")).state.usage.total.total == 115
