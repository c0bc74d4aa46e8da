"""After a change of looks, run this with --snapshot-update."""

from contextlib import closing
from pathlib import Path
from threading import Event
from types import SimpleNamespace

import pytest

from tests.support.model_server import Fail, Say
from tests.ui.driver import NARROW, WIDE, running
from tests.workflows.conftest import DIAMOND, asked, echo
from zsx.core import events as ev
from zsx.core.errands import WorkflowErrand
from zsx.core.usage import Tokens
from zsx.core.workflows import PlannedStep
from zsx.sessions.host import Sessions
from zsx.store import log as log_module
from zsx.ui.app import ZsxApp
from zsx.ui.desk import Launch
from zsx.ui.launch import make_desk


async def test_a_workflow_is_picked_watched_and_resumed(rig, folders, project):
    (folder := project / ".zsx" / "workflows").mkdir(parents=True)
    (folder / "flow.toml").write_text(DIAMOND)
    rig.server.default = echo
    rig.script(Fail(400, "Not today."), when="B: ")
    rig.script(Say("Slow result", hold=(go := Event())), when="C: alone")
    async with running(folders, project, NARROW) as ui:
        await ui.send("/workflow")
        await ui.see("Run a workflow", "feature")
        await ui.send("flow")
        await ui.see("flow: topic")
        await ui.send("cats")
        await ui.see("/workflow flow topic=cats", "● c", "✗ b", "1/4")
        go.set()
        await ui.see("/steps to resume")
        await ui.send("/steps")
        await ui.see("Workflow flow", "Not today.")
        await ui.press("r")
        await ui.see("4 done", "kept")
        assert [prompt[0] for prompt in asked(rig, 3)] == ["B", "D"] and ui.draft == ""
        await ui.press("down")
        await ui.see("Slow result")
        await ui.press("enter")
        await ui.until(lambda: ui.desk.shown.title == "c", "the step's subagent")


@pytest.mark.parametrize(
    ("size", "keys"), [(WIDE, []), (NARROW, [*"/steps", "enter", "k"])], ids=["wide", "narrow"]
)
def test_screen(snap_compare, folders, monkeypatch, size, keys):
    clock = SimpleNamespace(seconds=1_800_007_620)
    monkeypatch.setattr(log_module, "time", SimpleNamespace(time_ns=lambda: clock.seconds * 10**9))
    plans = (
        PlannedStep("explore", "explore"),
        PlannedStep("implement", "general", ("explore",)),
        PlannedStep("tests", "test-gen", ("implement",)),
        PlannedStep("review", "review", ("implement", "tests")),
    )
    events = [ev.SessionStarted("/code/api", "local/sonnet"), ev.TurnStarted()]
    events += [ev.UserMessage("/workflow feature"), ev.WorkflowStarted(WorkflowErrand(name="feature"), plans)]
    for plan, status in zip(plans, ("done", "done", "failed"), strict=False):
        events += [
            ev.SubagentUpdated(plan.name, plan.name, status, plan.role),
            ev.WorkflowStepUpdated(plan.name, "running", plan.name),
            ev.UsageRecorded("local/sonnet", Tokens(9000, 400), 330_000_000, subagent=plan.name),
            ev.WorkflowStepUpdated(plan.name, status, result="Added **retries** to `client.py`."),
        ]
    with closing(Sessions(folders)) as sessions:
        for event in (*events, ev.TurnEnded("failed"), ev.SessionRead()):
            sessions.log.append("a0c41e97b2d5", [event])
            clock.seconds += 4
        app = ZsxApp(make_desk(sessions, Launch(Path("/code/api"), "a0c41e97b2d5")))
        assert snap_compare(app, press=keys, terminal_size=size)
