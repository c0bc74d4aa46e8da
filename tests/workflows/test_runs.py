import random
from threading import Event

import pytest

from tests.support.model_server import Call, Fail, Say
from tests.support.rig import on_every_protocol
from tests.workflows.conftest import DIAMOND, asked, echo, send, source_of, statuses
from zsx.core import commands as cmd
from zsx.sessions.rewinding import apply_rewind, plan_rewind, plan_undo


@pytest.fixture(autouse=True)
def _session(rig):
    rig.server.default = echo
    rig.start()


@on_every_protocol
def test_results_flow_on_and_reach_the_main_agent(rig):
    send(rig, DIAMOND, topic="{{steps.c}}")
    assert rig.settle().outcome == "success"
    rig.turn("And now?", "Nothing.")
    (report,) = (text for role, text in rig.requests[-1].messages if role == "assistant")
    assert report.startswith("<D: <B: <A: {{steps.c}}>> and <C: alone>>\n\n**Workflow flow: 4 done**")


def test_a_step_starts_when_its_own_needs_are_done_and_one_is_stopped_alone(rig):
    rig.script(Say("slow", hold=Event()), when="C: alone")
    send(rig, DIAMOND, topic="x")
    wanted = {"a": "done", "b": "done", "c": "running", "d": "waiting"}
    state = rig.wait(lambda state: statuses(state) == wanted and state)
    rig.send(cmd.StopSubagent(state.workflow.steps["c"].subagent))
    state = rig.settle()
    assert state.outcome == "failed" and "c stopped, d skipped" in state.outcome_detail


def test_an_interrupt_ends_running_and_queued_steps(rig):
    rig.configure(limits={"max_subagents": 1})
    rig.script(Say("slow", hold=Event()), when="one")
    send(rig, source := source_of({"one": [], "two": [], "three": ["one"]}))
    rig.server.wait_for_requests(1)
    rig.wait(lambda state: statuses(state) == {"one": "running", "two": "queued", "three": "waiting"})
    rig.send(cmd.Interrupt())
    state = rig.settle()
    assert (state.outcome, state.active_subagents) == ("cancelled", [])
    assert statuses(state) == {"one": "cancelled", "two": "cancelled", "three": "skipped"}
    send(rig, source, resumes=True)
    assert rig.settle().outcome == "success"
    assert ["may have left changes" in prompt for prompt in asked(rig, 1)] == [True, False, False]


def test_an_edited_step_and_its_dependents_run_again(rig):
    send(rig, DIAMOND, topic="x")
    rig.settle()
    send(rig, DIAMOND.replace("B:", "E:"), resumes=True, topic="x")
    assert rig.settle().outcome == "success"
    assert [prompt[:9] for prompt in asked(rig, 4)] == ["D: <E: <A", "E: <A: x>"]


def test_a_budget_keeps_its_outcome(rig):
    send(rig, source_of({"one": [], "two": ["one"]}), max_cost=0.0001)
    state = rig.settle()
    assert (state.outcome, asked(rig)) == ("budget_limit", ["one"])
    assert "two failed. Stopped at the budget" in state.outcome_detail


def test_a_step_has_the_sessions_permissions(rig):
    rig.start(mode="plan")
    rig.script(Call("write", path="made", content="x"), "Denied.")
    send(rig, source_of({"one": []}))
    assert rig.settle().outcome == "success" and not (rig.project / "made").exists()


def test_a_rewound_run_is_gone_until_that_is_undone(rig):
    send(rig, source_of({"one": []}))
    rig.settle()
    apply_rewind(rig.sessions, plan_rewind(rig.sessions, rig.session, 1, "conversation"), "stop")
    assert rig.sessions.runtime(rig.session).workflow is None
    apply_rewind(rig.sessions, plan_undo(rig.sessions, rig.session), "stop")
    assert statuses(rig.sessions.runtime(rig.session)) == {"one": "done"}


@pytest.mark.parametrize("seed", range(6))
def test_any_graph_runs_each_step_once_after_its_needs(rig, seed):
    dice = random.Random(seed)
    names = [f"s{n}" for n in range(dice.randint(3, 9))]
    needs = {name: [it for it in names[:n] if dice.random() < 0.3] for n, name in enumerate(names)}
    failing, wanted = dice.sample(names, 2), {}
    for name in names:
        is_ready = all(wanted[need] == "done" for need in needs[name])
        wanted[name] = "skipped" if not is_ready else "failed" if name in failing else "done"
    source = source_of(dict(dice.sample(list(needs.items()), len(needs))))
    rig.configure(limits={"max_subagents": dice.randint(1, 4)})
    rig.server.default = lambda request: Fail(400, "No.") if request.first_prompt in failing else "Fine."
    send(rig, source)
    assert statuses(state := rig.settle()) == wanted and state.outcome == "failed"
    assert asked(rig) == [name for name in names if wanted[name] != "skipped"]

    rig.server.default, before = "Fine.", len(rig.requests)
    send(rig, source, resumes=True)
    assert rig.settle().outcome == "success"
    assert [prompt[:2] for prompt in asked(rig, before)] == [n for n in names if wanted[n] != "done"]
    last_asked = {request.first_prompt[:2]: n for n, request in enumerate(rig.requests)}
    assert all(last_asked[need] < last_asked[name] for name in names for need in needs[name])
