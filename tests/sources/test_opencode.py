"""What OpenCode's records come to."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sources.helpers import read_all
from tests.sources.opencode_data import T, counts, execute, reply, save, save_2, text, tool, user
from zsx.core import events as ev
from zsx.core.usage import Tokens
from zsx.core.values import PlanItem
from zsx.sources.opencode import OpenCodeSource
from zsx.sources.scribe import session_id

ABORTED = {"name": "MessageAbortedError", "data": {"message": "Aborted"}}
PATCH = "Index: a\n=====\n--- a\n+++ a\n@@ -1 +1 @@\n-x\n+y\n"


def sessions(home):
    return {each.thread.native_id: each for each in read_all(OpenCodeSource(), home)}


@pytest.fixture
def told(tmp_path):
    def told(*messages, store=save, **session):
        store(tmp_path, *messages, **session)
        found = sessions(tmp_path)["ses_a"]
        assert found.problems == []
        return found

    return told


def spent(found):
    return [event.tokens for event in found.events(ev.UsageRecorded) if not event.incomplete]


def outcomes(found):
    return [event.outcome for event in found.events(ev.TurnEnded)]


def notes(found):
    return [(note.kind, note.message, note.detail) for note in found.events(ev.SystemNote)]


def test_a_turn(told):
    thought = {"type": "reasoning", "text": "Hm.", "time": {"start": T, "end": T + 11}}
    slow = tool("bash", 12, 19, {"command": "make"}, output="no", metadata={"exit": 2})
    quick = tool(
        "read", 13, 14, {"filePath": "/work/a.png"}, attachments=[{"mime": "image/png", "url": "data:x"}]
    )
    found = told(
        user(
            1,
            '"Fix \\"it\\" now"',
            text("a file's content", synthetic=True),
            {"type": "file", "mime": "image/png"},
        ),
        reply(
            10, 20, {"type": "step-start"}, thought, slow, quick, tokens=counts(7, 5, 3, 100, 20), cost=0.25
        ),
        reply(21, 30, text("Done.\u2028Really.", 29)),
        title="Mending",
    )
    state = found.state
    assert (state.title, state.cwd, state.model, state.outcome) == ("Mending", "/work", "m", "success")
    assert [event.text for event in found.events(ev.UserMessage)] == ['Fix "it" now\n[image]']
    assert [
        (r.subject, r.output, r.exit_code, r.is_error, r.duration_ms) for r in found.events(ev.ToolResult)
    ] == [
        ("/work/a.png", "[image]", None, False, 1),
        ("make", "no", 2, True, 7),
    ]
    replies = found.events(ev.AssistantMessage)
    assert (replies[0].reasoning, replies[-1].text) == ("Hm.", "Done.\u2028Really.")
    assert spent(found) == [Tokens(7, 8, 100, 20), Tokens(10, 5)]
    assert [event.cost_ticks for event in found.events(ev.UsageRecorded)] == [2_500_000_000, None]
    assert (state.tool_calls, state.usage.incomplete) == (2, False)


def test_a_placeholder_is_no_title_and_an_archived_session_says_so(told):
    found = told(user(1, "Hello"), title="New session - 2026-01-02T03:04:05.678Z", time_archived=T + 5)
    assert (found.state.title, found.thread.archived) == ("Hello", True)


@pytest.mark.parametrize(
    ("version", "message", "expected"),
    [
        ("1.3.16", {}, (100, 70)),
        ("local", {}, (100, 70)),
        ("1.3.15", {}, (100, 50)),
        ("1.3.15", {"providerID": "google"}, (100, 70)),
        ("1.2.0", {"tokens": counts(100, 50, 20, 30, total=200)}, (100, 70)),
        ("1.19.5", {"tokens": counts(100, 50, 20, 30, total=180)}, (100, 50)),
        ("0.9.0", {"finish": None}, (70, 50)),
        ("0.9.0", {"finish": None, "providerID": "anthropic"}, (100, 50)),
    ],
)
def test_counts_mean_what_they_meant_to_their_version(told, version, message, expected):
    found = told(reply(1, 2, **{"tokens": counts(100, 50, 20, 30)} | message), version=version)
    assert spent(found) == [Tokens(*expected, 30)]


@pytest.mark.parametrize(("finish", "expected"), [(None, [1, 2]), ("stop", [2])])
def test_an_old_message_counts_each_of_its_steps(told, finish, expected):
    steps = [{"type": "step-finish", "tokens": counts(sent)} for sent in (1, 2)]
    found = told(user(1, "Go"), reply(2, 9, *steps, tokens=counts(2), finish=finish))
    assert ([tokens.input for tokens in spent(found)], outcomes(found)) == (expected, ["success"])


def test_a_subagent(tmp_path):
    task = tool("task", 3, 9, {"description": "Look"}, metadata={"sessionId": "ses_b"})
    save(tmp_path, user(1, "Go"), reply(2, 10, task))
    save(tmp_path, user(4, "Look"), id="ses_b", parent_id="ses_a", title="Look (@explore subagent)")
    parent, child = sessions(tmp_path).values()
    assert (child.thread.owner, child.thread.title, child.thread.role) == ("ses_a", "Look", "explore")
    assert parent.events(ev.ToolResult)[0].subagent == child.thread.id
    assert parent.state.subagents[child.thread.id].status == "done"


def test_a_fork_shows_its_history_and_counts_none_of_it(told):
    task = tool("task", 3, 4, metadata={"sessionId": "ses_b"})
    history = [user(1, "Old"), reply(2, 5, task), reply(6, None, tool("bash", 7))]
    fresh = told(*history, time_created=T + 50).state
    assert (fresh.prompts, fresh.tool_calls, fresh.in_turn, fresh.subagents) == (0, 0, False, {})
    found = told(*history, user(60, "New"), reply(61, 62, text("Yes")), time_created=T + 50)
    assert len(found.events(ev.UserMessage)) == 2
    assert (found.state.prompts, found.state.tool_calls, spent(found)) == (1, 0, [Tokens(10, 5)])
    assert not found.state.usage.incomplete


@pytest.mark.parametrize("again", [text("Continue", synthetic=True), text("Go")])
def test_compaction_is_paid_for_and_adds_no_prompt(told, again):
    found = told(
        user(1, "Go"),
        reply(2, 4, tool("read", 3, 4)),
        user(5, {"type": "compaction", "auto": True, "overflow": True}),
        reply(6, 7, text("So far"), summary=True, modelID="small"),
        user(8, again),
        reply(9, 10, text("Done")),
    )
    assert found.events(ev.Compacted) == [ev.Compacted("So far")]
    assert [event.model for event in found.events(ev.UsageRecorded)] == ["m", "small", "m"]
    assert (found.state.prompts, outcomes(found)) == (1, ["success"])


@pytest.mark.parametrize(
    ("last", "outcome", "detail", "incomplete"),
    [
        (reply(2, 3, error=ABORTED), "cancelled", "", True),
        (reply(2, 3, error={"name": "APIError", "data": {"message": "No key"}}), "failed", "No key", False),
        (reply(2, 3, text("Yes"), tokens=None), "success", "", True),
        (
            reply(2, 5, tool("question", 3, 4, error="The user dismissed this question")),
            "cancelled",
            "",
            False,
        ),
        (reply(2, 5, tool("read", 3, 4), finish="stop"), None, "", False),
        (reply(2, None, tool("bash", 3)), None, "", False),
    ],
)
def test_how_a_turn_ends(told, last, outcome, detail, incomplete):
    state = told(user(1, "Go"), last).state
    assert (state.outcome, state.outcome_detail, state.usage.incomplete) == (outcome, detail, incomplete)


def test_a_step_is_lost_only_once_another_begins(told):
    killed = [
        user(1, "Go"),
        reply(2, None, tool("task", 3, metadata={"sessionId": "ses_b"})),
        user(900_000, "On"),
    ]
    queued = told(*killed).state
    assert (queued.prompts, len(queued.pending_tools), queued.usage.incomplete) == (2, 1, False)
    found = told(*killed, reply(900_001, 900_002, text("Yes")))
    assert (outcomes(found), found.state.usage.incomplete) == (["interrupted", "success"], True)
    assert found.state.subagents[session_id("opencode", "ses_b")].status == "interrupted"


def test_the_users_own_command_is_a_note(told):
    found = told(
        user(1, text("The following tool was executed by the user", synthetic=True)),
        reply(2, 4, tool("bash", 3, 4, {"command": "ls"}, output="a"), finish=None, tokens=counts(0, 0)),
    )
    state = found.state
    assert notes(found) == [("shell", "ls", "a")]
    assert (state.prompts, state.tool_calls, state.in_turn, state.usage.incomplete) == (0, 0, False, False)


def test_edits_plans_and_questions(told):
    files = [
        {"filePath": "/work/b", "patch": PATCH},
        {"filePath": "/work/c", "movePath": "/work/d", "diff": PATCH},
    ]
    todos = [
        {"content": "A", "status": "completed"},
        {"content": "B", "status": "cancelled"},
        {"content": "C"},
    ]
    found = told(
        reply(
            1,
            None,
            tool("edit", 2, 3, {"filePath": "a"}, metadata={"diff": PATCH}),
            tool("apply_patch", 4, 5, metadata={"files": files}),
            tool("write", 6, 7, {"filePath": "/work/e", "content": "y\n"}),
            tool("edit", 8, 9, {"filePath": "/work/f", "oldString": "x", "newString": "y"}),
            tool("edit", 10, 11, {"filePath": "/work/g"}, error="Not found"),
            tool("todowrite", 12, 13, {"todos": todos}),
            tool("question", 14, None, {"questions": [{"question": "Which?"}]}),
        )
    )
    assert list(found.state.modified_files) == [f"/work/{name}" for name in "abdef"]
    diffs = [result.diff for result in found.events(ev.ToolResult) if result.diff]
    assert all(diff.startswith("--- ") and diff.endswith("+y\n") for diff in diffs)
    assert found.state.plan == (PlanItem("A", "done"), PlanItem("C"))
    assert [(each.call.subject, each.call.is_question) for each in found.state.pending_tools] == [
        ("Which?", True)
    ]


def test_a_bad_record_costs_only_itself(tmp_path):
    save(tmp_path, user(1, "Half \ud83d"), reply(2, 3, '{"type":"te', {"type": "hologram"}, text("Yes")))
    found = sessions(tmp_path)["ses_a"]
    assert [problem.reason for problem in found.problems] == [
        "the line is not valid JSON",
        'a record of the unknown kind "part hologram"',
    ]
    assert (found.state.title, spent(found)) == ("Half \ufffd", [Tokens(10, 5)])
    assert found.events(ev.AssistantMessage)[0].text == "Yes"


@settings(max_examples=15)
@given(st.lists(st.integers(1, 8), max_size=3), st.integers(1, 6), st.integers(3, 14))
def test_a_later_reading_only_adds_events(lengths, text_ends, queued_at):
    calls = [(3 + number, 3 + number + length) for number, length in enumerate(lengths)]

    def as_of(now):
        said = text("Well", 2 + text_ends) if now >= 2 + text_ends else text("", time={"start": T + 2})
        parts = [tool("bash", start, end if end <= now else None) for start, end in calls if start <= now]
        step = reply(2, 15 if now >= 15 else None, said, *parts)
        asked_at = max(queued_at, 2 + text_ends)
        return [
            user(1, "Go"),
            step,
            *[user(asked_at, "And")][: now >= asked_at],
            *[reply(16, 17)][: now >= 17],
        ]

    before = []
    with tempfile.TemporaryDirectory() as home:
        for now in range(2, 18):
            save(Path(home), *as_of(now))
            found = sessions(Path(home))["ses_a"]
            events = [record.event for record in found.records]
            assert events[: len(before)] == before
            before = events
    assert (found.state.prompts, found.state.tool_calls, outcomes(found)) == (2, len(calls), ["success"])


def step_2(at, *content, **more):
    time = {"created": T + at, "completed": T + at + 1}
    data = {
        "model": {"id": "m2"},
        "content": content,
        "finish": "stop",
        "tokens": counts(7, 5, 3),
        "time": time,
    }
    return "assistant", at, data | more


def call_2(name, arguments, output="", **metadata):
    state = {"status": "completed", "input": arguments, "content": [text(output)], "metadata": metadata}
    return {"type": "tool", "id": name, "name": name, "state": state}


def test_version_2(told):
    job = call_2("shell", {"command": "make"}, "Output is streaming to: /o", status="running", shellID="sh_1")
    edit = call_2("edit", {"path": "a"}, files=[{"file": "a", "patch": PATCH}])
    child = call_2("subagent", {"description": "Look"}, sessionID="ses_b", status="running")
    found = told(
        ("user", 1, {"text": "Go", "files": [{"mime": "image/png", "name": "a.png", "data": "AAAA"}]}),
        step_2(2, job, edit, child, finish="tool-calls"),
        ("synthetic", 4, {"text": "…", "metadata": {"source": "shell", "shellID": "sh_1", "exit": 2}}),
        ("compaction", 5, {"status": "completed", "summary": "So far", "tokens": counts()}),
        ("idle", 6, {"outcome": "interrupted"}),
        ("shell", 7, {"command": "ls", "status": "exited", "output": {"output": "a"}}),
        ("model-switched", 8, {"model": {"id": "m2"}}),
        ("user", 9, {"text": "Again"}),
        step_2(10, finish="error", tokens=None, error={"type": "provider", "message": "No", "status": 400}),
        store=save_2,
    )
    state = found.state
    assert found.events(ev.UserMessage)[0].text == "Go\n[image: a.png]"
    assert (state.prompts, state.tool_calls, state.model, [*state.modified_files]) == (
        2,
        3,
        "m2",
        ["/work/a"],
    )
    assert (state.jobs["sh_1"].output_path, state.jobs["sh_1"].exit_code) == ("/o", 2)
    assert [each.status for each in state.subagents.values()] == ["running"]
    assert (spent(found), state.usage.incomplete) == ([Tokens(7, 8), Tokens(10, 5)], False)
    assert (outcomes(found), state.context.compactions) == (["cancelled", "failed"], 1)
    assert notes(found) == [("shell", "ls", "a"), ("error", "No", "")]


def test_a_fork_in_version_2_names_its_origin_and_may_keep_parts_apart(tmp_path):
    path = save_2(tmp_path, step_2(1), step_2(20), time_created=T + 10, fork_session_id="ses_0")
    execute(
        path,
        """CREATE TABLE session_part (message_id, ordinal, data);
        INSERT INTO session_part VALUES ('msg_ses_a_001', 0, '{"type":"text","text":"Apart"}')""",
    )
    found = sessions(tmp_path)["ses_a"]
    assert (found.thread.parent, spent(found)) == ("ses_0", [Tokens(7, 8)])
    assert found.events(ev.AssistantMessage)[0].text == "Apart"


def test_a_session_that_version_2_took_over_counts_once(tmp_path):
    save(tmp_path, user(1, "Old"), reply(2, 3, text("Yes")), title="Before")
    copies = [("user", 1, {"text": "Old"}), step_2(2)]
    save_2(tmp_path, *copies, ("user", 8, {"text": "New"}), step_2(9), title="After", time_updated=T + 9)
    (found,) = read_all(OpenCodeSource(), tmp_path)
    assert (found.state.title, found.state.prompts) == ("After", 2)
    assert spent(found) == [Tokens(10, 5), Tokens(7, 8)]
