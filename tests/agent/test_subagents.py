import gc
import threading

from tests.support.model_server import Call, Say
from tests.support.rig import WAIT_FOR_GO, on_every_protocol
from zsx.core.commands import Interrupt, StopSubagent
from zsx.store.histories import KeptHistory


def tasks(*prompts, **arguments):
    return Say(*(Call("task", prompt=prompt, **arguments) for prompt in prompts))


def statuses(state):
    return {subagent.name: subagent.status for subagent in state.subagents.values()}


def held(rig, *prompts):
    release = threading.Event()
    for prompt in prompts:
        rig.script(Say(f"Report of {prompt}", hold=release), when=prompt)
    return release


@on_every_protocol
def test_subagents_run_side_by_side_up_to_the_cap_and_the_rest_queue(rig):
    rig.configure(limits={"max_subagents": 2})
    release = held(rig, "red", "green", "blue")
    rig.script(tasks("red", "green", "blue"), "Done.")
    rig.start("go")
    rig.server.wait_for_requests(3)
    state = rig.caught_up()
    assert statuses(state) == {"red": "running", "green": "running", "blue": "queued"}
    assert state.subagent_queue == 1 and len(rig.requests[1].messages) == 1
    release.set()
    assert set(statuses(rig.settle()).values()) == {"done"}
    reports = [text for _, text in rig.requests[-1].messages[-3:]]
    assert reports == ["Report of red", "Report of green", "Report of blue"]
    assert [state.id for state in rig.sessions.runtimes()] == list(rig.board.sessions) == [rig.session]


def test_roles_and_depth_limit_the_tools_and_edits_count_in_the_session(rig):
    rig.configure(limits={"max_subagents": 1})
    rig.script(Call("write", path="no", content=""), "Report.", when="look")
    rig.script(Call("write", path="a", content="x"), "Report.", when="inner")
    rig.script(tasks("inner", background=True), "Report.", when="outer")
    state = rig.turn("go", tasks("look", role="explore"), tasks("outer"), "Done.")
    tools = {request.first_prompt: set(request.tools) for request in rig.requests}
    assert tools["look"] == {"read", "grep", "glob"} and tools["outer"] - tools["inner"] == {"task"}
    assert list(state.modified_files) == ["a"] and [sub.tool_calls for sub in state.subagents.values()] == [
        1,
        1,
        1,
    ]


def test_a_background_subagents_report_wakes_the_session(rig):
    release = held(rig, "red")
    rig.script(tasks("red", background=True), "Meanwhile.", "Thanks.")
    rig.start("go")
    assert rig.wait(lambda state: state.outcome and state).status == "working"
    release.set()
    assert rig.settle().status == "idle" and "Report of red" in rig.requests[-1].last


def test_a_subagent_hears_of_its_own_job(rig, project):
    start = Call("bash", command=WAIT_FOR_GO, background=True)
    release = threading.Event()
    rig.script(start, Say("Waiting", hold=release), "Report.", when="child")
    rig.script(tasks("child"), "Done.")
    rig.start("go")
    rig.server.wait_for_requests(3)
    (project / "go").touch()
    rig.wait(lambda state: state.jobs and not state.running_jobs)
    release.set()
    rig.settle()
    assert "exited with status 0" in rig.requests[3].last and rig.notes("job") == []


def test_stopping_one_subagent_leaves_the_others_and_the_turn(rig):
    release = held(rig, "red", "green")
    rig.script(tasks("red", "green"), "Done.")
    rig.start("go")
    rig.server.wait_for_requests(3)
    red, _ = rig.wait(lambda state: state.subagents)
    rig.send(StopSubagent(red))
    rig.server.wait_for_hangups(1)
    release.set()
    state = rig.settle()
    assert (statuses(state), state.outcome) == ({"red": "cancelled", "green": "done"}, "success")
    assert "Stopped by the user" in rig.outputs()[0]


def test_an_interrupt_stops_every_subagent_running_or_queued(rig):
    rig.configure(limits={"max_subagents": 2})
    held(rig, "behind", "inner")
    rig.script(tasks("inner"), when="outer")
    rig.script(tasks("behind", background=True), tasks("outer", "queued"))
    rig.start("go")
    rig.server.wait_for_requests(5)
    rig.send(Interrupt())
    state = rig.settle()
    assert list(statuses(state).values()) == ["cancelled"] * 4 and len(rig.requests) == 5
    assert not any(rig.sessions.runtime(child).needs_worker for child in state.subagents)
    assert rig.turn("go on", "Done.").outcome == "success"


def test_a_script_hears_that_a_subagent_was_denied(rig):
    rig.script(Call("bash", command="touch made"), "I could not.", when="child")
    rig.script(Call("task", prompt="child"), "Done.")
    assert "was denied `bash touch made`" in rig.zsx("run", "go")[1]


def test_a_report_that_was_cut_off_and_went_on_comes_whole(rig):
    rig.script(Say("first half, ", stop="length"), "second half", when="child")
    rig.turn("go", Call("task", prompt="child"), "Done.")
    assert rig.outputs() == ["first half, second half"]


def test_a_worker_lets_go_of_a_finished_subagents_history_without_the_garbage_collector(rig):
    rig.script(Call("read", path="nothing"), "The report.", when="child")
    rig.script(Call("task", prompt="child"), Say("Thinking", hold=threading.Event()))
    gc.disable()
    try:
        rig.start("go")
        rig.streamed("Thinking")
        states = [each._state for each in gc.get_objects() if type(each) is KeptHistory]
    finally:
        gc.enable()
    assert [state.id for state in states if rig.session in (state.id, state.owner)] == [rig.session]
