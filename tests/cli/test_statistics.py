import threading

import psutil
import pytest

from tests.support.model_steps import Call, Fail, Say
from tests.support.pictures import png
from tests.support.rig import HANG, WAIT_FOR_GO, written_pid
from zsx.core.commands import Prompt
from zsx.core.usage import Tokens

LOOK = Call("glob", pattern="*")


def shown(rig, status):
    """What `wait`, `show` and `stats` each say of how the turn ended."""
    session = rig.json("wait", rig.session, status=status)
    (turn,) = rig.json("stats", rig.session)["turns"]
    assert (turn["outcome"], turn["outcome_detail"]) == (session["outcome"], session["outcome_detail"])
    return session


@pytest.mark.parametrize(
    ("limits", "steps", "status", "outcome", "words"),
    [
        ({}, ["Done."], 0, "success", ""),
        ({"max_steps": 2}, [LOOK] * 2, 3, "step_limit", "2 steps"),
        ({"max_cost": 0.5}, [Say(LOOK, tokens=Tokens(1_000_000))], 3, "budget_limit", "$0.5"),
        ({"repeat_limit": 2}, [LOOK] * 2, 3, "loop_detected", "2 times"),
        ({"empty_replies": 1}, [""], 1, "no_action", "1 empty reply"),
        ({}, [Fail(401)], 1, "failed", "401"),
    ],
)
def test_each_outcome_has_its_exit_status_and_a_limit_its_number(rig, limits, steps, status, outcome, words):
    rig.configure(limits=limits)
    rig.script(*steps)
    err = rig.zsx("run", "go", status=status)[1]
    rig.adopt()
    session = shown(rig, status)
    assert (session["outcome"], session["stage"], rig.outcomes()) == (outcome, None, [outcome])
    assert words in session["outcome_detail"] and words in err and outcome in err


@pytest.mark.parametrize(("outcome", "status"), [("cancelled", 130), ("interrupted", 1)])
def test_a_sent_prompt_that_is_stopped_or_killed_says_so(rig, project, outcome, status):
    rig.script(Call("bash", command=HANG))
    rig.zsx("send", rig.start(), "go")
    written_pid(project / "pid")
    at_work = rig.json("show", rig.session)
    assert at_work["stage"] == "tools"
    if outcome == "cancelled":
        rig.zsx("stop", rig.session)
    else:
        psutil.Process(at_work["worker_pid"]).kill()
    assert (shown(rig, status)["outcome"], rig.outcomes()) == (outcome, [outcome])


def test_stats_tell_what_was_done_and_what_went_wrong(rig, project):
    (project / "a.png").write_bytes(png())
    write, edit = Call("write", path="a", content="one\n++two\n"), Call("edit", path="a", old="one", new="1")
    fails = Call("bash", command="echo broken; exit 7")
    rig.turn("see @a.png", Fail(500, headers={"retry-after": "0"}), Say(write, edit, fails), fails, "Done.")
    rig.turn("job", Call("bash", command="exit 4", background=True), "Started.", "Seen.")
    rig.turn("fail", Fail(401))
    stats = rig.json("stats", rig.session)
    first = stats["turns"][0]
    assert (first["prompt"], first["steps"], first["tool_calls"]) == ("see @a.png", 3, 4)
    assert first["usage"]["by_model"]["local/scripted"]["cost_ticks"] == 3 * 6_000_000
    assert [(each["exit_code"], bool(each["job"])) for each in stats["commands"]] == [
        (7, False),
        (7, False),
        (4, True),
    ]
    assert [(each["path"], each["edits"], each["added"], each["removed"]) for each in stats["files"]] == [
        ("a", 2, 3, 1)
    ]
    assert [(each["name"], each["calls"], each["errors"]) for each in stats["tools"]][:1] == [("bash", 3, 2)]
    assert [each["kind"] for each in stats["errors"]] == ["retry", "tool", "tool", "turn"]
    assert (stats["longest_repeat"]["times"], stats["last_path"]) == (2, "a")
    session = rig.json("show", rig.session)
    assert [turn["duration_ms"] for turn in stats["turns"]] == session["turn_durations_ms"]
    assert stats["turn_times"]["total_ms"] == sum(session["turn_durations_ms"])
    assert (session["effort"], session["data"], session["forked_at"]) == (None, {}, None)
    assert [(each["name"], each["width"]) for each in session["messages"][0]["images"]] == [("a.png", 3)]
    text = rig.zsx("stats", rig.session)[0]
    assert all(words in text for words in ("see @a.png", "exit 7", "job, exit 4", "local/scripted", "median"))


def test_only_the_last_ten_errors_are_kept(rig):
    rig.turn("go", Say(*(Call("bash", command=f"exit {code}") for code in range(1, 13))), "Done.")
    errors = rig.json("stats", rig.session)["errors"]
    assert [each["message"] for each in errors] == [f"bash exit {code}" for code in range(3, 13)]


def test_the_child_of_an_earlier_turns_subagent_counts_in_that_turn(rig, project):
    held = threading.Event()
    rig.script(Say("Found.", tokens=Tokens(7000)), when="grandchild")
    rig.script(
        Say(Call("bash", command=WAIT_FOR_GO), Call("task", prompt="grandchild")), "Report.", when="early"
    )
    rig.script(Say("Late", hold=held, tokens=Tokens(50)), when="late")
    rig.script(
        Call("task", prompt="early", background=True), "Started.", Call("task", prompt="late"), "Done."
    )
    rig.start("one")
    rig.wait(lambda state: state.outcome)
    rig.send(Prompt("two"))
    rig.wait(lambda state: [each.status for each in state.subagents.values()] == ["running"] * 2)
    (project / "go").touch()
    rig.wait(lambda state: [each.status for each in state.subagents.values()] == ["done", "running", "done"])
    held.set()
    rig.settle()
    turns = rig.json("stats", rig.session)["turns"]
    assert [turn["usage"]["subagent"]["input"] for turn in turns] == [7200, 50]


def test_a_fork_counts_only_its_own_and_a_rewind_refunds_nothing(rig):
    rig.turn("one", Call("bash", command="true"), "Done.")
    rig.turn("two", "Done.")
    rig.zsx("rewind", rig.session, "--to", "2")
    stats = rig.json("stats", rig.session)
    assert ([turn["rewound"] for turn in stats["turns"]], stats["usage"]["total"]["requests"]) == (
        [False, True],
        3,
    )
    rig.session = rig.json("fork", rig.session)["id"]
    rig.turn("three", "Done.")
    stats, session = rig.json("stats", rig.session), rig.json("show", rig.session)
    assert ([turn["prompt"] for turn in stats["turns"]], stats["usage"]["total"]["requests"]) == (
        ["three"],
        1,
    )
    assert stats["commands"] == session["commands"] == [] and session["forked_at"] > 1
