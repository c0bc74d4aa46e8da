"""A session of each agent that uses much of its format, saved with its records spoilt."""

import json
import sqlite3
from contextlib import closing

from tests.fuzz.mutating import as_json, spoilt_lines, spoilt_records
from tests.sources import claude_data, codex_data, opencode_data, test_gemini, test_pi


def claude(home, random):
    d = claude_data
    patch = [{"oldStart": 1, "oldLines": 1, "newStart": 1, "newLines": 1, "lines": ["-a", "+b"]}]
    cached = d.counts(cache_read_input_tokens=5, cache_creation={"ephemeral_1h_input_tokens": 1})
    rows = [
        d.typed("Go"),
        d.assistant("m0", {"type": "thinking", "thinking": "Hm"}, usage=cached),
        d.call("a", "Bash", command="ls", run_in_background=True),
        d.result("a", "Exit code 1", backgroundTaskId="b1", stdout="x"),
        d.call("b", "Edit", file_path="/work/a.py", old_string="a", new_string="b"),
        d.result("b", filePath="/work/a.py", structuredPatch=patch),
        d.call("c", "Task", description="Look", prompt="Look", subagent_type="Explore"),
        *d.sidechain([d.user("Look"), d.answer("s1")]),
        d.result("c", agentId="x", status="completed", totalDurationMs=5),
        d.call("d", "TodoWrite", todos=[{"content": "One", "status": "pending"}]),
        d.result("d"),
        d.queued(d.notification("b1", "completed", "Done (exit code 0)"), "task-notification"),
        d.row("system", subtype="compact_boundary", compactMetadata={"trigger": "auto", "preTokens": 9}),
        {"type": "custom-title", "customTitle": "Named"},
        d.answer("m1", at=5),
        d.answer("m2", "You've hit your limit · resets 3pm (UTC)", 6, isApiErrorMessage=True),
    ]
    return _saved(random, d.save(home), [{"sessionId": d.A} | row for row in rows])


def codex(home, random):
    d = codex_data
    limits = {"primary": {"used_percent": 100.0, "window_minutes": 300, "resets_at": d.T // 1000 + 60}}
    rows = [
        random.choice([d.header(), d.header(forked_from_id=d.A), d.spawned(d.A, random.choice([d.A, d.B]))]),
        *d.begin(turn="t"),
        d.call("a", "exec_command", cmd="ls", yield_time_ms=5),
        d.ran("a", "ls", 1, "out", duration={"secs": 1, "nanos": 5}),
        d.output("a", "Process running with session ID 7\nOutput:\nx"),
        d.custom("b", "apply_patch", "*** Begin Patch\n*** Update File: a\n@@\n-a\n+b\n*** End Patch"),
        d.output("b", '{"output": "Success", "metadata": {"exit_code": 0}}'),
        d.custom("c", "exec", 'await tools.exec_command({cmd: "ls"})'),
        d.script_output("c", "x"),
        d.call("d", "update_plan", plan=[{"step": "One", "status": "pending"}]),
        d.record("r", 10),
        d.counted(30, 20),
        d.event("token_count", rate_limits=limits),
        d.row("compacted", message="So far"),
        d.event("thread_rolled_back", num_turns=1),
        *d.finish(),
    ]
    return _saved(random, d.save(home), d.timed(rows))


def _gemini_messages():
    d = test_gemini
    edit = d.call("replace", args={"file_path": "a"}, resultDisplay={"fileDiff": "@@ -1 +1 @@\n-a\n+b\n"})
    plan = d.call("write_todos", args={"todos": [{"description": "One", "status": "pending"}]})
    return [
        d.user(1, "Go"),
        d.reply(
            2, "", d.call("run_shell_command", args={"command": "ls"}, output="Exit Code: 1"), edit, plan
        ),
        d.reply(3, "Done", thoughts=[{"subject": "Hm", "description": "So"}]),
        d.message(4, "error", "Quota exceeded, retry in 5s"),
    ]


def gemini(home, random):
    messages = _gemini_messages()
    changes = [test_gemini.TOUCHED, {"$rewindTo": messages[2]["id"]}, {"$set": {"messages": messages[:2]}}]
    path = test_gemini.chats(home) / "session-1.jsonl"
    return _saved(random, path, [test_gemini.header(), *messages, *changes])


def gemini_document(home, random):
    return _saved(random, test_gemini.document(home), [test_gemini.header(messages=_gemini_messages())])


def pi(home, random):
    d = test_pi
    entries = d.linked(
        {"type": "model_change", "provider": "p", "modelId": "m"},
        d.user("Go", timestamp=d.START * 1000),
        d.reply("So", d.call("a", "bash", command="ls"), d.call("b", "edit", path="a"), stop="toolUse"),
        d.result("a", "Command exited with code 1", isError=True),
        d.result("b", details={"diff": "-1 a\n+1 b"}),
        d.message("bashExecution", command="ls", output="x", exitCode=0),
        {"type": "compaction", "summary": "So far", "tokensBefore": 9},
        {"type": "session_info", "name": "Named"},
        d.reply({"type": "thinking", "thinking": "Hm"}, "Done"),
    )
    return _saved(random, d.saved(home, []), [d.header(parentSession="/x/2026_one.jsonl"), *entries])


def opencode(home, random):
    d = opencode_data
    parts = [
        d.text("So", 2),
        d.tool("bash", 2, 3, {"command": "ls"}, output="x", metadata={"exit": 1}),
        d.tool("edit", 3, 4, {"filePath": "a"}, metadata={"diff": "@@ -1 +1 @@\n-a\n+b\n"}),
        d.tool("task", 4, 5, {"description": "Look"}, metadata={"sessionId": "ses_a"}),
        d.tool("todowrite", 5, 6, {"todos": [{"content": "One", "status": "pending"}]}),
        {"type": "step-finish", "tokens": d.counts(), "cost": 0.1},
    ]
    error = {"name": "APIError", "data": {"message": "Rate limit, retry in 5s"}}
    messages = [d.user(0, "Go"), d.reply(1, 7, *parts, cost=0.1), d.reply(8, 9, error=error)]
    path = d.save(home, *messages, parent_id=random.choice([None, None, "ses_a", "ses_b"]))
    with closing(sqlite3.connect(path)) as database, database:
        for table in ("message", "part"):
            ids, records = zip(*database.execute(f"SELECT id, data FROM {table}"), strict=True)
            spoilt = map(as_json, spoilt_records(random, list(map(json.loads, records))))
            database.executemany(f"UPDATE {table} SET data = ? WHERE id = ?", zip(spoilt, ids, strict=False))
        column = random.choice(
            ["title", "directory", "version", "time_created", "time_updated", "time_archived"]
        )
        odd = random.choice([None, -1, 2**63 - 1, 1e308, "", "x", b"\xff"])
        database.execute(f"UPDATE session SET {column} = ?", (odd,))
    return path


def _saved(random, path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"\n".join(spoilt_lines(random, rows)) + b"\n")
    return path


FORMATS = [claude, codex, gemini, gemini_document, pi, opencode]
