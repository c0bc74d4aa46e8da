import signal

import pytest

from tests.support.model_server import Call, Say
from tests.support.rig import HANG, written_pid
from zsx.core import events as ev
from zsx.core.usage import Tokens
from zsx.core.values import ToolCall


def test_context_says_what_fills_the_window(rig):
    (rig.project / "AGENTS.md").write_text("Be brief. " * 100)
    (rig.project / "big.txt").write_text("some words on a line\n" * 1000)
    rig.turn("look", Call("read", path="big.txt"), Say("Seen.", tokens=Tokens(9000, 10)))
    found = rig.json("context", rig.session)
    assert found["session"] == rig.session
    parts = {part["kind"]: part for part in found["parts"]}
    assert sum(part["tokens"] for part in parts.values()) == found["tokens"] == 9010
    assert list(parts) == ["system", "instructions", "tools", "prompts", "replies", "calls", "results"]
    assert parts["results"]["tokens"] > 6000 and parts["results"]["largest"][0]["about"] == "read big.txt"
    assert rig.zsx("context", rig.session)[0].startswith("9,010 of 50,000 tokens (18%)")


def test_compact_reports_and_the_transcript_stays_whole(rig):
    rig.start()
    assert "nothing to compact" in rig.zsx("compact", rig.session)[1]
    rig.turn("first", "Old words. " * 50)
    rig.script("", "", "The gist.")
    assert "as it was" in rig.zsx("compact", rig.session, status=1)[1]
    shown = rig.json("compact", rig.session, "the", "words")
    assert shown["context"]["compactions"] == 1 and shown["usage"]["main"]["input"] == 400
    assert {"first", "Old words. " * 50, "The gist."} <= {message["text"] for message in shown["messages"]}


def test_repair_reports_each_fault_and_mends_them_once(rig):
    rig.start()
    calls = ev.AssistantMessage(tuple(ToolCall(id, "read", {}) for id in "abc"))
    a, again, b, x = (ev.ToolResult(id, "read", text) for id, text in ("a1", "a2", "b3", "x4"))
    rig.sessions.log.append(
        rig.session, [ev.UserMessage("go"), calls, a, again, ev.UserMessage("late"), b, x]
    )
    report = rig.json("repair", rig.session, "--dry-run")
    kinds = [(fault["kind"], fault["call_id"]) for fault in report["faults"]]
    assert kinds == [("duplicate", "a"), ("displaced", "b"), ("orphan", "x"), ("unanswered", "c")]
    assert not report["mended"] and rig.json("repair", rig.session) == report | {"mended": True}
    assert rig.zsx("repair", rig.session)[0] == "Every call has its result.\n"
    assert not rig.turn("on", "Yes.").pending_tools
    assert [text for _, text in rig.requests[0].messages[2:4]] == ["2", "3"]


def test_a_running_call_is_no_fault_and_a_killed_one_is(rig):
    rig.script(Call("bash", command=HANG))
    run = rig.spawn("run", "go", "--mode", "auto")
    written_pid(rig.project / "pid")
    session = rig.adopt()
    assert rig.json("repair", session)["faults"] == []
    run.send_signal(signal.SIGKILL)
    run.wait()
    head = rig.sessions.log.streams()
    assert (
        "has no result" in rig.zsx("repair", session, "--dry-run")[0] and rig.sessions.log.streams() == head
    )
    assert rig.json("repair", session)["mended"] and "unknown" in rig.outputs()[0]


def test_data_is_put_read_deleted_and_put_once(rig):
    session = rig.start()
    assert rig.json("data", session, "ticket", "AB-7", "--once", "t1") == {"ticket": "AB-7"}
    assert rig.zsx("data", session, "ticket")[0] == "AB-7\n"
    assert rig.json("data", session, "ticket", "--delete") == {}
    assert rig.json("data", session, "ticket", "AB-7", "--once", "t1") == {}
    assert "no key" in rig.zsx("data", session, "ticket", status=1)[1]


@pytest.mark.parametrize(
    "arguments", [["--delete"], ["k", "v", "--delete"], ["k", "x" * 1001], ["", "v"], ["--once", "t"]]
)
def test_a_wrong_use_of_data_is_refused(rig, arguments):
    rig.zsx("data", rig.start(), *arguments, status=2)
    assert rig.sessions.runtime(rig.session).seq == 1
