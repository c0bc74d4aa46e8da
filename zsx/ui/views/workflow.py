"""How a workflow's steps look, in the side panel, the transcript and the full view."""

from rich.segment import Segment

from zsx.core.figures import short_duration
from zsx.core.runtime import SessionRuntime
from zsx.core.workflows import STEP_GLYPHS, StepState, WorkflowRun, status_word
from zsx.ui import marks
from zsx.ui.desk import Desk
from zsx.ui.palette import Palette
from zsx.ui.rows import Row, row, span


def step_mark(step: StepState, state: SessionRuntime, palette: Palette) -> Segment:
    if step.is_open and (subagent := state.subagents.get(step.subagent or "")):
        return marks.subagent_mark(subagent, state, palette)
    inks = {"done": palette.success, "failed": palette.error, "interrupted": palette.warning}
    return span(STEP_GLYPHS[step.status], inks.get(step.status, palette.muted))


def step_name(step: StepState, palette: Palette) -> Segment:
    return span(step.plan.name, palette.muted if step.status in ("waiting", "skipped") else palette.text)


def step_word(step: StepState, state: SessionRuntime) -> str:
    if step.is_open and step.subagent and any(it.request.subagent == step.subagent for it in state.requests):
        return "needs you"
    return "kept" if step.plan.kept else status_word(step.status)


def step_time(step: StepState, now: int) -> str:
    end = now if step.status == "running" else step.ended_at
    return short_duration(end - step.started_at) if end and step.started_at else ""


def progress(run: WorkflowRun, palette: Palette, cells: int) -> list[Segment]:
    """What is done, what went wrong, what is under way, and the rest."""
    groups = (
        (("done",), palette.success),
        (("failed", "cancelled", "interrupted"), palette.error),
        (("running",), palette.accent),
    )
    segments, count, drawn = [], 0, 0
    for statuses, ink in groups:
        count += sum(step.status in statuses for step in run.steps.values())
        end = round(cells * count / len(run.steps))
        segments.append(span("━" * (end - drawn), ink))
        drawn = end
    return [*segments, span("─" * (cells - drawn), palette.border)]


def steps_in_sight(run: WorkflowRun, most: int) -> list[StepState]:
    """In their order. When not all fit, those under way are the last to be left out."""
    steps = list(run.steps.values())
    ranks = {"running": 0, "failed": 1, "interrupted": 1, "cancelled": 1, "queued": 2, "waiting": 3}
    shown = {step.plan.name for step in sorted(steps, key=lambda step: ranks.get(step.status, 4))[:most]}
    return [step for step in steps if step.plan.name in shown]


def workflow_panel(run: WorkflowRun, desk: Desk, width: int, most: int) -> list[Row]:
    palette, state, rows = desk.palette, desk.session, []
    for step in steps_in_sight(run, most):
        word = step_word(step, state)
        note = step_time(step, desk.now) if word in ("running", "done") else "" if word == "waiting" else word
        left = [step_mark(step, state, palette), Segment(" "), step_name(step, palette)]
        rows.append(row(width, left, [span(note, palette.muted)], click=desk.doing("steps", step.plan.name)))
    return rows


def workflow_notice(desk: Desk, width: int) -> list[Row]:
    """After a run that did not finish, until the next prompt."""
    state, palette = desk.session, desk.palette
    if not ((run := state.workflow) and run.can_resume and run.started_at >= state.prompted_at):
        return []
    left = [span("■ ", palette.warning), span(f"workflow {run.name}", palette.text)]
    left.append(span(f": {run.tally}", palette.muted))
    right = [span(" /steps", palette.accent), span(" to resume", palette.muted)]
    return [row(width, left, right, click=desk.doing("steps"))]
