"""The turn of a workflow: each step's subagent starts as soon as the steps that it needs are done."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256

import msgspec

from zsx.agent.agent import Agent
from zsx.agent.roles import task_roles
from zsx.agent.subagents import Run, Subagents
from zsx.agent.tasks import cancel_once, ending_of
from zsx.agent.turn import run_turn
from zsx.agent.workflows.checking import checked
from zsx.agent.workflows.results import result_of
from zsx.config.workflow_files import DIFF
from zsx.core import events as ev
from zsx.core.errands import WorkflowErrand
from zsx.core.text import one_line
from zsx.core.values import Outcome, Text
from zsx.core.workflows import PlannedStep, StepStatus, WorkflowRun, status_word

_LIMITS: tuple[Outcome, ...] = ("budget_limit", "step_limit", "loop_detected")
_TRIED_BEFORE = "\n\nThis step was begun before, and that try may have left changes. Look at them first."


async def run_workflow(agent: Agent, subagents: Subagents, errand: WorkflowErrand) -> ev.TurnEnded:
    return await _Runner(agent, subagents, errand).run()


class _Runner:
    def __init__(self, agent: Agent, subagents: Subagents, errand: WorkflowErrand) -> None:
        self._scope, self._root, self._subagents = agent.scope, agent.scope.root, subagents
        self._errand = errand
        workflow = checked(errand, self._scope.settings)
        self._steps, self._roles = workflow.steps, task_roles(self._scope.settings)
        inputs = workflow.with_defaults(errand.inputs)
        self._values = {f"inputs.{name}": value for name, value in inputs.items()} | {DIFF: errand.diff}
        self._running: dict[str, Run] = {}
        self._outcomes: list[Outcome] = []  # of the steps that did not succeed

    @property
    def _state(self) -> WorkflowRun:
        assert self._root.state.last_workflow
        return self._root.state.last_workflow

    async def run(self) -> ev.TurnEnded:
        self._root.record(ev.WorkflowStarted(self._errand, self._plan()), durable=True)
        try:
            while self._start_what_is_ready():
                tasks = [run.task for run in self._running.values()]
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                self._take_endings()
        finally:
            if tasks := [run.task for run in self._running.values()]:
                for task in tasks:
                    cancel_once(task)
                await asyncio.wait(tasks)
                self._take_endings()
        self._root.record(ev.AssistantMessage((Text(self._report()),)))
        return self._ending()

    def _plan(self) -> tuple[PlannedStep, ...]:
        last = self._root.state.workflow
        earlier = last.steps if last and self._errand.resumes else {}
        plans: dict[str, PlannedStep] = {}
        for name, step in self._steps.items():
            values = [self._values.get(used) for used in step.uses]
            digest = sha256(msgspec.json.encode((step, values))).hexdigest()[:16]
            old = earlier.get(name)
            is_same = bool(old and old.status == "done" and old.plan.digest == digest)
            kept = is_same and all(plans[need].kept for need in step.needs)
            was_tried = bool(old and (old.started_at or old.plan.was_tried))
            plans[name] = PlannedStep(name, step.role, step.needs, digest, kept, was_tried)
        return tuple(plans.values())

    def _start_what_is_ready(self) -> bool:
        """Whether any step is now under way."""
        steps = self._state.steps
        for name, step in steps.items():
            if step.status != "waiting":
                continue
            unmet = [steps[need] for need in step.plan.needs if steps[need].status != "done"]
            if lost := [need.plan.name for need in unmet if not need.is_open]:
                self._root.record(
                    ev.WorkflowStepUpdated(name, "skipped", None, f"It needs {', '.join(lost)}.")
                )
            elif not unmet:
                self._start(step.plan)
        return bool(self._running)

    def _start(self, plan: PlannedStep) -> None:
        name, step = plan.name, self._steps[plan.name]

        async def work(agent: Agent, before_step: Callable[[], None]) -> ev.TurnEnded:
            self._root.record(ev.WorkflowStepUpdated(name, "running"), durable=True)
            return await run_turn(agent, self._scope.max_steps, before_step)

        results = {f"steps.{need}": self._result(need) for need in step.needs}
        prompt = step.filled(self._values | results) or "The prompt is blank. Say so, and do nothing."
        role = replace(self._roles[step.role], model=step.model)
        run = self._subagents.start(role, name, prompt + _TRIED_BEFORE * plan.was_tried, 1, work)
        self._running[name] = run
        self._root.record(ev.WorkflowStepUpdated(name, "queued", run.agent.state.id))

    def _take_endings(self) -> None:
        for name in [name for name, run in self._running.items() if run.task.done()]:
            run = self._running.pop(name)
            ending = ending_of(run.task, "")
            if ending.outcome == "success":
                event = ev.WorkflowStepUpdated(name, "done", result=run.report)
            else:
                self._outcomes.append(ending.outcome)
                status: StepStatus = "cancelled" if ending.outcome == "cancelled" else "failed"
                event = ev.WorkflowStepUpdated(name, status, detail=one_line(ending.detail))
            self._root.record(event, durable=True)

    def _result(self, name: str) -> str:
        return result_of(self._root.log, self._root.state.id, self._state.steps[name])

    def _report(self) -> str:
        """The results that no finished step has taken further, and how each step ended."""
        run = self._state
        done = [step.plan for step in run.steps.values() if step.status == "done"]
        taken = {need for plan in done for need in plan.needs}
        last = [plan.name for plan in done if plan.name not in taken]
        is_titled = len(last) > 1 or len(done) < len(run.steps)
        results = [f"## {name}\n\n" * is_titled + self._result(name).strip() for name in last]
        statuses = (
            f"- `{name}` {status_word(step.status)}{' earlier' * step.plan.kept}: {step.detail}".rstrip(": ")
            for name, step in run.steps.items()
        )
        return "\n\n".join([*results, f"**Workflow {run.name}: {run.tally}**", "\n".join(statuses)])

    def _ending(self) -> ev.TurnEnded:
        if not self._outcomes:
            return ev.TurnEnded("success")
        steps = self._state.steps.values()
        lost = ", ".join(f"{s.plan.name} {status_word(s.status)}" for s in steps if s.status != "done")
        faults = [outcome for outcome in self._outcomes if outcome not in _LIMITS]
        limit = next((step.detail for step in steps if step.status == "failed" and not faults), "")
        detail = f"The workflow did not finish: {one_line(lost)}. {limit}".strip()
        return ev.TurnEnded("failed" if faults else self._outcomes[0], detail)
