"""The fold's rules for a workflow's run."""

from msgspec.structs import replace

from zsx.core.fold_table import rule
from zsx.core.runtime import SessionRuntime
from zsx.core.values import Outcome
from zsx.core.workflows import StepState, WorkflowRun, WorkflowStarted, WorkflowStepUpdated


@rule
def _started(state: SessionRuntime, event: WorkflowStarted, at: int) -> None:
    earlier = state.workflow.steps if state.workflow else {}
    steps = {
        plan.name: replace(earlier[plan.name], plan=plan)
        if plan.kept and plan.name in earlier
        else StepState(plan)
        for plan in event.steps
    }
    state.last_workflow = WorkflowRun(event.errand.name, state.seq, at, steps)


@rule
def _step_updated(state: SessionRuntime, event: WorkflowStepUpdated, at: int) -> None:
    if not (state.last_workflow and (step := state.last_workflow.steps.get(event.name))):
        return
    step.status, step.detail, step.subagent = event.status, event.detail, event.subagent or step.subagent
    if event.status == "running":
        step.started_at = at
    elif not step.is_open:
        step.ended_at, step.result_seq = at, state.seq if event.status == "done" else 0


def end_workflow(state: SessionRuntime, outcome: Outcome, at: int) -> None:
    """With its turn, however that ended. A crash is noticed late, so it gives no step a length."""
    if (run := state.last_workflow) is None or run.outcome:
        return
    run.outcome, run.ended_at = outcome, None if outcome == "interrupted" else at
    for step in run.steps.values():
        if step.status == "running":
            step.status, step.detail = "interrupted", "It was cut off."
        elif step.is_open:
            step.status, step.detail = "skipped", "The run ended before it began."
