import threading

import pytest

from tests.rewind.conftest import prompts, rewind, told, undo, write
from tests.support.model_server import Call, Say
from tests.support.rig import WAIT_FOR_GO, on_every_protocol
from zsx.core import events as ev
from zsx.core.commands import Interrupt, Prompt, SetMode, Steer
from zsx.core.errors import Refusal, UsageError
from zsx.sessions.rewinding import apply_rewind, plan_rewind


def talk(rig, *words):
    for word in words:
        rig.turn(word, f"re {word}")


@on_every_protocol
def test_the_model_goes_on_from_before_the_prompt_and_nothing_is_refunded(rig):
    talk(rig, "one")
    rig.turn("two", Call("plan", items=[{"text": "later", "status": "pending"}]), "re two")
    spent = rig.sessions.runtime(rig.session)
    assert spent.plan
    assert rewind(rig, 2) == "Rewound to before prompt 2: 1 prompt left the conversation."
    state = rig.caught_up()
    assert (state.plan, state.usage) == ((), spent.usage)
    assert told(rig, "three") == "one\nre one\nthree"
    assert prompts(rig) == ["one", "three"]


def test_undo_brings_it_back_and_a_second_undo_redoes(rig):
    talk(rig, "one", "two")
    with pytest.raises(Refusal, match="nothing to undo"):
        undo(rig)
    rewind(rig, 1)
    talk(rig, "other")
    assert undo(rig) == "Undid the last rewind: 2 prompts came back, 1 prompt left the conversation."
    assert prompts(rig) == ["one", "two"]
    undo(rig)
    assert told(rig) == "other\nre other\nGo on"


def test_it_goes_back_across_a_compaction(rig):
    talk(rig, "one", "two")
    rig.sessions.log.append(rig.session, [ev.Compacted("All in short.")])
    assert "re one" not in told(rig, "three")
    rewind(rig, 2)
    assert told(rig) == "one\nre one\nGo on"


def test_a_steered_prompt_counts_and_the_work_before_it_stays(rig):
    rig.script(Call("bash", command=f"{WAIT_FOR_GO}; echo built"), "Done.")
    rig.start("one")
    rig.wait(lambda state: state.pending_tools)
    rig.send(Prompt("faster"), Steer())
    rig.wait(lambda state: state.queue and state.queue[0].steering)
    (rig.project / "go").touch()
    rig.settle()
    assert prompts(rig) == ["one", "faster"]
    rewind(rig, 2)
    sent = told(rig)
    assert "built" in sent and "faster" not in sent


def test_a_fork_goes_back_into_what_it_inherited_and_its_parent_stays(rig):
    talk(rig, "one", "two")
    parent = rig.session
    rig.sessions.log.fork(parent, rig.sessions.runtime(parent).seq, "f" * 12)
    rig.session = "f" * 12
    rewind(rig, 2)
    assert told(rig) == "one\nre one\nGo on"
    rig.session = parent
    assert prompts(rig) == ["one", "two"]


def test_a_running_turn_is_refused_and_its_queue_stays_held(rig):
    talk(rig, "one")
    rig.script(Say("slow", hold=threading.Event()))
    rig.send(Prompt("two"), Prompt("queued"))
    rig.streamed("slow")
    rig.wait(lambda state: state.queue)
    with pytest.raises(Refusal, match="zsx stop"):
        rewind(rig, 1)
    rig.send(Interrupt())
    rig.settle()
    rewind(rig, 2)
    assert "queued" not in told(rig)
    assert [prompt.text for prompt in rig.caught_up().queue] == ["queued"]


def test_a_plan_that_the_session_has_outgrown_is_refused(rig):
    talk(rig, "one")
    plan = plan_rewind(rig.sessions, rig.session, 1)
    talk(rig, "two")
    with pytest.raises(Refusal, match="since the preview"):
        apply_rewind(rig.sessions, plan)
    assert prompts(rig) == ["one", "two"]
    for number in (0, 3):
        with pytest.raises(UsageError, match="has 2 prompts"):
            rewind(rig, number)


def test_a_running_review_is_stopped_first(rig):
    rig.configure(review={"enabled": True})
    rig.script(Say("thinking", hold=threading.Event()), when="Review this change")
    rig.script(Call("write", path="a", content="a"), "Done.")
    rig.start("one")
    rig.server.wait_for_requests(3)
    rewind(rig, 1, "both")
    state = rig.settle()
    assert [subagent.status for subagent in state.subagents.values()] == ["cancelled"]
    assert [record.event.kind for record in state.messages] == ["rewind"]


def test_jobs_run_on_and_the_model_hears_of_them(rig):
    talk(rig, "one")
    rig.script(Call("bash", command=WAIT_FOR_GO, background=True), "Started.", "Noted.", "It ended.")
    rig.send(Prompt("two"))
    (job,) = rig.wait(lambda state: not state.in_turn and state.running_jobs)
    rewind(rig, 2)
    rig.send(Prompt("three"))
    rig.wait(lambda state: state.prompts == 3 and not state.in_turn)
    sent = str(rig.requests[-1].messages)
    assert f"Job {job.id} still runs" in sent and "Started." not in sent
    (rig.project / "go").touch()
    assert rig.settle().jobs[job.id].exit_code == 0
    rewind(rig, 1)
    assert f"Job {job.id}" not in told(rig, "four")
    undo(rig)
    assert f"Job {job.id} exited" in told(rig)


def test_the_end_of_a_job_that_the_model_waits_for_is_told_again(rig):
    rig.script(Call("bash", command=WAIT_FOR_GO, background=True), "Started.", "re two", "It ended.")
    rig.start("one")
    (job,) = rig.wait(lambda state: not state.in_turn and state.running_jobs)
    rig.send(Prompt("two"))
    rig.wait(lambda state: state.prompts == 2 and not state.in_turn)
    (rig.project / "go").touch()
    rig.settle()
    rewind(rig, 2)
    assert not rig.caught_up().news
    assert f"Job {job.id} exited" in told(rig)


def test_plan_mode_is_told_again(rig):
    talk(rig, "one")
    rig.send(SetMode("plan"))
    talk(rig, "two")
    rewind(rig, 2)
    assert "Plan mode is on" in told(rig)


def test_the_model_is_told_when_only_one_of_the_two_went_back(rig):
    write(rig, "kept.txt", "1")
    rewind(rig, 1)
    assert "no longer as this conversation left them" in (sent := told(rig)) and "kept.txt" in sent
    write(rig, "gone.txt", "1")
    rewind(rig, 2, "files")
    assert "gone.txt (removed)" in told(rig)
    undo(rig)
    rewind(rig, 2, "both")
    assert "gone.txt" not in told(rig)
