import threading

from tests.support.model_steps import Call, RawCall, Say
from tests.support.pictures import png
from tests.support.rig import WAIT_FOR_GO
from zsx.core import events as ev
from zsx.core.commands import Prompt, Steer


def look(pattern="*"):
    return Call("glob", pattern=pattern)


def again(times, *calls):
    return [Say(*calls or [look()]) for _ in range(times)]


def test_a_repeat_warns_once_at_three_stops_at_six_and_a_prompt_starts_afresh(rig):
    state = rig.turn("go", *again(6))
    assert (state.outcome, len(rig.requests)) == ("loop_detected", 6)
    assert state.outcome_detail.startswith("Stopped in a loop: `glob *` gave the same result 6 times.")
    assert len(rig.notes("warning")) == 1
    told = ["the same result 3 times" in str(request.body) for request in rig.requests]
    assert told == [False] * 3 + [True] * 3
    assert rig.turn("on", *again(5), "Done.").outcome == "success"
    assert rig.outcomes() == ["loop_detected", "success"] and len(rig.notes("warning")) == 2


def test_the_numbers_are_settings_and_calls_that_alternate_are_a_loop(rig):
    rig.configure(limits={"repeat_warning": 2, "repeat_limit": 3})
    state = rig.turn("go", *map(look, "ababcca"))
    assert "`glob a` gave the same result 3 times" in state.outcome_detail
    assert [note[:8] for note in rig.notes("warning")] == ["`glob a`", "`glob c`"]  # one for each loop
    rig.configure(limits={"repeat_window": 2})
    assert rig.turn("go", *map(look, "abacada"), "Done.").outcome == "success"
    assert len(rig.notes("warning")) == 2


def test_twins_in_one_reply_count_once_and_the_order_of_arguments_does_not_matter(rig):
    assert (rig.turn("go", Say(*[look()] * 8), "Done.").outcome, rig.notes("warning")) == ("success", [])
    spellings = ['{"pattern": "*", "path": "."}', '{"path":".","pattern":"*"}'] * 3
    assert rig.turn("go", *(Say(RawCall("glob", each)) for each in spellings)).outcome == "loop_detected"


def test_a_result_that_changes_is_no_repeat(rig, project):
    count = Call("bash", command="echo x >> n; wc -l < n")
    assert (rig.turn("go", *again(7, count), "Done.").outcome, rig.notes("warning")) == ("success", [])
    steps = []
    for number in range(6):  # its description stays the same
        (project / f"{number}.png").write_bytes(png(padding=number))
        steps.append(Say(Call("bash", command=f"cp {number}.png a.png"), Call("read", path="a.png")))
    assert (rig.turn("go", *steps, "Done.").outcome, rig.notes("warning")) == ("success", [])


def test_polling_a_job_is_exempt(rig):
    rig.script(Call("bash", command=WAIT_FOR_GO, background=True), "Started.")
    rig.start("go")
    (job,) = rig.wait(lambda state: state.outcome and state.jobs)
    polls = again(7, Call("bash", command="sleep 0"), Call("job_output", id=job))
    state = rig.turn("wait", *polls, Call("job_kill", id=job), "Done.")
    assert (state.outcome, rig.notes("warning"), len(set(rig.outputs()[1:-1]))) == ("success", [], 2)


def test_a_steering_message_starts_the_count_again(rig):
    hold = threading.Event()
    rig.script(*again(5), Say("Once more.", look(), hold=hold), *again(2), "Done.")
    rig.start("go")
    rig.streamed("Once more.")
    rig.send(Prompt("keep looking"), Steer())
    rig.wait(lambda state: state.queue and state.queue[0].steering)
    hold.set()
    assert rig.settle().outcome == "success"


def test_a_subagent_has_its_own_count_and_its_loop_is_a_failed_call(rig):
    state = rig.turn("go", *again(2), Say(Call("task", prompt="look")), *again(6), "It gave up.")
    (subagent,) = state.subagents.values()
    assert (state.outcome, subagent.status, rig.notes("warning")) == ("success", "failed", [])
    assert "Stopped in a loop" in rig.outputs()[-1]
    assert [ending.outcome for ending in rig.events(ev.TurnEnded, subagent.id)] == ["loop_detected"]


def test_the_number_of_empty_replies_is_a_setting_and_work_between_them_resets_it(rig):
    rig.configure(limits={"empty_replies": 2})
    state = rig.turn("go", "", Say(look()), "", "")
    assert (state.outcome, len(rig.requests)) == ("no_action", 4)
    assert "2 empty replies" in state.outcome_detail
