"""A running workflow's steps, at the end of the transcript."""

from rich.segment import Segment

from zsx.core.runtime import SessionRuntime
from zsx.core.workflows import WorkflowRun
from zsx.ui.layout.lines import Line
from zsx.ui.rows import BOLD, cell, span
from zsx.ui.transcript.entries import Look
from zsx.ui.views.workflow import progress, step_mark, step_name, step_time, step_word, steps_in_sight

_MOST_STEPS = 10


def workflow_lines(run: WorkflowRun, runtime: SessionRuntime, now: int, look: Look) -> list[Line]:
    palette, steps = look.palette, steps_in_sight(run, _MOST_STEPS)
    count = [*progress(run, palette, 12), span(f" {run.done}/{len(run.steps)}", palette.text)]
    lines = [look.bar(Segment("◇ ", palette.accent), span(run.name, palette.text + BOLD), "/steps", count)]
    names = min(look.width // 3, max(len(step.plan.name) for step in steps))
    for step in steps:
        mark = step_mark(step, runtime, palette)
        unmet = ", ".join(need for need in step.plan.needs if run.steps[need].status != "done")
        about = f"after {unmet}" if step.status == "waiting" else step.detail or step.plan.role
        words = f"{step_word(step, runtime)} {step_time(step, now)}".rstrip()
        state = [] if step.status == "waiting" else [Segment(words, mark.style)]
        name = cell(step_name(step, palette), names)
        lines.append(look.bar(Segment(f"  {mark.text} ", mark.style), name, about, state))
    return lines
