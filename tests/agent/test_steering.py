import asyncio
import threading

import pytest

from tests.support.model_server import Call, Say
from tests.support.rig import HANG, is_gone, on_every_protocol, until, written_pid
from zsx.agent.tasks import cancel_once
from zsx.core import events as ev
from zsx.core.commands import Interrupt, Prompt, SetMode, Steer, Unqueue


def hold_turn(rig, *calls):
    """Start a turn whose first reply stays open until the event is set."""
    release = threading.Event()
    rig.script(Say("So far", *calls, reasoning="hm", hold=release))
    rig.start("first")
    rig.streamed("So far")
    return release


def queue(rig, *texts):
    rig.send(*map(Prompt, texts))
    return rig.wait(lambda state: len(state.queue) == len(texts) and list(state.queue))


@pytest.mark.prevents("silent stream")
@on_every_protocol
def test_an_interrupt_mid_stream_hangs_up_and_keeps_the_text(rig):
    hold_turn(rig)
    rig.send(Interrupt())
    state = rig.settle()
    rig.server.wait_for_hangups(1)
    assert (state.outcome, state.status, state.usage.incomplete) == ("cancelled", "idle", True)
    rig.turn("second", "Done.")
    assert rig.requests[1].messages == [("user", "first"), ("assistant", "So far"), ("user", "second")]


@pytest.mark.prevents("call without a result")
@on_every_protocol
def test_an_interrupt_mid_tool_ends_the_process_group_and_answers_every_call(rig, project):
    rig.script(Say(Call("bash", command=HANG), Call("write", path="never", content="")))
    rig.start("go")
    rig.wait(lambda state: "started" in state.live.tool_output.values())
    rig.send(Interrupt())
    rig.settle()
    ran, waited = rig.outputs()
    assert ran.startswith("started\nCancelled by the user while") and "before this call ran" in waited
    assert is_gone(written_pid(project / "pid")) and not (project / "never").exists()
    assert rig.turn("go on", "Done.").outcome == "success"


def test_a_second_interrupt_does_not_cut_the_clean_up_short(rig, project, monkeypatch):
    monkeypatch.setattr("zsx.tools.processes.GRACE_SECONDS", 30)
    tidy = "trap 'touch asked; until [ -e go ]; do sleep 0.01; done; touch tidied; exit' TERM"
    rig.script(Call("bash", command=f"{tidy}; {HANG}"))
    rig.start("go")
    written_pid(project / "pid")
    rig.send(Interrupt())
    until((project / "asked").exists)
    rig.send(Interrupt(), SetMode("ask"))
    rig.wait(lambda state: state.mode == "ask")  # commands are taken in order
    (project / "go").touch()
    rig.settle()
    assert (rig.outcomes(), len(rig.outputs()), (project / "tidied").exists()) == (["cancelled"], 1, True)


async def test_an_interrupt_is_not_lost_to_a_timeout_that_fires_at_the_same_moment():
    timeouts = asyncio.Queue()

    async def turn():
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(None) as timeout:
                timeouts.put_nowait(timeout)
                await asyncio.Future()

    task = asyncio.create_task(turn())
    (await timeouts.get()).reschedule(0)
    asyncio.get_running_loop().call_soon(cancel_once, task)
    await asyncio.wait([task])
    assert task.cancelled()


def test_an_interrupt_straight_after_the_prompt_keeps_the_prompt(rig):
    rig.script(Say(hold=threading.Event()), when=lambda request: request.last == "first")
    rig.start("first")
    rig.send(Interrupt())
    assert rig.settle().outcome == "cancelled"
    rig.turn("second", "Done.")
    assert rig.requests[-1].messages == [("user", "first"), ("user", "second")]


def test_a_prompt_straight_after_an_interrupt_runs(rig):
    hold_turn(rig)
    rig.script("Done.")
    rig.send(Interrupt(), Prompt("second"))
    assert rig.settle().queue == [] and rig.outcomes() == ["cancelled", "success"]


def test_queued_prompts_run_in_order_unless_they_are_taken_back(rig):
    release = hold_turn(rig)
    rig.script("Two.", "Four.")
    _, third, _ = queue(rig, "second", "third", "fourth")
    rig.send(Unqueue(third.id))
    release.set()
    assert rig.settle().queue == [] and rig.outcomes() == ["success"] * 3
    assert [request.last for request in rig.requests] == ["first", "second", "fourth"]


@on_every_protocol
@pytest.mark.parametrize("calls", [(), (Call("glob", pattern="*"),)], ids=["last step", "mid-turn"])
def test_steering_joins_the_running_turn_at_its_next_step(rig, calls):
    release = hold_turn(rig, *calls)
    rig.script("Done.")
    queue(rig, "use tabs")
    rig.send(Steer())
    rig.wait(lambda state: state.queue[0].steering)
    release.set()
    assert rig.settle().queue == [] and rig.outcomes() == ["success"]
    assert rig.requests[1].messages[-1] == ("user", "use tabs")


def test_an_interrupt_holds_the_queue_until_the_user_says_to_go_on(rig):
    hold_turn(rig)
    queue(rig, "second")
    rig.send(Steer(), Interrupt())
    assert [prompt.text for prompt in rig.settle().queue] == ["second"] and len(rig.requests) == 1
    rig.script("Done.")
    rig.send(Steer())
    assert rig.settle().queue == []
    assert [message.text for message in rig.events(ev.UserMessage)] == ["first", "second"]
