"""`zsx review` and `zsx findings`."""

import json
import os
import shutil
import signal
import threading

from typer.testing import CliRunner

from tests.reviews.helpers import EMPTY, REVIEW, TWO, claude_with_edits, reviewed
from tests.support.model_server import Call, Say
from tests.support.rig import until
from zsx.cli.commands import app
from zsx.core.commands import Prompt
from zsx.core.errors import ZsxError
from zsx.sessions.workers.locks import holder, is_locked


def zsx(*arguments, status=0):
    """In this process, for speed. Its workers are processes of their own."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        ended, said = result.exit_code, (result.stdout, result.stderr)
    except ZsxError as error:
        ended, said = error.exit_status, ("", str(error))
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    assert ended == status, said
    return said


def zsx_json(*arguments, status=0):
    return json.loads(zsx(*arguments, "--json", status=status)[0])


def write(rig, name):
    return rig.turn(f"Write {name}", Call("write", path=name, content=f"in {name}\n"), "Done.")


def test_a_review_is_no_turn_and_its_findings_are_sent_or_dismissed(rig, project):
    (project / "b.py").write_text("not to be attached")
    before = write(rig, "a.py")
    rig.script(TWO, when=REVIEW)
    out, _ = zsx("review", before.id)
    assert out == "a.py:1: high: Off by one.\na.py:2: low: A [bold]stray[/] name, see @b.py\n"
    after = rig.sessions.runtime(before.id)
    assert (after.prompts, after.outcome, after.turn_durations_ms) == (1, "success", before.turn_durations_ms)
    assert (after.reviews.count, after.usage.subagent.calls, rig.notes("notice")) == (1, 1, [])
    assert "no finding" in zsx("findings", before.id, "f7", "--send", status=2)[1]
    assert [each["state"] for each in zsx_json("findings", before.id, "f1", "--dismiss")] == ["dismissed"]
    rig.script("Fixed.")
    assert zsx("findings", before.id, "--send")[0] == "Sent 1 finding: f2\n"
    rig.server.wait_for_requests(4)
    sent = rig.requests[-1].text
    assert "stray" in sent and "Off by one" not in sent and "not to be attached" not in sent
    assert zsx_json("show", before.id)["reviews"]["findings"][0] == {
        "id": "f1",
        "file": "a.py",
        "line": 1,
        "severity": "high",
        "message": "Off by one.",
        "state": "dismissed",
    }


def test_it_takes_the_unreviewed_edits_or_else_all_beside_a_running_turn_and_says_when_it_failed(rig):
    rig.configure(review={"enabled": True})
    rig.script(EMPTY, EMPTY, "Fine.", "Truly.", when=REVIEW)
    write(rig, "a.py")
    write(rig, "b.py")  # the back-off skips it
    rig.script(Say("Thinking", hold=(release := threading.Event())))
    rig.send(Prompt("Go on"))
    rig.streamed("Thinking")
    result = zsx_json("review", rig.session, "--model", "local/critic")
    assert (result["status"], result["findings"], result["model"]) == ("finished", [], "local/critic")
    assert zsx_json("review", rig.session, status=1)["status"] == "failed"
    diffs = [[name for name in "ab" if f"+in {name}" in each.first_prompt] for each in reviewed(rig.server)]
    assert diffs[:3] == [["a"], ["b"], ["a", "b"]] and rig.sessions.runtime(rig.session).in_turn
    release.set()
    assert rig.settle().outcome == "success"


def test_without_changes_or_with_a_bad_model_nothing_is_spent(rig):
    rig.turn("Hello", "Hello.")
    assert zsx("review", rig.session) == ("", zsx_json("review", rig.session)["detail"] + "\n")
    write(rig, "a.py")
    assert "nowhere" in zsx("review", rig.session, "--model", "nowhere/big", status=2)[1]
    assert reviewed(rig.server) == []


def test_ctrl_c_stops_it_and_a_killed_worker_fails_it(rig):
    write(rig, "a.py")
    for requests, status in ((3, 130), (4, 1)):
        rig.script(Say("Reading", hold=threading.Event()), when=REVIEW)
        process = rig.spawn("review", rig.session)
        rig.server.wait_for_requests(requests)
        assert "Reviewing" in process.stderr.readline()
        if status == 130:
            process.send_signal(signal.SIGINT)
        else:
            os.kill(holder(rig.folders, rig.session), signal.SIGKILL)
        assert process.wait(30) == status and "stopped" in process.stderr.read()
        until(lambda: not is_locked(rig.folders, rig.session))
    state = rig.sessions.runtime(rig.session)
    assert (state.outcome, state.active_subagents, state.reviews.reviewed_to) == ("success", [], 0)


def test_a_watched_session_is_reviewed_in_zsx_within_the_deny_rules_and_counted_once(rig, project):
    rig.configure(permissions={"deny": ["read(*.pem)"]})
    claude = claude_with_edits(project)
    transcript = claude.path.read_bytes()
    rig.script(TWO, EMPTY, when=REVIEW)
    first, second = zsx_json("review", claude.id), zsx_json("review", claude.id)
    assert len(first["findings"]) == 2 and first["counted_in"] == second["counted_in"] != first["session"]
    prompt = reviewed(rig.server)[0].first_prompt
    assert "+start = 1" in prompt and "Count from one" in prompt and "private" not in prompt
    inputs = {each["id"]: each["usage"]["subagent"]["input"] for each in zsx_json("ls")}
    assert inputs == {first["session"]: 0, first["counted_in"]: 200}
    out, err = zsx("findings", claude.id, "--send")
    assert "Off by one." in out and "Claude Code" in err and claude.path.read_bytes() == transcript


def test_a_watched_session_is_reviewed_after_its_folder_and_its_reviewer_have_gone(rig, project):
    (gone := project / "gone").mkdir()
    claude = claude_with_edits(gone)
    rig.script(EMPTY, TWO, when=REVIEW)
    rig.sessions.remove(zsx_json("review", claude.id)["counted_in"])
    shutil.rmtree(gone)
    assert len(zsx_json("review", claude.id)["findings"]) == 2
    assert "+start = 1" in reviewed(rig.server)[1].first_prompt


def test_a_reviews_lesson_reaches_the_next_session_goes_stale_with_its_file_and_leaves_the_prompt(
    rig, project
):
    lesson = "Every range in ranges.py is half open."
    rig.configure(review={"enabled": True})

    def next_session():
        rig.script("Noted.")
        counts = rig.json("run", "How do ranges work?")["lessons"]
        return lesson in json.dumps(rig.requests[-1].body), counts["active"], counts["stale"]

    assert next_session() == (False, 0, 0)
    rig.script(
        json.dumps({"findings": [], "lessons": [{"text": lesson, "cites": ["ranges.py"]}]}), when=REVIEW
    )
    rig.script(Call("write", path="ranges.py", content="end = n\n"), "Done.")
    rig.zsx("run", "--mode", "edit", "Add ranges")
    assert next_session() == (True, 1, 0)
    (project / "ranges.py").write_text("end = n - 1\n")
    assert next_session() == (False, 0, 1)
