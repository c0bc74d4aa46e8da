"""What Codex's rows show."""

import json

import pytest

from tests.sources.codex_data import (
    MODEL,
    A,
    begin,
    call,
    custom,
    event,
    finish,
    header,
    item,
    message,
    output,
    ran,
    response,
    row,
    save,
    script_output,
    stamp,
    timed,
)
from tests.sources.helpers import read_all, write_rows
from tests.sources.watched import notes, outcomes, parts, prompts
from zsx.core import events as ev
from zsx.core.values import PlanItem, Reasoning, Text
from zsx.sources.codex import CodexSource

CONTEXT = "<environment_context>\n<cwd>/old</cwd>\n</environment_context>"
PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n x\n-y\n+z\n*** Add File: b.py\n+new\n*** End Patch"
DIFFS = [
    ("/work/a.py", "--- a/work/a.py\n+++ b/work/a.py\n@@ -1,2 +1,2 @@\n x\n-y\n+z\n"),
    ("/work/b.py", "--- a/work/b.py\n+++ b/work/b.py\n@@ -0,0 +1,1 @@\n+new\n"),
]
CHANGES = {
    "/work/a.py": {"type": "update", "unified_diff": "@@ -1,2 +1,2 @@\n x\n-y\n+z\n"},
    "/work/b.py": {"type": "add", "content": "new\n"},
}


@pytest.fixture
def told(tmp_path):
    def told(*rows):
        save(tmp_path, header(), *rows)
        (found,) = read_all(CodexSource(), tmp_path)
        assert found.problems == []
        return found

    return told


def results(found):
    return [
        (each.subject, each.output, each.is_error, each.exit_code) for each in found.events(ev.ToolResult)
    ]


def test_what_is_logged_twice_shows_once(told):
    found = told(
        message("developer", "Rules"),
        message("user", "Looks typed", "agents_md.instructions"),
        *begin("Fix it"),
        item("Reasoning", summary_text=["Hm."]),
        response("reasoning", summary=[{"type": "summary_text", "text": "Hm."}], encrypted_content="x"),
        *finish("Yes."),
        *begin("Fix it"),
        *finish("Yes."),
    )
    assert (prompts(found), outcomes(found)) == (["Fix it"] * 2, ["success"] * 2)
    assert parts(found) == [Reasoning("Hm."), Text("Yes."), Text("Yes.")]
    assert (found.state.native_id, found.state.cwd, found.state.model) == (A, "/work", MODEL)


def test_a_row_that_is_written_again_shows_once(told):
    turn = timed({"ordinal": number} | each for number, each in enumerate([*begin(), *finish()]))
    found = told(*turn, *turn)
    assert (prompts(found), parts(found)) == (["Go"], [Text("Done.")])


def test_older_versions_log_prompts_as_events_and_no_turns(told):
    rows = [message("user", "# AGENTS.md instructions for /work"), message("user", CONTEXT)]
    for text in ("One", "<my_tag> two"):
        rows += [message("user", text), event("user_message", message=text, kind="plain")]
        rows += [event("agent_message", message="Yes."), message("assistant", "Yes.")]
    found = told(*rows, message("user", "Warning: use the tool for patches."))
    assert (prompts(found), parts(found)) == (["One", "<my_tag> two"], [Text("Yes.")] * 2)
    assert outcomes(found) == ["success"] * 2


def test_the_oldest_format_has_no_envelope_and_no_usage(tmp_path):
    failure = json.dumps({"output": "no", "metadata": {"exit_code": 2}})
    rows = [
        message("user", CONTEXT),
        message("user", "Go"),
        call("c1", "shell", command=["bash", "-lc", "make"]),
    ]
    rows += [output("c1", failure), message("assistant", "No.")]
    flat = [{"id": A, "timestamp": stamp(0)}, {"record_type": "state"}, *(each["payload"] for each in rows)]
    write_rows(tmp_path / ".codex/sessions/rollout-old.jsonl", flat)
    (found,) = read_all(CodexSource(), tmp_path)
    assert (prompts(found), results(found), found.problems) == (["Go"], [("make", "no", True, 2)], [])
    state = found.state
    assert (state.native_id, state.cwd, state.outcome) == (A, "/old", "success")
    assert (state.usage.incomplete, state.usage.total.calls) == (True, 0)


def test_a_prompt_during_a_turn_joins_it(told):
    found = told(*begin("One"), call("c1", "view_image", path="a.png"), *begin("Two")[2:], output("c1", "ok"))
    assert (prompts(found), outcomes(found)) == (["One", "Two"], [])
    assert results(found) == [("a.png", "ok", False, None)]


def test_how_turns_end(told):
    error = {"message": json.dumps({"error": {"message": "Over quota"}})}
    found = told(
        *begin(),
        event("task_complete", error=error),
        *begin(),
        event("turn_aborted"),
        message("user", "<turn_aborted>\nThe user interrupted.</turn_aborted>"),
        *begin(),
        call("c1", "exec_command", cmd="sleep 99"),
        *begin(),
        event("error", message="Lost"),
    )
    assert (outcomes(found), found.state.prompts) == (["failed", "cancelled", "interrupted", "failed"], 4)
    assert [text for kind, text, _ in notes(found) if kind == "error"] == ["Over quota", "Lost"]


def test_a_calls_own_status_says_nothing_of_its_command(told):
    asked = [*begin(), call("c1", "exec_command", cmd="make")]
    (pending,) = told(*asked).state.pending_tools
    assert (pending.call.subject, pending.call.is_shell) == ("make", True)
    wrapped = output("c1", "Chunk ID: 1\nWall time: 1 seconds\nProcess exited with code 2\nOutput:\nno")
    for ending in ([wrapped], [ran("c1", "make", 2, "no"), wrapped], [wrapped, ran("c1", "make", 2, "no")]):
        assert results(told(*asked, *ending)) == [("make", "no", True, 2)]


def test_every_kind_of_call_counts_once(told):
    search = response("web_search_call", status="completed", action={"type": "search", "query": "zsx"})
    shell = response("local_shell_call", call_id="c1", action={"command": ["ls", "a b"]})
    question = call("c2", "request_user_input", questions=[{"question": "Which?"}])
    found = told(*begin(), search, search, shell, shell, output("c1", "aborted"), question)
    assert [(part.subject, part.is_question) for part in parts(found)] == [
        ("zsx", False),
        ("zsx", False),
        ("ls 'a b'", False),
        ("Which?", True),
    ]
    assert results(found)[-1] == ("ls 'a b'", "aborted", True, None)


@pytest.mark.parametrize(
    "rows",
    [
        [custom("c1", "apply_patch", PATCH), output("c1", "Success.")],
        [call("c1", "shell", command=["apply_patch", PATCH]), output("c1", "Success.")],
        [
            custom("c1", "apply_patch", "?"),
            item("FileChange", id="c1", changes=CHANGES),
            output("c1", "Success."),
        ],
        [custom("c1", "exec", f"await tools.apply_patch({json.dumps(PATCH)})"), script_output("c1", "{}")],
        [
            custom("c1", "exec", f"await tools.apply_patch(String.raw`{PATCH}`)"),
            item("FileChange", id="exec-1", changes=CHANGES),
            script_output("c1", "{}"),
        ],
    ],
)
def test_a_patch_gives_a_diff_for_each_file(told, rows):
    found = told(*begin(), *rows, *finish())
    assert [(each.path, each.diff) for each in found.events(ev.ToolResult)] == DIFFS
    assert (found.state.tool_calls, found.state.edit_count) == (1, 2)


@pytest.mark.parametrize(
    "rows",
    [
        [custom("c1", "apply_patch", PATCH), output("c1", "apply_patch verification failed: no such line")],
        [
            custom("c1", "exec", f"tools.apply_patch(`{PATCH}`)"),
            item("FileChange", id="exec-1", changes=CHANGES, status="declined"),
            script_output("c1"),
        ],
    ],
)
def test_a_patch_that_failed_is_no_edit(told, rows):
    found = told(*begin(), *rows)
    assert [(each.subject, each.is_error) for each in found.events(ev.ToolResult)] == [("a.py, b.py", True)]
    assert found.state.edit_count == 0


def script(id, *commands):
    return custom(
        id, "exec", "".join(f"await tools.exec_command({{cmd: {json.dumps(c)}}});" for c in commands)
    )


def test_a_script_is_one_call_and_shows_as_its_commands(told):
    asked = [*begin(), script("c1", 'echo "é"', "make"), ran("exec-1", 'echo "é"', 0, "é")]
    (pending,) = told(*asked).state.pending_tools
    assert (pending.call.subject, pending.call.is_shell) == ('echo "é"\nmake', True)
    found = told(*asked, ran("exec-2", "make", 2, "no"), script_output("c1", "é", "no"), *finish())
    assert results(found) == [('echo "é"', "é", False, 0), ("make", "no", True, 2)]
    assert found.state.tool_calls == 1


def test_a_script_shows_what_its_commands_do_not(told):
    found = told(
        *begin(),
        custom("c1", "exec", "text(6 * 7)"),
        script_output("c1", "42"),
        script("c2", "ls"),
        ran("exec-1", "ls"),
        script_output("c2", "TypeError", headline="Script failed"),
        script("c3", "make"),
        script_output("c3", json.dumps({"exit_code": 2, "output": "no"})),
    )
    assert results(found) == [
        ("text(6 * 7)", "42", False, None),
        ("ls", "", False, 0),
        ("ls", "TypeError", True, None),
        ("make", "no", True, 2),
    ]


def test_an_interrupted_script_says_so_once(told):
    stopped = [output("c1", "aborted by user"), event("turn_aborted"), ran("exec-1", "sleep 99", -1)]
    assert results(told(*begin(), script("c1", "sleep 99"), *stopped)) == [
        ("sleep 99", "aborted by user", True, None)
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_so_does_one_whose_command_was_denied(told, order):
    declined = item("CommandExecution", id="exec-1", command=["sh", "-c", "touch a"], status="declined")
    found = told(*begin(), script("c1", "touch a"), *[output("c1", "aborted by user"), declined][::order])
    assert [(subject, failed) for subject, _, failed, _ in results(found)] == [("touch a", True)]


def running(process, status):
    return row(
        "world_state", state={"command_sessions": {"sessions": {process: status and {"status": status}}}}
    )


@pytest.mark.parametrize(
    "start",
    [
        [
            call("c1", "exec_command", cmd="make"),
            output("c1", "Process running with session ID 7\nOutput:\n"),
        ],
        [script("c1", "make"), script_output("c1", json.dumps({"session_id": 7, "output": ""}))],
        [script("c1", "make"), script_output("c1"), running("7", "Running")],
    ],
)
def test_a_job_may_outlive_its_turn(told, start):
    rows = [*begin(), *start, *finish()]
    assert [(job.id, job.command) for job in told(*rows).state.running_jobs] == [("7", "make")]
    found = told(*rows, ran("c1", "make", 2, "no", process_id="7"), running("7", None))
    assert (found.events(ev.JobEnded), found.state.in_turn) == ([ev.JobEnded("7", 2, False, "no")], False)


def test_a_jobs_end_answers_only_the_call_that_waits_for_it(told):
    started = [*begin(), script("c1", "make"), script_output("c1"), running("7", "Running")]
    ended = ran("exec-1", "make", process_id="7")
    assert len(told(*started, script("c2", "ls"), ended).state.pending_tools) == 1
    poll = custom("c2", "exec", "await tools.write_stdin({session_id: 7})")
    found = told(*started, poll, ended, script_output("c2"))
    assert (parts(found)[-1].subject, results(found)[1:]) == ("job 7", [("make", "", False, 0)])
    polled = [
        call("c2", "write_stdin", session_id=7),
        output("c2", "Process exited with code 0\nOutput:\nok"),
    ]
    assert told(*started, *polled).events(ev.JobEnded) == [ev.JobEnded("7", 0, False, "ok")]


def test_plans(told):
    plan = [{"step": "Read", "status": "completed"}, {"step": "Fix", "status": "in_progress"}]
    for asked in (call("c1", "update_plan", plan=plan), custom("c1", "exec", f"tools.update_plan({plan})")):
        assert told(*begin(), asked).state.plan == (PlanItem("Read", "done"), PlanItem("Fix", "in_progress"))


def test_a_compaction_shows_once_and_its_summary_is_no_reply(told):
    found = told(
        *begin(),
        message("assistant", "All is well.") | {"metadata": {"compaction_output": True}},
        row("compacted", message="Another language model started this.\nAll is well."),
        item("ContextCompaction"),
    )
    assert (found.events(ev.Compacted), parts(found)) == ([ev.Compacted("All is well.")], [])


def test_the_users_shell_line_and_a_review_are_no_prompts(told):
    line = "<user_shell_command>\n<command>\nls\n</command>\n<result>\nExit code: 0\nOutput:\na</result>"
    found = told(
        ran("s1", "ls", 0, "a", source="user_shell"),
        message("user", line),
        event("entered_review_mode", user_facing_hint="my changes"),
        event("user_message", message="Review the changes."),
        event("exited_review_mode"),
        *begin(),
    )
    assert (prompts(found), notes(found)) == (
        ["Go"],
        [("shell", "ls", "a"), ("info", "/review my changes", "")],
    )


def test_what_only_some_versions_log(told):
    found = told(
        *begin(),
        event("thread_name_updated", thread_name="Mine"),
        response("image_generation_call", id="i1", revised_prompt="A cat"),
        call("c1", "lookup", key="x"),
        output("c1", {"content": "No such name", "success": False}),
        message("user", '<subagent_notification>{"status":{"completed":"Fine."}}</subagent_notification>'),
        event("thread_rolled_back"),
    )
    assert results(found) == [("A cat", "", False, None), ("x", "No such name", True, None)]
    assert [(kind, detail) for kind, _, detail in notes(found)] == [("subagent", "Fine."), ("info", "")]
    assert (found.state.title, found.state.prompts) == ("Mine", 1)


def test_an_unknown_row_is_named(tmp_path):
    quiet = [event("novel_progress"), response("ghost_snapshot"), row("inter_agent_communication_metadata")]
    save(tmp_path, header(), *quiet, row("novel"), *begin())
    (found,) = read_all(CodexSource(), tmp_path)
    assert (prompts(found), found.problems) == (["Go"], [(5, 'a record of the unknown kind "novel"')])
