"""The output of a worktree's set-up command, while it runs."""

from zsx.core.figures import short_duration
from zsx.core.projects import set_up_job
from zsx.core.text import one_line
from zsx.ui.desk import Desk
from zsx.ui.rows import Row, row, span

_LINES = 4


def set_up_rows(desk: Desk, width: int) -> list[Row]:
    state, palette = desk.session, desk.palette
    if not (state.in_turn and (job := set_up_job(state)) and job.running):
        return []
    left = [span("● ", palette.accent), span("setting up the worktree ", palette.text)]
    left.append(span(short_duration(desk.now - job.started_at), palette.muted))
    right = [span(f" {desk.keymap.label('interrupt')}", palette.accent), span(" cancels", palette.muted)]
    lines = state.live.job_output.get(job.id, "").splitlines()[-_LINES:]
    output = (
        row(width, [span("  │ ", palette.border), span(one_line(line), palette.muted)]) for line in lines
    )
    return [row(width, left, right, click=desk.doing("jobs")), *output]
